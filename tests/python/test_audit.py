"""Receipts of Python's draws, through the ledger and back to the same numbers."""

import inspect
import json
import sys

import numpy as np
import seedwell


def test_receipts_carry_the_python_line_and_replay_to_the_same_values(client, cli):
    with seedwell.Auditor("receipts") as auditor:
        cursor = client.generator("job").create().cursor(key="k")
        line = inspect.currentframe().f_lineno
        values = [cursor.normal((3, 50), std=2) for _ in range(2000)]
        grant = client.generator("job").engine_grant(100)
        auditor.hold(grant)
        grant.engine().uniform(9)
        seedwell.Draw(5).bits(4)  # nobody's
    synced = client.sync("receipts")
    assert 8 < synced.receipts < 45 and not synced.flagged

    first = next(
        r
        for r in client.records(generator="job")
        if r["kind"] == "receipt" and r["offset"] == "0" and "normal" in json.dumps(r)
    )
    assert __file__ in json.dumps(first) and str(line + 1) in first["detail"]
    client.export("job.bundle", "job")
    report = seedwell.verify("job.bundle", client.public_key())
    assert report and report[:4] == ("pass", "pass", "not checked", "pass"), report.text
    cli("replay", "--record", first["record"], "--out", "again.npy")
    assert np.array_equal(np.load("again.npy"), values[0])


def test_a_numpy_generator_leaves_one_receipt_that_replays(client):
    cursor = client.cursor(key="k")
    rng = cursor.numpy()
    with seedwell.Auditor("receipts", client.cursor(key="k"), one_in=1):
        line = inspect.currentframe().f_lineno
        rng.standard_gamma(2, 10**5)
        rng.random()
    assert client.sync("receipts") == (1, 1, 0)
    (receipt,) = (r for r in client.records() if r["kind"] == "receipt")
    assert __file__ in receipt["detail"] and str(line + 1) in receipt["detail"]
    client.export("all.bundle")
    assert seedwell.verify("all.bundle", client.public_key()).receipts == "pass"


def test_a_bundle_fails_under_another_key(client, make_daemon):
    other = make_daemon().start()
    client.cursor()
    client.export("all.bundle")
    report = seedwell.verify("all.bundle", seedwell.Client(other.url, other.token).public_key())
    assert not report and report.intact == "fail"


def test_a_program_under_exec_leaves_its_receipts_when_it_ends(client, cli):
    client.plan("p", 1).save("p.plan")
    script = "import seedwell as s; s.Auditor('drawn'); s.Item.inherit().cursor().gumbel(5)"
    cli("exec", "--plan", "p.plan", "--item", 0, "--", sys.executable, "-c", script)
    assert client.sync("drawn") == (1, 1, 0)


def test_forked_workers_leave_their_receipts_when_they_end(client, in_fork):
    workers = client.cursor(key="k").children(2)

    def draw_with_own_auditor():
        seedwell.Auditor("own", workers[1])
        workers[1].at(0).uniform(5)

    for cursor in workers:
        cursor.address()
    with seedwell.Auditor("inherited", workers[0]):
        in_fork(lambda: workers[0].at(0).uniform(5))
    in_fork(draw_with_own_auditor)
    assert client.sync("inherited").receipts == client.sync("own").receipts == 1

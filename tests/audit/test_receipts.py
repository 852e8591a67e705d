"""Draws' receipts, their replay, and `diff`."""

import hashlib
import itertools
import json
import os
import re
import time

import bundle_format as form
import numpy as np
import pytest

pytestmark = pytest.mark.quick

PROGRAM = """# Noise and a mask.
steps 400
x = normal(shape=[8, 1024], std=0.02)
  y = dropout(x, p=0.1)  # regularise
z = add(x, y)
output z
"""


@pytest.fixture(autouse=True)
def generator(daemon):
    daemon.http.put("/v1/generators/g/cpu", seed=1234)


def draw(cli, words, *more):
    cli("draw", *words.split(), "--generator", "g", "--out", "drawn.npy", *more)
    return np.load(cli.folder / "drawn.npy")


def replay(cli, receipt, *words, **options):
    cli("replay", *words, "--record", receipt["record"], "--out", "again.npy", **options)
    return np.load(cli.folder / "again.npy")


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def tally(report):
    """Draws that match, that differ and that were not checked, and flagged receipts."""
    return [int(n) for n in re.findall(r"\d+", report["receipts"]["summary"])]


def local_receipts(folder):
    found = [r for file in folder.iterdir() for r in json.loads(file.read_text())["receipts"]]
    return [{**r, "detail": json.loads(r["detail"])} for r in found if "address" in r]


DRAWS = [
    "normal --shape 300,1001 --mean -0.0 --std 0.1",
    "uniform --shape 7 --dtype f16 --low 0.1 --high 0.30000000000000004",
    "truncated_normal --shape 5,3 --low 3 --high inf --dtype f64",
    "randint --shape 9 --dtype u64 --low 9007199254740993",
    "bernoulli --shape 4099 --p 1e-3",
    "randperm --shape 1000 --slice 10:900",
    "bits --shape 2^40 --dtype u8 --slice 999999999999:1000000000100",
    "normal --shape 5000 --layout torch-cuda --grid-cap 2",
    "uniform --shape 5000 --layout paddle-gpu --grid-cap 2 --slice 7:4000",
    "normal --shape 1001 --layout paddle-cpu",
    "randint --shape 500 --high 7 --layout paddle-cpu --slice 100:200",
    "randperm --shape 50 --layout paddle-cpu",
]


def test_each_draw_leaves_a_receipt_that_verifies_and_replays(cli):
    drawn = [draw(cli, words) for words in DRAWS]
    cli.export("g")
    assert tally(cli.verify()) == [len(DRAWS), 0, 0, 0]
    for values, receipt in zip(drawn, cli.receipts(), strict=True):
        assert receipt["detail"]["chunks"] == form.chunk_sums(values.tobytes())
        assert receipt["digest"] == form.digest(receipt["detail"]["chunks"])
        for again in replay(cli.offline, receipt, "bundle"), replay(cli, receipt):
            assert (again.dtype, again.shape, again.tobytes()) == (
                values.dtype,
                values.shape,
                values.tobytes(),
            )


def test_a_receipt_does_not_depend_on_threads_and_a_retry_adds_none(cli):
    for threads in 1, 3:
        draw(cli, "bits --shape 5000001 --dtype u8 --key k", "--threads", threads)
    draw(cli, "bits --shape 8 --audit 0")
    assert len(cli.receipts()) == 1
    cli.fails("draw", "bits", "--shape", 8, "--seed", 1, "--receipts", "r", code=2)


def test_any_slice_or_step_replays(cli):
    draw(cli, "normal --shape 2^20,2^20 --slice 0:10")
    (receipt,) = cli.receipts()
    cli.export("g")
    where = "--slice", "2^39:549755813988", "--offset", 40
    cli("draw", "normal", "--shape", "2^40", "--seed", 1234, *where, "--out", "direct.npy")
    direct = np.load(cli.folder / "direct.npy")
    assert direct.size == 100 and (replay(cli, receipt, "bundle", *where) == direct).all()
    assert replay(cli, receipt, "--slice", f"{2**40 - 3}:").size == 3
    for record, words, message in (
        (receipt["record"], ["--slice", "0:2^41"], "not within"),
        (receipt["grant"], [], "no receipt of a draw"),
        (0, [], "does not hold"),
    ):
        assert message in cli.fails(
            "replay", "bundle", "--record", record, "--out", "no.npy", *words
        )
    assert not (cli.folder / "no.npy").exists()


def test_inputs_count_as_not_checked_until_they_are_supplied(cli):
    np.save(cli.folder / "w.npy", np.float32([1, 2, 3]))
    np.save(cli.folder / "x.npy", np.arange(1, 101, dtype=np.float32))
    draw(cli, "categorical --shape 50 --weights w.npy")
    dropped = draw(cli, "dropout --x x.npy --p 0.3") == 0
    cli.export("g")
    report = cli.verify("--input", "x.npy")
    assert tally(report) == [1, 0, 1, 0]
    assert "'weights' was not supplied" in report.findings("receipts", "not checked")[0]["text"]
    assert tally(cli.verify("--input", "x.npy", "--input", "w.npy")) == [2, 0, 0, 0]
    assert cli.verify("--replay-limit", 99)["receipts"]["verdict"] == "not checked"
    assert (replay(cli, cli.receipts()[1]) == dropped).all()


def test_runs_pick_the_same_draws_and_quote_their_program_if_asked(cli):
    cli.save("p.swl", PROGRAM)
    picked = []
    for folder, words in ("one", ["--executor", "interpreter"]), ("two", ["--threads", 2]):
        words = "--key", "k", "--quote-source", "--receipts", folder, *words
        cli("run", "p.swl", "--generator", "g", *words)
        receipts = local_receipts(cli.folder / folder)
        picked.append(sorted((int(r["offset"]), r["address"], r["digest"]) for r in receipts))
        assert [r["detail"]["program"] for r in receipts if "program" in r["detail"]] == [PROGRAM]
    assert picked[0] == picked[1] and 4 < len(picked[0]) < 25
    assert [offset for offset, *_ in picked[0][:2]] == [0, 4]
    assert {(r["detail"]["line"], r["detail"]["op"], r["detail"]["source"]) for r in receipts} == {
        (3, "normal", "x = normal(shape=[8, 1024], std=0.02)"),
        (4, "bernoulli", "y = dropout(x, p=0.1)  # regularise"),
    }
    assert not cli.receipts() and "agree" in cli("diff", "one", "two")
    cli("sync", "--receipts", "one")
    cli.export("g")
    assert tally(cli.verify()) == [len(picked[0]), 0, 0, 0]
    assert cli.json("diff", "bundle", "one") == {"same": True, "agreed": len(picked[0])}


@pytest.mark.parametrize("route", ["sent", "synced", "under exec"])
def test_no_text_or_path_of_a_program_reaches_the_ledger(cli, route):
    np.save(cli.folder / "secret_data.npy", np.float32([1, 2]))
    text = '# secret\nsecret_x = input("secret_data.npy")\nsecret_y = dropout(secret_x)\n'
    text += "output secret_y\n"
    run = "run", cli.folder / cli.save("secret.swl", text)
    if route == "under exec":
        cli("exec", "--key", "k", "--", cli.build / "seedwell", *run, "--seed", "{seed}")
    else:
        cli(*run, "--generator", "g", *["--receipts", "seedwell.receipts"] * (route == "synced"))
    cli("sync")
    ledger = cli.export("--all").read_bytes()
    assert b"secret" not in ledger and bytes(cli.folder) not in ledger
    (detail,) = (r["detail"] for r in cli.receipts())
    assert (detail["program_sha256"], detail["line"], detail["column"]) == (sha256(text), 3, 12)
    assert tally(cli.verify()) == [1, 0, 0, 0]


@pytest.mark.parametrize("is_quoted", [False, True])
def test_sync_sends_source_text_only_if_it_was_quoted_on_request(cli, is_quoted):
    words = "--generator", "g", "--quote-source", "--receipts", "r"
    cli("run", cli.save("p.swl", PROGRAM), *words)
    (file,) = (cli.folder / "r").iterdir()
    contents = json.loads(file.read_text())
    for receipt in [] if is_quoted else contents["receipts"]:
        detail = json.loads(receipt["detail"])
        del detail["quoted"], detail["program_sha256"]  # as release 0.1 wrote them
        receipt["detail"] = json.dumps(detail, separators=",:")
        receipt["key"] = form.receipt_key(receipt)
    file.write_text(json.dumps(contents))
    cli("sync", "--receipts", "r")
    cli("sync", "--receipts", "r", "--again")
    ledger = cli.export("g").read_bytes()
    assert (b"regularise" in ledger) == (b"p.swl" in ledger) == is_quoted
    assert cli.receipts()[0]["detail"]["program_sha256"] == sha256(PROGRAM)
    assert tally(cli.verify()) == [len(contents["receipts"]), 0, 0, 0]


def test_a_report_quotes_a_program_that_its_receipts_quote(cli):
    words = "--generator", "g", "--quote-source", "--receipts", "r"
    cli("run", cli.save("p.swl", PROGRAM), *words)
    first = next(r for r in local_receipts(cli.folder / "r") if r["offset"] == "0")
    del first["detail"]["program_sha256"]  # as in the receipts of release 0.1
    send(cli, form.with_bad_chunk(first, 5))
    cli.export("g")
    report = cli.verify(code=1)
    assert "p.swl:3 (x = normal(shape=[8, 1024], std=0.02))" in report.fault("receipts")[1]
    assert "program p.swl" in report.findings("receipts", "not covered")[0]["text"]


def test_a_long_run_delivers_every_receipt(cli):
    cli.save("p.swl", "steps 4200\nx = uniform(shape=3)\noutput x")
    cli("run", "p.swl", "--generator", "g", "--audit", 1)
    cli.save("q.swl", "steps 3\nx = normal(shape=3, layout=paddle-cpu)\noutput x")
    cli("run", "q.swl", "--generator", "g", "--audit", 1)
    cli.export("g")
    assert tally(cli.verify()) == [4203, 0, 0, 0]


def test_shards_replay_alone_and_as_part_of_the_whole(cli, root):
    cli.save("p.swl", "x = normal(shape=[1100, 1000], whole=[2000, 4000], start=[5, 30])\noutput x")
    cli("run", "p.swl", "--generator", "g", "--out", "out")
    cli("run", root / "docs/examples/layer.swl", "--generator", "g")
    shard, receipt = np.load(cli.folder / "out/x.npy"), cli.receipts()[0]
    assert (replay(cli, receipt) == shard).all()
    assert (replay(cli, receipt, "--slice", "24030:25030") == shard[1]).all()
    cli.export("g")
    assert cli.verify()["receipts"]["verdict"] == "pass"


def test_draws_under_exec_are_the_item_s(cli):
    cli("plan", "p", "--items", 2, "--out", "p.plan")
    command = cli.build / "seedwell", "draw", "gumbel", "--shape", 9, "--seed"
    for item, seed in enumerate(["{seed}", 5]):
        cli.offline("exec", "--plan", "p.plan", "--item", item, "--", *command, seed)
    cli("sync", "p.plan")
    cli.export("p")
    report = cli.verify()
    assert report.verdicts == ["pass"] * 4 and tally(report) == [1, 0, 0, 0]


def test_engine_draws_under_exec_are_the_item_s(cli):
    cli.save("p.swl", "steps 3\nx = normal(shape=5, layout=paddle-cpu)\noutput x")
    draw = "draw", "uniform", "--shape", 9, "--layout", "paddle-cpu", "--offset", 1000
    for words in draw, ("run", "p.swl", "--audit", 1):
        cli("exec", "--key", "k", "--", cli.build / "seedwell", *words, "--seed", "{seed}")
    cli("sync")
    cli.export("k")
    report = cli.verify(code=1)
    assert tally(report) == [4, 0, 0, 0] and "two different commands" in report.fault("items")[1]


def test_verify_names_a_job_that_also_drew_from_a_device_cursor(cli):
    draw(cli, "bits --shape 8")
    (noted,) = cli.receipts()
    where = {name: noted[name] for name in ("grant", "seed", "offset")}
    send(cli, {**where, "increment": 0, "address": "draws from a device cursor", "digest": "none"})
    cli.export("g")
    (finding,) = cli.verify().findings("receipts", "not covered")
    assert "drew from a device cursor" in finding["text"]


@pytest.fixture
def honest(cli):
    """The receipt of a program's first line, in the folder `honest` and not in the ledger."""
    cli.save("p.swl", PROGRAM)
    cli("run", "p.swl", "--generator", "g", "--key", "k", "--receipts", "honest")
    return next(r for r in local_receipts(cli.folder / "honest") if r["offset"] == "0")


def send(cli, body):
    return cli.daemon.http.post("/v1/generators/g/cpu/receipts", **body)


def test_a_mismatch_names_the_record_the_chunk_and_the_line(cli, honest):
    sent = send(cli, form.with_bad_chunk(honest, 5))
    cli.export("g")
    record, text = cli.verify(code=1).fault("receipts")
    assert record == int(sent["record"]) and "chunk 5 (elements 5120 to 6143)" in text
    assert f"at line 3 of the program sha256:{sha256(PROGRAM)[:16]}" in text
    assert replay(cli, sent, code=1).shape == (8, 1024)
    parting = cli.json("diff", "honest", "bundle", code=1)
    assert (parting["difference"], parting["offset"], parting["chunk"]) == ("values", "0", 5)

    assert "flagged: 1" in cli.run("run", "p.swl", "--generator", "g", "--key", "k").stderr
    cli.export("g")
    texts = [f["text"] for f in cli.verify(code=1).findings("receipts")]
    assert len(texts) == 2 and texts[1].startswith(f"contradicts record {record}")


def test_suspect_receipts_fail_even_if_the_daemon_did_not_flag_them(cli, honest):
    body = form.with_bad_chunk(honest, 0)
    outside = send(cli, {**body, "offset": 1 << 30})
    inconsistent = send(cli, {**body, "digest": honest["digest"]})
    send(cli, {**body, "address": "another tool's", "digest": "md5:00", "detail": "{}"})
    form.forge(cli.export("--all"), lambda records: records[int(outside["record"])].pop("flag"))
    report = cli.verify(key=None, code=1)
    assert tally(report) == [0, 1, 1, 1]
    assert [f["record"] for f in report.findings("receipts")] == [
        outside["record"],
        inconsistent["record"],
    ]


def test_diff_names_the_first_draw_where_runs_part(cli):
    cli("grant", "g", "--increment", 3200, "--key", "k")  # so that the key names no one program
    cli("run", cli.save("p.swl", PROGRAM), "--generator", "g", "--key", "k", "--receipts", "honest")

    def run(folder, text):
        cli("run", cli.save("q.swl", text), "--generator", "g", "--key", "k", "--receipts", folder)
        return cli.json("diff", "honest", folder, code=1)

    parting = run("changed", PROGRAM.replace("0.1", "0.2"))
    assert (parting["difference"], parting["offset"], parting["agreed"]) == ("call", "4", 1)
    assert "p=0.1" in parting["first"]["draw"] and "line 4" in parting["second"]["draw"]
    cli("run", "p.swl", "--generator", "g", "--key", "k", "--receipts", "all", "--audit", 1)
    assert cli.json("diff", "honest", "all", code=1)["difference"] == "presence"
    assert "different calls" in cli("diff", "all", "changed", code=1)
    (cli.folder / "empty").mkdir()
    assert "no receipts" in cli.fails("diff", "honest", "empty")


def test_a_gpu_s_near_normals_count_as_not_checked(cli):
    cli(
        "draw",
        "normal",
        "--shape",
        9,
        "--generator",
        "g",
        "--receipts",
        "r",
        "--layout",
        "torch-cuda",
        "--grid-cap",
        2,
    )
    (receipt,) = local_receipts(cli.folder / "r")
    call = dict(itertools.takewhile(lambda pair: pair[0] != "device", receipt["detail"].items()))
    unclosed = json.dumps({**call, "approximate": True}, separators=",:")[:-1]
    receipt["address"] = "normal f32[9] " + hashlib.sha256(unclosed.encode()).hexdigest()[:16]
    receipt["detail"]["device"] = "cuda:0"
    send(cli, form.with_bad_chunk(receipt, 0))
    cli.export("g")
    assert "only approximate" in cli.verify().findings("receipts", "not checked")[0]["text"]


def test_receipts_wait_in_a_folder_if_the_daemon_goes_away(cli):
    words = (
        "bits",
        "--shape",
        "1e6",
        "--generator",
        "g",
        "--out",
        cli.link_to_stdout(),
        "--timeout",
        2,
    )
    with cli.start("draw", *words, errors="replace") as process:
        process.stdout.read(1 << 20)
        cli.daemon.stop()
        _, message = process.communicate()
    assert process.returncode == 0 and "are in seedwell.receipts" in message
    cli.daemon.start()
    cli("sync")
    assert len(cli.receipts()) == 1


def test_a_long_replay_shows_progress_on_a_terminal(cli):
    draw(cli, "bits --shape 2e6")
    ours, theirs = os.openpty()
    words = "--record", cli.receipts()[0]["record"], "--out", cli.link_to_stdout(), "--threads", 1
    with cli.start("replay", *words, stderr=theirs, errors="replace") as process:
        process.stdout.read(1 << 20)
        time.sleep(0.3)
        process.communicate()
    assert re.search(rb"\rreplaying +\d+%", os.read(ours, 1000))
    os.close(ours)
    os.close(theirs)


def test_verify_says_what_no_receipt_covers(cli):
    def uncovered(*words):
        cli.export("--all")
        return [f["text"] for f in cli.verify(*words).findings("receipts", "not covered")]

    draw(cli, "bits --shape 8")
    cli("random64", "g")
    assert uncovered() == []
    cli("grant", "g", "--increment", 4)
    cli("exec", "--key", "k", "true")
    unnoted = [f"{what} with no receipt of a draw: 1 of " for what in ("grants", "items")]
    assert uncovered() == [unnoted[0] + "2", unnoted[1] + "1"]

    text = "p = uniform(shape=9)\nm = bernoulli(p)\noutput m\n"
    grant = cli.json("run", cli.save("p.swl", text), "--generator", "g")
    program, *rest = uncovered()
    assert sha256(text) in program and rest == [unnoted[0] + "3", unnoted[1] + "1"]
    assert "as an output" in cli.verify().findings("receipts", "not checked")[0]["text"]
    where = "--seed", grant["seed"], "--offset", grant["offset"]
    cli.offline("run", cli.save("q.swl", text + "output p"), *where, "--out", "again")
    assert tally(cli.verify("--input", "again/p.npy")) == [3, 0, 0, 0]

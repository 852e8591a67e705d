"""Generators, plans, pools and receipts through a real daemon, held against its HTTP API."""

import json
import pickle
import re
import socket
import sys

import numpy as np
import pytest
import seedwell
from seedwell import Client, State

pytestmark = pytest.mark.quick


def test_a_key_gets_the_same_grant_and_the_ledger_agrees(client, daemon):
    g = client.generator("train/cuda:0").create(7)
    first, second = g.grant(10, key="a"), g.grant(4)
    assert g.grant(10, key="a") == first == pickle.loads(pickle.dumps(first))
    assert (first.seed, first.offset, first.increment, second.offset) == (7, 0, 12, 12)
    assert g.info() == (7, 16, 0, 1, False, False)
    assert list(client.records(generator=g.name)) == daemon.http.records(f"generator={g.name}")
    assert [each["name"] for each in client.subjects(prefix="tr")] == ["train"]


def test_states_move_whole(client):
    g = client.generator("g").create(5)
    drawn = g.random64(700)
    state = g.get_state()
    assert (state.seed, state.draws) == (5, 700)
    index = g.register_state(State(6, offset=40))
    assert g.grant(4).offset == 40 and g.grant(4, state_index=0).seed == 5
    g.switch_state(0)
    g.set_state(State(5, draws=0), reuse="replaying a fault")
    assert np.array_equal(g.random64(700), drawn)
    assert g.grant(4).reuse == "replaying a fault"
    assert g.seed() == g.info().seed != g.get_state(index).seed


def test_an_engine_stops_at_the_end_of_its_grant(client):
    grant = client.generator("g").create(5).engine_grant(10)
    engine = grant.engine()
    whole = grant.again().engine().uniform(9)
    assert np.array_equal(np.r_[engine.uniform(4), engine.uniform(5)], whole)
    with pytest.raises(seedwell.ExhaustedError):
        engine.uniform(2)
    assert engine.draws_left == 1


def test_each_failure_has_its_exception(client, daemon):
    g = client.generator("g").create(1)
    g.grant(4, key="k")
    reader = Client(daemon.url, client.create_token("reader", "read"))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        nobody = Client(f"http://127.0.0.1:{unused.getsockname()[1]}", "t", timeout=0.1)
        for error, call in [
            (seedwell.NotFoundError, client.generator("missing").info),
            (seedwell.KeyMismatchError, lambda: g.grant(8, key="k")),
            (seedwell.ReuseError, lambda: client.generator("h").create(1)),
            (seedwell.ConflictError, lambda: g.create(2)),
            (seedwell.ExhaustedError, lambda: g.grant(2**64 - 4)),
            (seedwell.InvalidError, lambda: g.grant(-4)),
            (seedwell.InvalidError, client.generator("a b").create),
            (ValueError, lambda: g.random64(2**50)),
            (ValueError, lambda: g.grant(4, key="a\0b")),
            (seedwell.InvalidError, lambda: g.set_state(State(9, engine=((0,) * 312, 0)))),
            (seedwell.ForbiddenError, reader.cursor),
            (seedwell.UnauthorizedError, Client(daemon.url, "wrong").cursor),
            (seedwell.UnavailableError, nobody.cursor),
            (seedwell.FileError, lambda: client.plan("p", 1).save("no/such/folder/p.plan")),
            (TypeError, lambda: pickle.dumps(client)),
        ]:
            with pytest.raises(error):
                call()
    client.revoke_token("reader")
    g.retire()
    assert g.info().retired and not g.info().sealed
    with pytest.raises(seedwell.UnauthorizedError):
        reader.subjects()
    reader.close()
    with pytest.raises(seedwell.InvalidError, match="closed"):
        reader.subjects()


def test_every_status_of_the_api_has_an_exception(root):
    names = re.findall(r'\[SW_\w+\] = "(.+?)"', (root / "generator/base/status.c").read_text())
    ours = [kind.status for kind in seedwell.Error.__subclasses__()]
    assert sorted(names) == sorted([*ours, "ok", "bad-method"])


def test_batches_and_long_lists_of_records(client):
    client.generator("g").create()
    for _ in range(5):
        results = client.batch(
            [{"op": "grant", "name": "g", "device": "cpu", "increment": np.int64(4)}] * 1000
        )
    assert results[-1]["offset"] == "19996"
    assert [r["offset"] for r in client.records(generator="g")][1:] == [
        str(4 * i) for i in range(5000)
    ]


def test_a_plan_is_the_command_lines(client, cli, tmp_path):
    cli("plan", "p", "--items", 50, "--out", "cli.plan")
    plan = client.plan("p", 50)
    plan.save("ours.plan")
    assert (tmp_path / "ours.plan").read_bytes() == (tmp_path / "cli.plan").read_bytes()
    assert [item.seed for item in plan] == plan.seeds().tolist() == cli.seeds("p")

    before = plan[3]
    assert plan.reroll(client, 3, "it diverged").seed != before.seed
    plan.extend(client, 60)
    stale = seedwell.Plan.load("cli.plan")
    stale.refresh(client)
    assert list(stale) == list(client.plan("p")) == list(plan) and len(plan) == 60
    with pytest.raises(IndexError):
        plan[-1]


def test_tasks_find_their_items_and_leave_receipts(client, cli, monkeypatch):
    plan = client.plan("p", 5)
    plan.save("p.plan")
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "1")
    with plan.mine().task("receipts") as cursor:
        assert (cursor.seed, cursor.offset) == (plan[1].seed, 0)
    with pytest.raises(ZeroDivisionError), plan[2].task("receipts"):
        raise ZeroDivisionError
    plan[0].leave_receipt(client, detail={"loss": 0.5})
    assert client.sync("receipts") == (2, 2, 0)
    assert plan.progress(client) == (5, 2, 1, "2-4")
    assert {"loss": 0.5} in [json.loads(r.get("detail", "0")) for r in client.records(plan="p")]

    script = "import seedwell; print(seedwell.Item.inherit())"
    said = cli("exec", "--plan", "p.plan", "--item", 4, "--", sys.executable, "-c", script)
    assert said.strip() == repr(plan[4])


def test_a_pool_issues_all_but_its_excluded_seeds(client, tmp_path):
    client.create_pool("narrow", 10, 20)
    (tmp_path / "old.csv").write_bytes(b"\xef\xbb\xbfrun;seed\r\na;11\r\nb;4294967307\r\nc;12\r\n")
    old = seedwell.read_seeds("old.csv")
    assert seedwell.check_seeds(old) == [(0, 1)] and not seedwell.check_seeds(old, 2**64)
    assert seedwell.check_seeds([-1, 2**64 - 1]) == [(0, 1)]
    assert client.exclude("narrow", old, "last year's") == (2, 0)
    seeds = [client.claim("k", i, pool="narrow").seed for i in range(8)]
    assert sorted(seeds) == [10, *range(13, 20)] and client.pool("narrow")[:2] == (10, 20)
    with pytest.raises(seedwell.ExhaustedError):
        client.claim("one-more", pool="narrow")


def test_two_tasks_do_not_run_one_inferred_item_at_once(client, cli, monkeypatch):
    plan = client.plan("p", 2)
    plan.save("p.plan")
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "1")
    twin = cli.using(SLURM_ARRAY_TASK_ID=1), "exec", "--plan", "p.plan", "true"
    with plan.mine().task("p.plan.receipts"):
        with pytest.raises(seedwell.ConflictError), plan.mine().task("p.plan.receipts"):
            pass
        assert "another task" in twin[0].fails(*twin[1:])
    twin[0](*twin[1:])
    assert plan.mine() == plan[1]


def test_an_exclusion_that_was_cut_short_can_be_given_up(client, daemon):
    client.create_pool("sim", 0, 3)
    part = {"seeds": [0, 1], "reason": "old", "sha256": "ab" * 32, "low": 2, "high": 3}
    client.call("POST", "/v1/pools/sim/exclusions", part)
    assert "exclusion" in daemon.http.call("POST", "/v1/pools/sim/claims", {"key": "k"})["detail"]
    for _ in range(2):
        client.abandon_exclusions("sim", "the wrong file", key="once")
    assert client.claim("k", pool="sim").seed == 2
    with pytest.raises(seedwell.ConflictError, match="no unfinished"):
        client.abandon_exclusions("sim", "again")

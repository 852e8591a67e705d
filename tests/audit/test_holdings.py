"""Disjoint grants, finished items, and `overlap`."""

import itertools
import random

import bundle_format as form
import pytest
from auditing import Auditor

pytestmark = pytest.mark.quick

HOSTILE = "<b>why\u202e</b>"


def generator(cli, name, increment=None, **body):
    cli.daemon.http.put(f"/v1/generators/{name}/cpu", **body)
    return increment and cli.daemon.http.post(
        f"/v1/generators/{name}/cpu/grants", increment=increment
    )


def test_declared_reuse_and_rerolls_pass_and_are_listed(cli):
    generator(cli, "a", 16, seed=7)
    generator(cli, "b", 8, seed=7 + 2**32, reuse=HOSTILE)
    cli("plan", "p", "--items", 2, "--out", "p.plan")
    cli.daemon.http.post("/v1/plans/p/rerolls", item=1, reason="diverged")
    cli.export("--all")
    report = cli.verify(code=1)
    assert report.verdicts == ["pass", "pass", "fail", "not checked"]
    assert "reuse: 1;" in report["disjoint"]["summary"]
    assert len(report.findings("disjoint", "reuse")) == 2
    assert "item 1 of plan 'p': diverged" in report.findings("disjoint", "reroll")[0]["text"]
    assert "<b>why\\xe2\\x80\\xae</b>" in cli("verify", "bundle", code=1)


def forged_fault(cli, change):
    cli.export("--all")
    assert cli.verify(code=int(b"plan" in cli("log").encode()))["disjoint"]["verdict"] == "pass"
    form.forge(cli.folder / "bundle", change)
    return cli.verify(key=None, code=1).fault("disjoint")


def drop_reasons(records):
    for record in records:
        record.pop("reuse", None)


@pytest.mark.parametrize("seed", [7, 7 + 2**32])
@pytest.mark.parametrize("route, size", [("grants", "increment"), ("engine-grants", "count")])
def test_reuse_with_no_reason_fails(cli, seed, route, size):
    generator(cli, "a", seed=7)
    generator(cli, "b", seed=seed, reuse="again")
    first, second = (
        cli.daemon.http.post(f"/v1/generators/{g}/cpu/{route}", **{size: 8}) for g in "ab"
    )
    record, text = forged_fault(cli, drop_reasons)
    assert record == int(second["record"]) and text.endswith(f"record {first['record']}")


def test_a_grant_from_the_seed_of_an_item_or_an_exclusion_fails(cli):
    cli.daemon.http.post("/v1/pools/default/exclusions", seeds=[2**31 + 5], reason="old")
    grant = generator(cli, "a", 4, seed=2**31 + 5, reuse="again")
    assert forged_fault(cli, drop_reasons)[0] == int(grant["record"])
    cli("plan", "p", "--items", 100, "--out", "p.plan")
    grant = generator(cli, "b", 4, seed=cli.seeds("p.plan")[42], reuse="again")
    record, text = forged_fault(cli, lambda records: records[int(grant["record"])].pop("reuse"))
    assert record == int(grant["record"]) and "gave to a plan" in text


def test_plans_that_share_positions_or_take_known_seeds_fail(cli):
    cli.daemon.http.put("/v1/pools/small", low=0, high=11)
    generator(cli, "a", 4, seed=3)
    p, q = (cli.daemon.http.put(f"/v1/plans/{name}", items=5, pool="small") for name in "pq")
    p, q = int(p["record"]), int(q["record"])

    def overlap(records):
        records[q].update(position=4, skips=b"")

    def skip_nothing(records):
        records[p].update(skips=b"")
        records[q].update(position=5, count=6, items=6, skips=b"")

    assert forged_fault(cli, overlap)[0] == q
    assert "takes seed 3" in forged_fault(cli, skip_nothing)[1]


def test_a_plan_that_takes_an_excluded_seed_fails(cli):
    cli.daemon.http.put("/v1/pools/small", low=0, high=5)
    cli.daemon.http.post("/v1/pools/small/exclusions", seeds=[3], reason="old")
    p = int(cli.daemon.http.put("/v1/plans/p", items=4, pool="small")["record"])
    record, text = forged_fault(cli, lambda records: records[p].update(count=5, items=5, skips=b""))
    assert record == p and "takes seed 3" in text


def test_every_item_needs_a_success_on_its_current_seed(cli):
    cli("plan", "p", "--items", 130, "--out", "p.plan")
    seeds = cli.seeds("p.plan")

    def finish(items, status=0):
        receipt = {"op": "receipt", "name": "p", "exit_status": status}
        cli.daemon.http.post(
            "/v1/batch", operations=[{**receipt, "item": i, "seed": seeds[i]} for i in items]
        )

    def missing():
        cli.export("p")
        return cli.verify(code=1).fault("items")[1].rsplit(" ", 1)[1]

    assert missing() == "0-129"
    finish([0, 1, 1, *range(3, 60), *range(70, 129)])
    finish([2], status=9)
    assert missing() == "2,60-69,129"
    finish([2, *range(60, 70), 129])
    rerolled = cli.daemon.http.post("/v1/plans/p/rerolls", item=64, reason="bad node")
    finish([64])
    assert missing() == "64"
    seeds[64] = rerolled["seed"]
    finish([64])
    cli.export("p")
    assert cli.verify().verdicts == ["pass", "pass", "pass", "not checked"]


def test_overlap_compares_grants_and_items_within_and_across_ledgers(cli, make_daemon):
    generator(cli, "a", 100, seed=7)
    generator(cli, "b", 100)
    cli.daemon.http.put("/v1/pools/small", low=10, high=20)
    cli("plan", "p", "--items", 10, "--pool", "small", "--out", "p.plan")
    for name in "abp":
        cli.export(name, out=name)
    assert (
        "independent" in cli("overlap", "a", "b") and cli.json("overlap", "p", "a")["independent"]
    )
    assert cli.json("overlap", "p", "p", code=1)["count"] == 10

    other = Auditor(cli.build, cli.folder, make_daemon().start())
    generator(other, "x", seed=7 + 2**32)
    other.daemon.http.put("/v1/generators/x/cpu/states/0", seed=7 + 2**32, offset=100)
    generator(other, "x", 40)
    other.export("x", out="beside")
    assert cli.json("overlap", "a", "beside")["independent"]
    other.daemon.http.put("/v1/generators/x/cpu/states/0", seed=7 + 2**32, offset=80, reuse="back")
    generator(other, "x", 8)
    generator(other, "y", 4, seed=15)
    other.export("--all", out="all")
    for pair in ("a", "all"), ("all", "a"):
        (found,) = cli.json("overlap", *pair, code=1)["overlaps"]
        assert (found["seed32"], found["start"], found["stop"]) == (7, "80", "88")
    for pair in ("p", "all"), ("all", "p"):
        assert "seed 15 " in cli("overlap", *pair, code=1)
    cut = cli.save("cut", (cli.folder / "b").read_bytes()[:-9])
    assert "cut is not intact" in cli.fails("overlap", "a", cut)


def test_overlap_of_plans_agrees_with_their_sets_of_seeds(cli, make_daemon):
    chance, other = random.Random(5), Auditor(cli.build, cli.folder, make_daemon().start())
    held = {}
    for side, name, edges in (cli, "a", [0, 9000]), (other, "b", [50, 300, 400, 2000, 12000]):
        http = side.daemon.http
        http.post("/v1/pools/default/exclusions", seeds=chance.sample(range(9000), 900), reason="r")
        held[name] = {}
        for low, high in itertools.pairwise(edges):
            http.put(f"/v1/pools/pool{low}", low=low, high=high)
            for i in range(2):
                plan = f"{name}{i}.{low}"
                run = http.put(f"/v1/plans/{plan}", items=(high - low) // 3, pool=f"pool{low}")
                held[name] |= dict.fromkeys(side.seeds(plan), run["record"])
        side.export("--prefix", name, out=name)
    cli.export("a1.0", out="part")
    held["part"] = {seed: held["a"][seed] for seed in cli.seeds("a1.0")}
    for first, second in ("a", "b"), ("b", "a"), ("a", "part"), ("part", "b"):
        found = cli.json("overlap", first, second, code=1)
        assert found["count"] == len(held[first].keys() & held[second].keys())
        assert len(found["overlaps"]) == 20
        for each in found["overlaps"]:
            records = [held[name][each["seed32"]] for name in (first, second)]
            assert [each["first_record"], each["second_record"]] == records


def test_plans_of_two_pools_that_share_a_seed_fail(cli):
    for pool, low in ("outer", 0), ("apart", 50), ("inner", 3):
        cli.daemon.http.put(f"/v1/pools/{pool}", low=low, high=low + 10)
    p = int(cli.daemon.http.put("/v1/plans/p", items=10, pool="outer")["record"])
    q = int(cli.daemon.http.put("/v1/plans/q", items=3, pool="inner")["record"])

    cli.export("--all")
    assert cli.verify(code=1)["disjoint"]["verdict"] == "pass"
    form.forge(
        cli.folder / "bundle", lambda records: records[q].update(count=4, items=4, skips=b"")
    )
    faults = cli.verify(key=None, code=1).findings("disjoint", "fault")
    assert {(int(f["record"]), f["text"].split("which ")[1]) for f in faults} == {
        (q, f"record {p} had")
    }

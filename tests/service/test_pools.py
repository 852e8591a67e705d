"""Pools, plans, claims and receipts over plain HTTP, on both stores."""

import random
import subprocess

import pytest
from run_format import plan_seeds, run_seeds

pytestmark = pytest.mark.quick


@pytest.fixture
def http(any_daemon):
    return any_daemon.http


def test_a_million_narrow_seeds_are_distinct_and_take_three_records(http):
    http.put("/v1/pools/md", low=1, high=900_000_001)
    before = len(http.records())
    for name, items in {"a": 600_000, "b": 399_999, "c": 1}.items():
        http.put(f"/v1/plans/{name}", items=items, pool="md")
    assert len(http.records()) == before + 3
    seeds = [seed for name in "abc" for seed in plan_seeds(http, name)]
    assert len(set(seeds)) == 10**6 and min(seeds) >= 1 and max(seeds) <= 900_000_000
    assert http.get("/v1/plans/b/items/12345")["seed"] == str(seeds[612_345])


def test_a_pool_of_1000_issues_exactly_1000(http):
    http.put("/v1/pools/small", low=5000, high=6000)
    http.put("/v1/plans/most", items=998, pool="small")
    assert (
        "2 seeds left"
        in http.call("PUT", "/v1/plans/more", {"items": 3, "pool": "small"})["detail"]
    )
    last = [int(http.post("/v1/pools/small/claims", key=key)["seed"]) for key in "xy"]
    assert sorted(plan_seeds(http, "most") + last) == list(range(5000, 6000))
    refusal = http.call("POST", "/v1/pools/small/claims", {"key": "z"})
    assert (refusal.code, refusal.problem) == (409, "exhausted")
    assert http.post("/v1/pools/small/claims", key="x")["seed32"] == last[0]


def test_pools_overlap_and_do_not_change(http):
    codes = [http.call("PUT", "/v1/pools/a", {"low": 10, "high": 20}).code for _ in "12"]
    assert codes == [201, 200]
    assert "[10, 20)" in http.call("PUT", "/v1/pools/a", {"low": 10, "high": 21})["detail"]
    for name, low, high in ("b", 19, 30), ("c", 12, 13), ("d", 10, 99), ("e", 0, 2**31):
        http.put(f"/v1/pools/{name}", low=low, high=high)
    assert http.call("PUT", "/v1/pools/f", {"low": 20, "high": 2**31 + 1}).code == 400
    assert http.call("PUT", "/v1/pools/shared:1-1", {"low": 5, "high": 9}).code == 400


def test_pools_skip_known_seeds_and_their_own_become_known(http):
    http.put("/v1/generators/early/cpu", seed=2**32 + 3)
    http.put("/v1/pools/p", low=0, high=1000)
    http.put("/v1/generators/late/cpu", seed=4)
    told = http.post(
        "/v1/pools/p/exclusions", seeds=[3, 2**32 + 500, *range(400, 1000)], reason="2019"
    )
    assert (told["excluded"], told["clashes"]) == (600, 1)
    assert http.call("PUT", "/v1/generators/old/cpu", {"seed": 500}).problem == "reuse"
    assert (
        "398 seeds left" in http.call("PUT", "/v1/plans/all", {"items": 399, "pool": "p"})["detail"]
    )
    http.put("/v1/plans/all", items=7, pool="p")
    http.post("/v1/plans/all/extend", items=398)
    seeds = plan_seeds(http, "all")
    assert sorted(seeds) == [seed for seed in range(400) if seed not in (3, 4)]

    assert "plan 'all'" in http.call("PUT", "/v1/generators/g/cpu", {"seed": seeds[300]})["detail"]
    http.put("/v1/generators/g/cpu", seed=seeds[300], reuse="debug item 300")
    assert http.records("plan=all")[-1]["reuse"] == "debug item 300"
    http.post("/v1/generators/g/cpu/grants", increment=2**50)
    assert http.post("/v1/generators/g/cpu/grants", increment=4)["reuse"] == "debug item 300"
    assert http.get(f"/v1/whois?seed={seeds[300]}")["holders"][0]["item"] == 300


def test_a_plan_repeats_extends_and_rerolls(http):
    assert [http.call("PUT", "/v1/plans/p", {"items": 5}).code for _ in "12"] == [201, 200]
    conflict = http.call("PUT", "/v1/plans/p", {"items": 6})
    assert (
        conflict.code == 409
        and "with 5 items" in conflict["detail"]
        and "asks for 6" in conflict["detail"]
    )
    first = plan_seeds(http, "p")
    http.post("/v1/plans/p/extend", items=8)
    assert http.put("/v1/plans/p", items=5)["items"] == 8
    assert http.call("POST", "/v1/plans/p/extend", {"items": 7}).code == 409
    assert http.call("POST", "/v1/plans/p/rerolls", {"item": 2}).code == 400
    assert http.call("POST", "/v1/plans/p/rerolls", {"item": 8, "reason": "x"}).code == 404
    rerolled = int(http.post("/v1/plans/p/rerolls", item=2, reason="diverged")["seed"])
    seeds = plan_seeds(http, "p")
    assert seeds[:5] == [*first[:2], rerolled, *first[3:]]
    assert len({seed % 2**32 for seed in seeds + first}) == 9
    assert [int(http.get(f"/v1/plans/p/items/{i}")["seed"]) for i in range(8)] == seeds


def test_progress_counts_successes_with_the_present_seed(http):
    http.put("/v1/plans/p", items=6)
    seeds = plan_seeds(http, "p")

    def report(item, status, seed=None):
        return http.post(
            "/v1/plans/p/receipts", item=item, seed=seed or seeds[item], exit_status=status
        ).get("flag")

    assert not any(report(*r) for r in [(0, 0), (0, 1), (1, 137), (2, 1), (2, 0), (5, 0)])
    assert report(3, 0, seeds[4]) == "outside-grant"
    progress = http.get("/v1/plans/p/progress")
    assert (progress["done"], progress["failed"], progress["missing"]) == (3, 1, [[1, 1], [3, 4]])
    http.post("/v1/plans/p/rerolls", item=5, reason="again")
    assert report(5, 0) is None
    assert http.get("/v1/plans/p/progress")["missing"] == [[1, 1], [3, 5]]


def test_a_record_that_was_read_and_undone_is_not_remembered(http):
    http.put("/v1/generators/g/cpu")
    made = http.post("/v1/generators/g/cpu/grants", increment=4)
    names = {"name": "g", "device": "cpu"}
    grant = {"op": "grant", **names, "increment": 4}
    receipt = {"op": "receipt", **names, "grant": int(made["record"]) + 1, "seed": made["seed"]}
    receipt |= {"offset": 4, "increment": 400, "address": "a", "digest": "d"}
    doomed = [grant, receipt, {"op": "extend", "name": "absent", "items": 1}]
    assert http.call("POST", "/v1/batch", {"operations": doomed}).problem == "not-found"
    results = http.post("/v1/batch", operations=[grant | {"increment": 400}, receipt])["results"]
    assert "flag" not in results[1]


def test_draw_receipts_are_flagged_outside_their_grant_or_on_contradiction(http):
    path = "/v1/generators/default/cpu"
    http.post(path + "/grants", increment=8)
    grant = http.post(path + "/grants", increment=8)
    other = http.post("/v1/generators/default/cuda:0/grants", increment=64)

    def flag(**changes):
        draw = {
            "grant": grant["record"],
            "seed": grant["seed"],
            "offset": 12,
            "increment": 4,
            "address": "a",
            "digest": "1",
        }
        return http.post(path + "/receipts", **{**draw, **changes}).get("flag")

    assert flag() is flag() is flag(address="b", digest="2") is flag(offset=8, digest="2") is None
    assert flag(digest="2") == "contradicts"
    for wrong in (
        {"offset": 4},
        {"offset": 16},
        {"increment": str(2**64 - 4)},
        {"seed": 1},
        {"grant": 10**6},
        {"grant": other["record"], "seed": other["seed"]},
    ):
        assert flag(**wrong) == "outside-grant"


class SeedModel:
    """What a daemon must know of the seeds below 1,200, kept as plain sets."""

    def __init__(self):
        self.pools, self.held, self.excluded, self.plans = {}, set(), set(), {}

    def left(self, pool):
        return len(set(self.pools[pool]) - self.held - self.excluded)

    def request(self, rng, name):
        low, seed = 100 * rng.randrange(12), rng.randrange(1200)
        choices = [
            {"op": "pool", "name": f"p{low}", "low": low, "high": low + 90},
            {"op": "create", "name": name, "device": "cpu", "seed": seed},
        ]
        for pool in rng.sample(sorted(self.pools), min(2, len(self.pools))):
            seeds = [rng.randrange(1200) for _ in range(rng.choice([1, 2, 12]))]
            choices.append({"op": "plan", "name": name, "pool": pool, "items": rng.randint(1, 5)})
            choices.append({"op": "exclude", "name": pool, "seeds": seeds, "reason": "old"})
        return rng.choice(choices)

    def check(self, request, answer):
        done = None if answer.problem else answer["results"][0]
        if request["op"] == "pool":
            assert done
            self.pools[request["name"]] = range(request["low"], request["high"])
        elif request["op"] == "create":
            is_known = request["seed"] in self.held | self.excluded
            assert answer.problem == ("reuse" if is_known else None)
            self.held |= set() if is_known else {request["seed"]}
        elif request["op"] == "exclude":
            seeds = set(request["seeds"])
            assert done["clashes"] == len(seeds & self.held)
            assert done["excluded"] == len(seeds - self.held - self.excluded)
            self.excluded |= seeds - self.held
        elif self.left(request["pool"]) < request["items"]:
            assert answer.problem == "exhausted"
        else:
            seeds = set(run_seeds(done))
            assert len(seeds) == request["items"] and not seeds & (self.held | self.excluded)
            self.held |= seeds
            self.plans[request["name"]] = request["items"]


def test_random_work_through_any_daemon_agrees_with_sets_of_seeds(any_daemon, make_daemon):
    daemons = [any_daemon] + [
        make_daemon(*any_daemon.options).start() for _ in any_daemon.options[:1]
    ]
    clients = [daemon.client(validate=False) for daemon in daemons]
    rng, model = random.Random(9), SeedModel()
    for step in range(500):
        http, request = rng.choice(clients), model.request(rng, f"n{step}")
        if step % 3 == 0:
            doomed = [model.request(rng, f"undone{i}") for i in range(3)]
            doomed.append({"op": "extend", "name": "absent", "items": 1})
            assert http.call("POST", "/v1/batch", {"operations": doomed}).problem
        model.check(request, http.call("POST", "/v1/batch", {"operations": [request]}))
    assert len(model.pools) == 12 and min(map(model.left, model.pools)) < 5
    for http in clients:
        plans = http.get("/v1/plans?limit=1000")["plans"]
        assert {plan["name"]: plan["items"] for plan in plans} == model.plans
    place = any_daemon.options or ["--state", any_daemon.state]
    checked = subprocess.run([any_daemon.program, "check", *place], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout

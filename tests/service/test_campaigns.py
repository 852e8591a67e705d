"""Named items, several seeds, shared pools and replays over plain HTTP, on both stores."""

import random

import pytest
from run_format import plan_seeds, plan_table, run_seeds

pytestmark = pytest.mark.quick


@pytest.fixture
def http(any_daemon):
    return any_daemon.http


def refusal(http, method, path, **body):
    answer = http.call(method, path, body)
    assert answer.code >= 400, answer
    return f"{answer.problem}: {answer['detail']}"


def check(daemon, seedwelld):
    return seedwelld("check", "--state", daemon.state, *daemon.options)


def test_a_name_keeps_its_seeds_whatever_rows_are_added(http):
    shape = {"seed_names": ["gen", "sim"], "first": 1}
    assert http.call("PUT", "/v1/plans/p", {"names": ["b", 'd é/"x'], **shape}).code == 201
    before = plan_table(http, "p")
    grown = http.put("/v1/plans/p", names=["a", "b", "c"], **shape)
    assert (grown["kind"], grown["item"], grown["items"]) == ("extend", 3, 4)
    assert "record" not in http.put("/v1/plans/p", names=["c", "a"], **shape)
    assert http.post("/v1/plans/p/extend", names=["e", "a"])["count"] == "1"
    after = plan_table(http, "p")
    assert before.items() <= after.items() and len({s % 2**32 for s in after.values()}) == 10

    found = http.get("/v1/plans/p/item?item_name=c")
    assert found == http.get("/v1/plans/p/items/4") and "seed" not in found
    assert int(found["named_seeds"]["sim"]["seed"]) == after["c", "sim"]
    assert "first is 1" in refusal(http, "GET", "/v1/plans/p/items/0")
    assert "no item named" in refusal(http, "GET", "/v1/plans/p/item?item_name=z")


@pytest.mark.parametrize(
    "body, cause",
    [
        ({"names": ["a", "a"]}, "twice"),
        ({"names": []}, "at least 1"),
        ({"names": ["a\nb"]}, "control"),
        ({"names": [1]}, "strings"),
        ({"names": ["a"], "items": 1}, "either"),
        ({"items": 1, "seed_names": ["a", "A"]}, "twice"),
        ({"items": 1, "seed_names": ["a-b"]}, "letter"),
        ({"items": 1, "seed_names": [f"s{i}" for i in range(33)]}, "limited"),
        ({"items": 2**23 + 1, "seed_names": ["a", "b"]}, "limited"),
        ({"items": 1, "max_seed": 0}, "at least 1"),
        ({"items": 1, "max_seed": 9, "pool": "q"}, "either"),
        ({"items": 1, "reuse": "why"}, "replay_of"),
        ({"replay_of": "p"}, "say why"),
        ({"replay_of": "absent", "reuse": "why"}, "no plan 'absent'"),
        ({"replay_of": "p", "reuse": "why", "max_seed": 5}, "max_seed"),
    ],
)
def test_a_bad_plan_is_refused_and_writes_nothing(daemon, body, cause):
    size = len(daemon.http.records())
    assert cause in refusal(daemon.http, "PUT", "/v1/plans/q", **body)
    assert len(daemon.http.records()) == size


def test_a_repeat_with_other_options_is_refused(http):
    made = {"names": ["a"], "seed_names": ["x", "y"], "max_seed": 99, "first": 1}
    http.put("/v1/plans/p", **made)
    others = [{"seed_names": ["y", "x"]}, {"max_seed": 98}, {"first": 0}]
    for asked in [made | other for other in others] + [{"names": ["a"]}, {"items": 1}]:
        assert "same options" in refusal(http, "PUT", "/v1/plans/p", **asked)
    assert "same options" in refusal(http, "POST", "/v1/pools/default/claims", key="p")
    assert "have names" in refusal(http, "POST", "/v1/plans/p/extend", items=2)


def test_a_reroll_replaces_one_seed_or_all_and_whois_marks_the_old(http):
    http.put("/v1/plans/p", names=["a", "b"], seed_names=["gen", "sim"])
    tables = [plan_table(http, "p")]
    for only in {"seed_name": "sim"}, {}:
        http.post("/v1/plans/p/rerolls", item=1, reason="diverged", **only)
        tables.append(plan_table(http, "p"))
    changed = [{k for k in a if a[k] != b[k]} for a, b in zip(tables, tables[1:], strict=False)]
    assert changed == [{("b", "sim")}, {("b", "gen"), ("b", "sim")}]
    for table in tables:
        for (item, name), seed in table.items():
            (holder,) = http.get(f"/v1/whois?seed={seed}")["holders"]
            assert (holder["item_name"], holder["seed_name"]) == (item, name)
            assert holder.get("withdrawn", False) == (tables[-1][item, name] != seed)
            receipt = http.post(
                "/v1/plans/p/receipts", item=holder["item"], seed=seed, exit_status=0
            )
            assert receipt["seed_name"] == name and "flag" not in receipt
    assert "no seed named" in refusal(
        http, "POST", "/v1/plans/p/rerolls", item=0, reason="r", seed_name="digi"
    )


def test_default_seeds_fit_a_signed_integer_and_take_one_small_record(http):
    http.put("/v1/plans/first", items=1)
    for name in "ab":
        made = http.put(f"/v1/plans/{name}", items=100_000)
        assert len(http.get(f"/v1/records/{made['record']}")["bytes"]) < 2 * 160
        seeds = plan_seeds(http, name)
        assert all(2**30 <= seed % 2**32 < 2**31 and seed < 2**53 for seed in seeds)
    assert http.get("/v1/plans/a")["pool"] == "default"
    assert 2**30 <= http.post("/v1/pools/default/claims", key="k")["seed32"] < 2**31


def test_teams_share_narrow_seeds_to_the_last_and_wide_ones_leave_the_lowest(any_daemon):
    one, other = (
        any_daemon.client(any_daemon.add_token(team, "draw", prefix=team)) for team in ("x", "y")
    )
    any_daemon.client(any_daemon.add_token("z", "admin", prefix="z")).put(
        "/v1/pools/z.all", low=0, high=2**31
    )
    one.put("/v1/plans/x.a", items=450, max_seed=1000)
    assert min(plan_seeds(one, "x.a")) > 500
    other.put("/v1/plans/y.a", items=450, max_seed=500)
    assert "only 100 are left from 1 to 1000" in refusal(
        one, "PUT", "/v1/plans/x.b", items=101, max_seed=1000
    )
    one.put("/v1/plans/x.b", items=33, seed_names=["a", "b", "c"], max_seed=1000)
    last = other.post("/v1/pools/default/claims", key="y.k", max_seed=1000)["seed32"]
    seeds = plan_seeds(one, "x.a") + plan_seeds(other, "y.a") + plan_seeds(one, "x.b")
    assert sorted([*seeds, last]) == list(range(1, 1001))
    assert "pool 'z.all'" in refusal(one, "PUT", "/v1/plans/x.c", items=1, pool="z.all")


def test_a_quota_counts_seeds_from_any_pool(daemon):
    team = daemon.client(daemon.add_token("t", "admin", prefix="t"))
    team.put("/v1/pools/t.own", low=0, high=2**29)
    team.put("/v1/plans/t.a", items=2**23, seed_names=["a", "b"])
    team.put("/v1/plans/t.b", items=2**24)
    team.put("/v1/plans/t.c", items=2**24, pool="t.own")
    team.put("/v1/plans/t.d", items=2**24 - 3, pool="t.own")
    assert team.post("/v1/pools/t.own/exclusions", seeds=[1, 2], reason="r")["excluded"] <= 2
    for asked in {"pool": "t.own"}, {"max_seed": 99}, {}:
        assert "limited to" in refusal(team, "PUT", "/v1/plans/t.e", items=4, **asked)
    assert "limited to" in refusal(
        team, "POST", "/v1/pools/t.own/exclusions", seeds=list(range(10, 99)), reason="r"
    )


@pytest.mark.parametrize("seed", range(3))
def test_overlapping_pools_never_issue_a_seed_twice(any_daemon, seedwelld, seed):
    chance, http, taken, pools = random.Random(seed), any_daemon.http, set(), {}
    for step in range(80):
        low, size = chance.randrange(600), chance.randint(1, 600)
        if step % 8 == 0:
            pools[f"p{step}"] = range(low * (step % 16 > 0), low + size)
            http.put(f"/v1/pools/p{step}", low=pools[f"p{step}"].start, high=low + size)
        if step % 10 == 5:
            http.post("/v1/pools/default/exclusions", seeds=[low, size], reason="old")
            taken |= {low, size}
        if step == 40:
            any_daemon.stop()
            http = any_daemon.start().http
        pool = chance.choice([None, *pools])
        source = {"pool": pool} if pool else {"max_seed": size}
        free = set(pools[pool] if pool else range(1, size + 1)) - taken
        items = chance.randint(1, 25)
        answer = http.call("PUT", f"/v1/plans/n{step}", {"items": items, **source})
        assert answer.problem == (None if items <= len(free) else "exhausted")
        if not answer.problem:
            seeds = run_seeds(answer.json)
            assert len(set(seeds) & free) == items
            taken |= set(seeds)
            holders = http.get(f"/v1/whois?seed={seeds[-1]}")["holders"]
            assert [(h["record"]["name"], h["item"]) for h in holders] == [(f"n{step}", items - 1)]
            assert "reuse" in refusal(http, "PUT", "/v1/generators/g/cpu", seed=seeds[0])
    check(any_daemon, seedwelld)


def test_a_refused_batch_forgets_the_pool_that_it_made(http):
    plan = {"op": "plan", "name": "p", "items": 5, "max_seed": 10}
    assert "exhausted" in refusal(
        http, "POST", "/v1/batch", operations=[plan, plan | {"name": "q", "items": 6}]
    )
    http.put("/v1/plans/all", items=10, max_seed=10)
    assert sorted(plan_seeds(http, "all")) == list(range(1, 11))


def test_a_replay_has_the_same_seeds_name_by_name(any_daemon, seedwelld, http):
    http.put("/v1/plans/prod", names=["a", "b", "c"], seed_names=["gen", "sim"], first=1)
    http.post("/v1/plans/prod/rerolls", item=2, seed_name="sim", reason="diverged")
    why = {"replay_of": "prod", "reuse": "validation"}
    http.put("/v1/plans/whole", **why)
    http.put("/v1/plans/part", names=["c", "b"], **why)
    prod = plan_table(http, "prod")
    assert plan_table(http, "whole") == prod
    assert plan_table(http, "part") == {k: seed for k, seed in prod.items() if k[0] != "a"}
    holders = http.get(f"/v1/whois?seed={prod['b', 'sim']}")["holders"]
    assert [(h["record"]["name"], h["item_name"]) for h in holders] == [
        (plan, "b") for plan in ("prod", "whole", "part")
    ]
    assert "flag" not in http.post(
        "/v1/plans/part/receipts", item=2, seed=prod["b", "sim"], exit_status=0
    )
    assert [r["reuse"] for r in http.records("plan=prod") if r["kind"] == "notice"] == [
        "validation"
    ] * 2

    http.post("/v1/plans/prod/extend", names=["d"])
    http.put("/v1/plans/whole", **why)
    assert plan_table(http, "whole") == plan_table(http, "prod")
    assert "no item named 'z'" in refusal(http, "PUT", "/v1/plans/part", names=["a", "z"], **why)
    assert "no seeds of its own" in refusal(
        http, "POST", "/v1/plans/part/rerolls", item=1, reason="r"
    )
    assert "is no replay" in refusal(http, "PUT", "/v1/plans/prod", **why)
    assert "itself a replay" in refusal(http, "PUT", "/v1/plans/x", **why | {"replay_of": "part"})
    stranger = any_daemon.client(any_daemon.add_token("t", "admin", prefix="t"))
    assert "forbidden" in refusal(stranger, "PUT", "/v1/plans/t.x", **why)
    assert "validation" in check(any_daemon, seedwelld)


def test_a_replay_of_numbered_items_is_one_small_record_where_it_can_be(http):
    http.put("/v1/plans/prod", items=5000, max_seed=900_000_000)
    why = {"replay_of": "prod", "reuse": "validation"}
    made = http.put("/v1/plans/whole", **why)
    assert len(http.get(f"/v1/records/{made['record']}")["bytes"]) < 2 * 160
    assert plan_table(http, "whole") == plan_table(http, "prod")
    http.post("/v1/plans/prod/rerolls", item=3, reason="diverged")
    http.put("/v1/plans/part", items=4, **why)
    http.put("/v1/plans/part", items=9, **why)
    assert plan_seeds(http, "part") == plan_seeds(http, "prod")[:9]
    assert http.get("/v1/pools/shared:268435456-536870911")["position"] == 5001


def test_a_replay_of_a_generator_answers_its_keys_in_any_order(any_daemon, seedwelld, http):
    def ask(generator, key):
        path, size = asked[key]
        answer = http.post(f"/v1/generators/{generator}/cpu/{path}", key=key, **size)
        return {name: answer.get(name) for name in ("seed", "offset", "draws", "values")}, answer

    asked = {f"k{i}": ("grants", {"increment": 1 + 7 * i}) for i in range(70)}
    asked |= {"e": ("engine-grants", {"count": 5}), "r": ("random64", {"count": 3})}
    http.put("/v1/generators/prod/cpu")
    first = {}
    for key in asked:
        first[key] = ask("prod", key)[0]
        if key == "k30":
            http.post("/v1/generators/prod/cpu/seed")
    why = {"replay_of": "prod", "reuse": "validation"}
    made = http.put("/v1/generators/check/cpu", **why)
    assert "record" not in http.put("/v1/generators/check/cpu", **why)

    path = "/v1/generators/check/cpu"
    assert "key-mismatch" in refusal(http, "POST", f"{path}/grants", key="k1", increment=400)
    for body in {"key": "new"}, {}:
        assert "answers only" in refusal(http, "POST", f"{path}/grants", increment=4, **body)
    assert "no state of its own" in refusal(http, "POST", f"{path}/seed")
    for key in random.Random(1).sample(list(asked), len(asked)):
        numbers, answer = ask("check", key)
        assert numbers == first[key] and answer["reuse"] == "validation"
    assert http.get(f"{path}?at={answer['record']}")["offset"] == "0"
    assert made["seed"] == first["k31"]["seed"]
    assert "reuse" not in http.post("/v1/generators/prod/cpu/grants", increment=4)
    check(any_daemon, seedwelld)


def test_two_commands_conflict_after_a_success_that_named_none(http):
    seed = http.put("/v1/plans/p", items=1)["seed"]
    conflicts = []
    for command in {}, {"command": "a" * 64}, {}, {"command": "b" * 64}, {"command": "a" * 64}:
        http.post("/v1/plans/p/receipts", item=0, seed=seed, exit_status=0, **command)
        conflicts.append(http.get("/v1/plans/p/progress?detail=true").get("conflicts", 0))
    assert conflicts == [0, 0, 0, 1, 1]

"""A campaign's progress over HTTP, against a plain model."""

import contextlib
import re
import sqlite3
import subprocess

import pytest
from campaigns import Campaign, digest, pages, receipt, seeds_of

pytestmark = pytest.mark.quick


@pytest.fixture
def http(daemon):
    return daemon.http


def spread(ranges):
    return [item for first, last in ranges for item in range(first, last + 1)]


def test_every_route_agrees_with_the_receipts(any_daemon):
    daemon, http = any_daemon, any_daemon.http
    for seed in range(4):
        c = Campaign(http, f"p{seed}", seed, 14)
        path = f"/v1/plans/{c.name}"
        progress = http.get(path + "/progress?detail=true")
        assert spread(progress["missing"]) == c.those("failed", "pending")
        assert spread(progress["failures"]) == c.those("failed")
        assert [seed["name"] for seed in progress.get("by_seed", [{"name": None}])] == c.stages
        for stage in progress.get("by_seed", []):
            assert spread(stage["missing"]) == c.those("failed", "pending", stages=[stage["name"]])
        newest = http.get("/v1/campaigns")["plans"][0]
        (listed,) = http.get(f"/v1/plans?prefix={c.name}&progress=true")["plans"]
        for counts in progress, newest, listed:
            assert counts.items() >= c.counts().items() and counts["name"] == c.name
        for word in "done", "failed", "pending", "conflict", "rerolled":
            found = pages(http, f"{path}/items?state={word}&limit=3", "items")
            assert [item["item"] for item in found] == c.those(word)
        for number, item in zip(
            c.items, pages(http, path + "/items?limit=5", "items"), strict=True
        ):
            assert (item.get("name"), item["state"]) == (c.names.get(number), c.state(number))
            assert {s.get("name"): s["seed"] for s in item["seeds"]} == c.seeds[number]
            for s in item["seeds"]:
                codes = [code for code, _ in c.runs.get(s["seed"], [])]
                codes = [] if s.get("name") in c.too_early(number) else codes
                shown = s.get("run", {}).get("exit_status")
                assert shown == (None if not codes else codes[-1] if all(codes) else 0)
        late = pages(http, path + "/withdrawn-runs?limit=2", "runs")
        assert [(run["item"], run["seed"]) for run in late] == c.late
    daemon.stop()
    place = daemon.options or ["--state", daemon.state]
    subprocess.run([daemon.program, "check", *place], check=True)


def test_an_item_shows_its_outputs_and_is_found_by_a_part_of_its_name(http):
    http.put("/v1/plans/p", names=["cold", "hot é", "hotter"])
    done = receipt("p", 1, seeds_of(http, "p", 1)[None], outputs=["a b.dat"], host="n7", loss=3)
    http.post("/v1/batch", operations=[done])
    (item,) = http.get("/v1/plans/p/items?contains=t%20%C3%A9")["items"]
    run = item["seeds"][0]["run"]
    assert (run["host"], run["outputs"]) == ("n7", [digest("a b.dat") + "  a b.dat"])
    for query in "state=sleeping", "state=running", "state=done,", "from=x":
        assert http.call("GET", "/v1/plans/p/items?" + query).code == 400


def test_a_page_of_the_largest_plan_looks_only_so_far(http):
    last = 2**24 - 1
    http.put("/v1/plans/p", items=last + 1)
    http.post("/v1/batch", operations=[receipt("p", last, seeds_of(http, "p", last)[None], 1)])
    assert http.get("/v1/plans/p/progress?detail=true")["failures"] == [[last, last]]
    assert [item["item"] for item in http.get("/v1/plans/p/items?state=failed")["items"]] == [last]
    assert http.get("/v1/plans/p/items?contains=x") == {"items": [], "next": 2**20}


def test_a_plan_of_one_item_is_no_claim(daemon):
    daemon.http.put("/v1/plans/single", items=1)
    daemon.http.post("/v1/pools/default/claims", key="claimed")
    seen = daemon.http.get("/v1/campaigns")
    assert [plan["name"] for plan in seen["plans"]] == ["single"] and seen["totals"]["claims"] == 1


def test_claims_are_grouped_and_crowd_no_plan_out(daemon):
    http = daemon.http
    for name in "a.old", "a.new", "b.other":
        http.put(f"/v1/plans/{name}", items=100)
    keys = [f"a.scan:item={i}" for i in range(300)] + ["a.x", "a.y", "job1", "job2", "7up"]
    claims = {key: http.post("/v1/pools/default/claims", key=key)["seed"] for key in keys}
    runs = [receipt(key, 0, claims[key], code) for key, code in (("a.x", 1), (keys[5], 0))]
    for item in range(80):  # so many that the daemon remembers their count
        runs.append(receipt("a.old", item, seeds_of(http, "a.old", item)[None]))
    http.post("/v1/batch", operations=runs)

    seen = http.get("/v1/campaigns")
    assert seen["totals"] == dict(plans=3, claims=305, items=605, done=81, failed=1)
    assert [plan["name"] for plan in seen["plans"]] == ["a.old", "b.other", "a.new"]
    groups = [(group["prefix"], group["items"]) for group in seen["claims"]]
    assert groups == [("a.scan:item=", 300), ("a.", 2), ("7", 1), ("job", 2)]
    assert http.get("/v1/campaigns?limit=1")["plans"] == seen["plans"][:1]
    http.post("/v1/plans/a.old/rerolls", item=0, reason="bad")

    team = daemon.client(daemon.add_token("a", "read", "a."))
    assert team.get("/v1/campaigns")["totals"]["plans"] == 2
    for _ in range(6):
        text = team.get("/metrics").decode()
        assert 'seedwell_plan_items{plan="a.old",state="done"} 79\n' in text
    assert set(re.findall(r'plan="(.*?)"', text)) == {"a.old", "a.new"}
    assert 'seedwell_plans{items="one"} 302\n' in text


def test_records_are_filtered_by_kind_and_caller(daemon):
    http, team = daemon.http, daemon.client(daemon.add_token("team", "draw"))
    http.put("/v1/plans/p", items=4)
    for item, client in enumerate([http, team, team]):
        client.post("/v1/plans/p/rerolls", item=item, reason="bad")
    team.post("/v1/plans/p/extend", items=5)

    def found(query):
        return [(r["kind"], r["item"]) for r in http.get("/v1/records?" + query)["records"]]

    assert found("kind=plan,extend") == [("plan", 0), ("extend", 4)]
    assert found("caller=team&kind=reroll&plan=p&limit=1") == [("reroll", 1)]
    assert found("caller=team&before=99&limit=2") == [("extend", 4), ("reroll", 2)]
    assert "'reciept'" in http.call("GET", "/v1/records?kind=reciept")["detail"]


def test_the_metrics_outlive_plans_that_cannot_be_read(daemon):
    daemon.http.put("/v1/plans/p", items=2)
    assert b'plan="p"' in daemon.http.get("/metrics")
    with contextlib.closing(sqlite3.connect(daemon.state / "seedwell.db")) as db, db:
        db.execute("UPDATE plans SET checksum = checksum + 1")
    text = daemon.http.get("/metrics")
    assert b"seedwell_store_up" in text and b"seedwell_plan" not in text
    assert daemon.http.call("GET", "/v1/campaigns").problem == "corrupt"

"""Every route against every role, and what one team can learn of another."""

import json
import re

import pytest
from daemons import SPEC

pytestmark = pytest.mark.quick

G, POOL, PLAN = "/v1/generators/{name}/{device}", "/v1/pools/{name}", "/v1/plans/{name}"
ROLES = ["read", "draw", "admin", "root"]
RECEIPT = {"seed": 1, "exit_status": 0}

# The least role, whether the route concerns one team's names, and a body or query to call it with.
ROUTES = {
    ("get", "/v1/generators"): ("read", True, "prefix={team}"),
    ("put", G): ("draw", True, {}),
    ("get", G): ("read", True, ""),
    ("delete", G): ("admin", True, {}),
    ("post", G + "/grants"): ("draw", True, {"increment": 4}),
    ("post", G + "/engine-grants"): ("draw", True, {"count": 1}),
    ("post", G + "/random64"): ("draw", True, {"count": 1}),
    ("post", G + "/seed"): ("admin", True, {}),
    ("post", G + "/states"): ("admin", True, {}),
    ("get", G + "/states/{state_index}"): ("read", True, ""),
    ("put", G + "/states/{state_index}"): ("admin", True, {"seed": 5}),
    ("put", G + "/state-index"): ("admin", True, {"state_index": 0}),
    ("post", G + "/receipts"): ("draw", True, {"grant": 1, **RECEIPT}),
    ("post", G + "/reopen"): ("admin", True, {"reason": "r"}),
    ("get", "/v1/pools"): ("read", True, "prefix={team}"),
    ("put", POOL): ("admin", True, {"low": 1000, "high": 2000}),
    ("get", POOL): ("read", True, ""),
    ("post", POOL + "/claims"): ("draw", True, {"key": "a.claim"}),
    ("post", POOL + "/exclusions"): ("admin", True, {"seeds": [1], "reason": "r"}),
    ("post", POOL + "/reopen"): ("admin", True, {"reason": "r"}),
    ("get", "/v1/plans"): ("read", True, "prefix={team}"),
    ("put", PLAN): ("draw", True, {"items": 2}),
    ("get", PLAN): ("read", True, ""),
    ("post", PLAN + "/extend"): ("draw", True, {"items": 3}),
    ("post", PLAN + "/rerolls"): ("draw", True, {"item": 0, "reason": "r"}),
    ("post", PLAN + "/receipts"): ("draw", True, {"item": 0, **RECEIPT}),
    ("post", PLAN + "/reopen"): ("admin", True, {"reason": "r"}),
    ("get", PLAN + "/items/{item}"): ("read", True, ""),
    ("get", PLAN + "/item"): ("read", True, "item_name=absent"),
    ("get", PLAN + "/progress"): ("read", True, ""),
    ("get", PLAN + "/items"): ("read", True, ""),
    ("get", PLAN + "/withdrawn-runs"): ("read", True, ""),
    ("get", "/v1/campaigns"): ("read", True, "prefix={team}"),
    ("get", "/v1/tokens"): ("root", False, ""),
    ("put", "/v1/tokens/{name}"): ("root", False, {"rights": "read", "sha256": "0" * 64}),
    ("delete", "/v1/tokens/{name}"): ("root", False, {}),
    ("post", "/v1/tokens/{name}/reopen"): ("root", False, {}),
    ("post", "/v1/batch"): (
        "draw",
        True,
        {"operations": [{"op": "create", "name": "{team}y", "device": "cpu"}]},
    ),
    ("get", "/v1/records"): ("read", True, "plan={team}x"),
    ("get", "/v1/records/{record}"): ("read", True, ""),
    ("get", "/v1/checkpoint"): ("read", False, ""),
    ("post", "/v1/checkpoint"): ("read", False, {"checkpoint": "o\n0\n" + "A" * 43 + "=\n\n"}),
    ("get", "/v1/proofs/inclusion"): ("read", False, "record=0"),
    ("get", "/v1/proofs/consistency"): ("read", False, "old_size=1"),
    ("post", "/v1/exports"): ("read", True, {"prefix": "{team}"}),
    ("get", "/v1/exports/{record}"): ("read", True, ""),
    ("get", "/v1/whois"): ("read", False, "seed=1"),
    ("get", "/v1/whoami"): ("read", False, ""),
    ("get", "/healthz"): (None, False, ""),
    ("get", "/metrics"): ("read", False, ""),
    ("get", "/openapi.json"): ("read", False, ""),
    ("get", "/"): (None, False, ""),
}


@pytest.fixture
def teams(daemon):
    """Teams a. and b. each have a generator, a pool and a plan; gives their record numbers."""
    numbers = {}
    for team, low in (("a.", 1000), ("b.", 3000)):
        made = daemon.http.put(f"/v1/generators/{team}x/cpu", seed=low - 1)
        daemon.http.put(f"/v1/pools/{team}x", low=low, high=low + 1000)
        daemon.http.put(f"/v1/plans/{team}x", items=2)
        numbers[team] = {
            "records": made["record"],
            "exports": daemon.http.post("/v1/exports", prefix=team)["record"],
        }
    return numbers


def call(client, method, route, team, numbers):
    extra = ROUTES[method, route][2]
    record = numbers[team]["exports" if "exports" in route else "records"]
    path = route.format(name=team + "x", device="cpu", state_index=0, item=0, record=record)
    if isinstance(extra, dict):
        return client.call(method.upper(), path, json.dumps(extra).replace("{team}", team).encode())
    return client.call("GET", path + (extra and "?" + extra.format(team=team)))


def test_the_table_has_every_route():
    assert set(ROUTES) == {
        (method, path) for path, item in SPEC["paths"].items() for method in item
    }


@pytest.mark.parametrize("role", ROLES)
def test_each_role_gets_just_its_routes_and_names(daemon, teams, role):
    client = daemon.client(daemon.token if role == "root" else daemon.add_token("t", role, "a."))
    for (method, route), (least, is_named, _) in sorted(
        ROUTES.items(), key=lambda r: r[0][0] == "delete"
    ):
        allowed = least is None or ROLES.index(role) >= ROLES.index(least)
        before = len(daemon.http.records())
        if is_named and role != "root":
            refusal = call(client, method, route, "b.", teams)
            assert refusal.code == (404 if route == "/v1/exports/{record}" else 403), (
                route,
                refusal,
            )
            assert len(daemon.http.records()) == before
        answer = call(client, method, route, "a.", teams)
        codes = [409] if route.endswith("reopen") and is_named else [200, 201]
        codes = [404] if route == PLAN + "/item" else codes
        assert answer.code in (codes if allowed else [403]), (method, route, answer)
        assert allowed or len(daemon.http.records()) == before


def test_no_token_a_wrong_one_and_a_revoked_one_get_only_the_public_routes(daemon, teams):
    revoked = daemon.add_token("t", "admin")
    assert daemon.client(revoked).get("/v1/generators/a.x/cpu")
    daemon.http.delete("/v1/tokens/t")
    for token in ("", "wrong", revoked):
        client = daemon.client(token)
        for (method, route), (least, _, _) in ROUTES.items():
            assert call(client, method, route, "a.", teams).code == (401 if least else 200)
        assert client.call("GET", "/nowhere").code == 401


def test_a_team_learns_no_name_of_another(daemon, teams):
    client = daemon.client(daemon.add_token("team-a", "admin", "a."))
    lists = [
        "/v1/generators",
        "/v1/generators?prefix=a",
        "/v1/pools",
        "/v1/plans",
        "/v1/records",
        "/v1/records?prefix=",
        "/v1/whois?seed=2999",
    ]
    seen = [client.get(path) for path in lists]
    assert all("a.x" in json.dumps(page) for page in seen[:-1]) and seen[-1] == {
        "known": True,
        "holders": [],
    }
    seen.append(client.call("PUT", "/v1/generators/a.y/cpu", {"seed": 2999}).json)
    seen.append(client.call("PUT", "/v1/pools/a.y", {"low": 3500, "high": 5000}).json)
    seen.append(client.call("PUT", "/v1/plans/a.y", {"items": 1501, "pool": "a.y"}).json)
    assert [answer.get("status") for answer in seen[-3:]] == [409, None, 409]
    export = client.post("/v1/exports", prefix="a.")
    assert not re.search(r"b\.x|sha256|4000\)", json.dumps(seen))
    assert b"b.x" not in client.get(f"/v1/exports/{export['record']}")
    assert (
        client.call("POST", "/v1/exports", {}).code
        == client.call("POST", "/v1/exports", {"prefix": "a"}).code
        == 403
    )
    assert (
        client.call("GET", "/v1/generators/b.none/cpu").json
        == client.call("GET", "/v1/generators/b.x/cpu").json
    )


def test_a_key_does_not_get_round_the_rights(daemon, teams):
    body = {"increment": 4, "key": "k"}
    daemon.http.post("/v1/generators/a.x/cpu/grants", **body)
    for rights, prefix in (("read", "a."), ("draw", "b.")):
        client = daemon.client(daemon.add_token(rights, rights, prefix))
        assert client.call("POST", "/v1/generators/a.x/cpu/grants", body).code == 403
    assert client.call("PUT", "/v1/generators/b.y/cpu", {"seed": 999, "reuse": "r"}).code == 403
    assert client.post("/v1/generators/b.x/cpu/grants", **body)["caller"] == "draw"


def test_a_team_cannot_exhaust_what_is_not_its_own(daemon, teams):
    client = daemon.client(daemon.add_token("team-a", "admin", "a."))
    assert client.call("PUT", "/v1/plans/a.y", {"items": 1, "pool": "b.x"}).code == 403
    assert client.call("POST", "/v1/pools/default/claims", {"key": "b.job"}).code == 403
    assert (
        client.post("/v1/pools/a.x/exclusions", seeds=[1500, *range(3000, 4000)], reason="r")[
            "excluded"
        ]
        == 1
    )
    daemon.http.put("/v1/plans/b.y", items=1000, pool="b.x")
    for number in range(4):
        client.put(f"/v1/plans/a.big{number}", items=2**24 - (number == 0))  # it excluded one
    client = daemon.restart().client(client.token)
    assert client.call("PUT", "/v1/generators/a.y/cpu", {}).problem == "exhausted"

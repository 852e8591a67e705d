"""Lists, names of the wrong kind, and options before the command."""

import pytest

pytestmark = pytest.mark.quick


def test_shared_options_may_stand_before_any_command(offline, daemon):
    before = ("--state", daemon.state, "--json", "--timeout=5")
    assert '"name":"g"' in offline(*before, "create", "g")
    assert '"name":"admin"' in offline(*before, "token", "list")
    assert '"seeds":1' in offline(*before, "check", "-", stdin="5")
    assert offline(*before, "exec", "--key", "k", "--", "echo", "--json") == "--json\n"
    assert offline(*before, "help", "list") == offline("list", "--help")
    assert "given twice" in offline.fails(*before, "list", "--json", code=2)
    assert "usage" in offline.fails("--state", code=2)


def test_a_bare_list_shows_all_that_a_token_may_see(cli, daemon):
    team = cli.using(SEEDWELL_TOKEN=daemon.add_token("a", "draw", "a."))
    assert "no generators, pools or plans" in team.run("list").stderr
    team("plan", "a.sweep", "--items", 1, "--out", "p.plan")
    assert team("list").startswith("plans:\na.sweep ")
    cli("create", "g")
    headings = [line for line in cli("list").splitlines() if line.endswith(":")]
    assert headings == ["generators:", "pools:", "plans:"]
    assert [row["name"] for row in cli.rows("list")] == ["g"]
    for kind in ("pool", "token"):
        assert cli(kind, "list") == cli("list", kind) == cli("list", f"{kind}s") != ""


def test_a_name_of_another_kind_is_said_to_be_that(cli):
    cli("plan", "sweep", "--items", 1, "--out", "p.plan")
    cli("pool", "create", "sim", "--low", 1, "--high", 1000)
    cli("create", "train/cuda:0")
    for words, hint in {
        "show sweep": "is a plan, and 'show' is for a generator: see 'seedwell status sweep'",
        "retire sim": "'sim' is a pool",
        "grant sweep --increment 4": "is a plan",
        "pool show train": "see 'seedwell show train/cuda:0'",
    }.items():
        message = cli.fails(*words.split())
        assert hint in message and "create it first" not in message
    assert "on another device, as 'train/cuda:0'" in cli.fails("show", "train")
    assert "create it first" in cli.fails("show", "swe")
    assert "another device" not in cli.fails("state", "show", "train/cuda:0", 5)


def test_any_token_can_ask_what_it_is(cli, daemon):
    secret = daemon.add_token("a", "draw", "a.")
    made = daemon.http.records()[-1]["record"]
    team = cli.using(SEEDWELL_TOKEN=secret)
    team("plan", "a.p", "--items", 3, "--out", "p.plan")
    expected = dict(name="a", rights="draw", prefix="a.", seeds=3, quota=2**26, record=made)
    assert team.json("whoami") == daemon.client(secret).get("/v1/whoami") == expected
    assert cli("whoami").split()[:4] == ["name", "admin", "rights", "admin"]
    cli("token", "revoke", "a")
    assert "revoked" in team.fails("whoami")

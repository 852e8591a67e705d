"""What the client does about a restored ledger, and how it guards against a rollback."""

import shutil
import time

import pytest

GRANT = ("grant", "g", "--increment", 4)


@pytest.fixture
def cli(offline, daemon):
    """It reads the token from the folder, since a restore replaces that."""
    return offline.using(SEEDWELL_STATE=daemon.state)


@pytest.fixture
def lose(daemon, seedwelld, tmp_path):
    """Takes a backup, and gives the call that loses all that came after it."""

    def back_up():
        seedwelld("backup", "--state", daemon.state, "--out", tmp_path / "backup")
        return restore

    def restore():
        daemon.stop()
        shutil.rmtree(daemon.state)
        seedwelld("restore", "--state", daemon.state, "--from", tmp_path / "backup")
        daemon.start()

    return back_up


def test_the_kept_head_covers_each_answer_and_is_the_ledgers_at_any_url(cli, daemon):
    cli("create", "g")
    (kept,) = (cli.folder / ".cache" / "seedwell" / "checkpoints").iterdir()
    for client in cli, cli.using(**daemon.client_env):
        granted = client.json(*GRANT)
        assert list(kept.parent.iterdir()) == [kept]
        assert int(kept.read_text().split()[1]) == int(granted["record"]) + 1


def test_a_damaged_or_missing_cache_does_no_harm(cli):
    cli("create", "g")
    (kept,) = (cli.folder / ".cache" / "seedwell" / "checkpoints").iterdir()
    origin, _, root, mac = kept.read_text().split()
    for damage in b"\0\xff", b"x" * 999, f"{origin} 99999 {root} {mac}".encode():
        kept.write_bytes(damage)
        assert int(cli.json(*GRANT)["record"]) + 1 == int(kept.read_text().split()[1])
    assert cli.using(XDG_CACHE_HOME=kept).json(*GRANT)["offset"] == "12"


def test_a_client_waits_for_a_daemon_that_is_restarting(cli, daemon):
    daemon.stop()
    with cli.start("grant", "default", "--increment", 4) as waiting:
        time.sleep(0.3)
        daemon.start()
        assert waiting.wait() == 0


def test_a_lost_campaign_is_taken_back_whole(cli, lose, seedwelld, daemon):
    cli("pool", "create", "sim", "--low", 1, "--high", 900_000_001)
    cli("plan", "kept", "--items", 3, "--pool", "sim", "--out", "kept.plan")
    restore = lose()
    cli("pool", "create", "late", "--low", 10**9, "--high", 2 * 10**9)
    pools = {"a": "sim", "b": "default", "c": "late", "found-later": "sim"}
    for name, pool in pools.items():
        cli("plan", name, "--items", 2, "--pool", pool, "--out", f"{name}.plan")
    cli("extend", "kept.plan", "--items", 5)
    cli("reroll", "kept.plan", "--item", 1, "--reason", "diverged")
    cli("exec", "--plan", "a.plan", "--item", 0, "--", "true")
    claimed = cli.json("claim", "--key", "pilot", "--pool", "sim")["seed"]
    seeds = {name: cli.seeds(f"{name}.plan") for name in ("kept", *pools)}
    restore()

    cli("reopen", "--all", "--reason", "disk died", "c.plan", "b.plan", "a.plan", "kept.plan")
    assert "reopen --all" in cli.fails("status", "found-later.plan")
    assert "reopen --all" in cli.fails(
        "plan", "found-later", "--items", 2, "--pool", "sim", "--out", "found-later.plan"
    )
    for name, pool in pools.items():
        cli("plan", f"new-{name}", "--items", 50, "--pool", pool, "--out", f"new-{name}.plan")
    again = "reopen", "--all", "--reason", "more files", "a.plan", "found-later.plan"
    assert cli.json(*again)["plans"] == 1

    assert {name: cli.seeds(name) for name in seeds} == seeds
    issued = [seed % 2**32 for name in pools for seed in cli.seeds(f"new-{name}")]
    issued += [seed % 2**32 for each in seeds.values() for seed in each] + [int(claimed)]
    assert len(set(issued)) == len(issued)
    assert cli("status", "a.plan", "--missing").strip() == "1"
    assert not cli.run("plan", "a", "--items", 2, "--pool", "sim", "--out", "a.plan").stderr
    assert "found-later" in cli("whois", seeds["found-later"][0])
    assert "on the word of a plan file" in seedwelld("check", "--state", daemon.state)


def test_a_plan_is_not_taken_back_over_other_work(cli, lose, make_daemon):
    cli("pool", "create", "small", "--low", 0, "--high", 100)
    restore = lose()
    cli("plan", "lost", "--items", 90, "--pool", "small", "--out", "lost.plan")
    cli("plan", "renamed", "--items", 1, "--out", "renamed.plan")
    stranger = cli.using(SEEDWELL_STATE=make_daemon().start().state)
    stranger("plan", "foreign", "--items", 1, "--out", "foreign.plan")
    assert "never restored" in stranger.fails("reopen", "--all", "--reason", "r", "lost.plan")
    restore()

    reopen = "reopen", "--all", "--reason", "disk died"
    assert "did not come from" in cli.fails(*reopen, "foreign.plan")
    assert "--accept-risk" in cli.fails(*reopen)
    assert "restored from a backup" in cli.run("claim", "--key", "k").stderr
    cli(*reopen, "--accept-risk")
    cli("plan", "new", "--items", 5, "--pool", "small", "--out", "new.plan")
    cli("plan", "renamed", "--items", 1, "--out", "other.plan")
    assert "to other work" in cli.fails(*reopen, "lost.plan")
    assert "other seeds" in cli.fails(*reopen, "renamed.plan")
    assert "did not come from" in cli.fails(*reopen, "foreign.plan")


def test_every_command_that_gives_numbers_tells_of_a_restore_and_of_reuse(cli, lose):
    lose()()
    cli("reopen", "--all", "--reason", "r")
    cli("pool", "create", "p", "--low", 0, "--high", 99, "--reuse", "as before")
    cli("create", "g", "--seed", 7, "--reuse", "as before")
    for words in [
        [*GRANT, "--key", "a"],
        ["engine-grant", "g", "--count", 1, "--key", "b"],
        ["random64", "g", "--key", "c"],
        ["draw", "normal", "--shape", 1, "--generator", "g", "--key", "d"],
        ["plan", "n", "--items", 1, "--pool", "p", "--out", "n.plan"],
        ["exec", "--plan", "n.plan", "--item", 0, "--", "true"],
        *[["claim", "--key", "e", "--pool", "p"]] * 2,
        ["exec", "--key", "f", "--pool", "p", "--", "true"],
    ]:
        told = cli.run(*words).stderr
        assert "restored from a backup" in told and "handed out before: as before" in told, words


def test_reopening_names_the_tokens_that_are_off(cli, lose):
    team = cli.using(SEEDWELL_TOKEN=cli("token", "create", "team", "--rights", "read").strip())
    lose()()
    assert "'team' is off" in cli.run("reopen", "--all", "--reason", "r").stderr
    assert "token enable" in team.fails("list")
    cli("token", "enable", "team")
    team("list")


def test_reopening_everything_spans_batches(cli, daemon, seedwelld):
    http = daemon.client(validate=False)
    for first in 0, 600:
        names = [f"n{i}" for i in range(first, first + 600)]
        http.post("/v1/batch", operations=[dict(op="create", name=n, device="cpu") for n in names])
    http.post("/v1/batch", operations=[dict(op="plan", name=n, items=1) for n in names])
    cli("retire", "n7")
    daemon.stop()
    seedwelld("restore", "--state", daemon.state)
    daemon.start()
    reopen = "reopen", "--all", "--reason", "disk died"
    assert cli.json(*reopen) == dict(pools=2, generators=1199, plans=600)
    assert cli.json(*reopen) == dict(pools=0, generators=0, plans=0)
    assert [row["name"] for row in cli.rows("list") if row["sealed"]] == ["n7"]


def test_a_lost_plan_comes_back_with_its_names_and_seeds(cli, lose, seedwelld, daemon):
    restore = lose()
    (cli.folder / "names").write_text("a\nb\n")
    shape = "--seeds", "gen,sim", "--first", 1, "--max-seed", 900_000_000
    cli("plan", "p", "--names", "names", *shape)
    (cli.folder / "names").write_text("c\n")
    cli("extend", "p.plan", "--names", "names")
    cli("reroll", "p.plan", "--item", "b", "--seed", "sim", "--reason", "diverged")
    cli("plan", "check", "--replay-of", "p", "--reuse", "validation")
    before = cli("items", "p")
    restore()
    assert "sealed" in cli.fails("plan", "early", "--items", 1, "--max-seed", 900_000_000)
    assert "is a replay" in cli.fails("reopen", "--all", "--reason", "r", "p.plan", "check.plan")
    assert cli("items", "p") == before
    seedwelld("check", "--state", daemon.state)


def test_a_lost_plan_comes_back_however_many_seeds_it_passed_over(cli, lose, daemon):
    """Its 2.4 million skips are more than the daemon holds of all other requests together."""
    for name in "first", "second":
        cli("pool", "create", name, "--low", 0, "--high", 2_500_000)
    cli("plan", "most", "--items", 2_400_000, "--pool", "first")
    restore = lose()
    cli("plan", "rest", "--items", 100_000, "--pool", "second")
    seeds = cli.seeds("rest.plan")
    restore()
    cli("reopen", "--all", "--reason", "r", "--accept-risk", "rest.plan")
    assert cli.seeds("rest") == seeds
    team = daemon.client(daemon.add_token("team", "admin", prefix="rest"))
    assert team.call("POST", "/v1/plans/rest/reopen", b" " * 2**21).problem == "too-large"


def test_no_pool_issues_what_a_lost_shared_pool_may_have(cli, lose):
    """Drawing blindly, the named pool would repeat about 150 of the lost seeds."""
    cli("pool", "create", "named", "--low", 2**28, "--high", 2**29)
    cli("plan", "kept", "--items", 1)
    restore = lose()
    sources = {"wide": (), "md": ("--max-seed", 900_000_000), "tiny": ("--max-seed", 10_000)}
    for name, source in sources.items():
        cli("plan", name, "--items", 100 if name == "tiny" else 200_000, *source)
    restore()
    for pool in "default", "named":
        cli("reopen", "--pool", pool, "--reason", "r")
    cli("plan", "new-named", "--items", 200_000, "--pool", "named")
    for name in "wide", "md":
        cli("plan", f"new-{name}", "--items", 200_000, *sources[name])
    tiny = "plan", "new-tiny", "--items", 100, *sources["tiny"]
    assert "--reuse" in cli.fails(*tiny)
    assert "few were lost" in cli.run(*tiny, "--reuse", "few were lost").stderr
    plans = [*sources, "new-named", *(f"new-{name}" for name in sources)]
    seeds = [seed % 2**32 for plan in plans for seed in cli.seeds(f"{plan}.plan")]
    assert len(set(seeds)) == len(seeds)


def test_a_sealed_pool_s_seeds_are_issued_by_no_other(cli, lose):
    for name, high in ("small", 100), ("large", 1000), ("nested", 50):
        cli("pool", "create", name, "--low", 0, "--high", high)
    lose()()
    for pool in "large", "nested":
        cli("reopen", "--pool", pool, "--reason", "r", "--accept-risk")
    cli("plan", "p", "--items", 400, "--pool", "large")
    assert min(cli.seeds("p.plan")) >= 100
    assert "'small' is sealed" in cli.fails("plan", "q", "--items", 1, "--pool", "nested")


def test_a_replay_after_a_restore_leaves_its_source_s_new_grants_fresh(cli, lose):
    lose()()
    cli("reopen", "--all", "--reason", "r")
    cli("create", "g")
    cli(*GRANT, "--key", "a")
    cli("create", "again", "--replay-of", "g", "--reuse", "validation")
    assert "reuse" in cli.json("grant", "again", "--increment", 4, "--key", "a")
    assert "reuse" not in cli.json(*GRANT, "--key", "b")


def test_a_replay_stays_one_after_a_restore(cli, lose):
    cli("create", "g")
    first = cli.json(*GRANT, "--key", "k")
    cli("create", "check", "--replay-of", "g", "--reuse", "validation")
    lose()()
    cli("reopen", "--all", "--reason", "r")
    again = cli.json("grant", "check", "--increment", 4, "--key", "k")
    assert (again["seed"], again["offset"]) == (first["seed"], first["offset"])


@pytest.mark.parametrize("is_reopened", [False, True])
def test_status_counts_the_receipts_that_a_restore_lost(cli, lose, is_reopened):
    cli("plan", "p", "--items", 3)
    restore = lose()
    for item in 0, 2:
        cli("exec", "--plan", "p.plan", "--item", item, "true")
    assert cli("status", "p.plan", "--missing") == "1\n"
    restore()
    if is_reopened:
        cli("reopen", "--all", "--reason", "r")
    assert cli.run("status", "p.plan", "--missing").stdout == "1\n"
    if is_reopened:
        shutil.rmtree(cli.folder / "p.plan.receipts")
        assert cli("status", "p.plan", "--missing") == "1\n"


@pytest.mark.parametrize("subject", ["plan", "generator"])
def test_a_plain_sync_sends_the_receipts_that_a_restore_lost(cli, lose, subject):
    draw = "draw", "normal", "--shape", 4, "--generator", "g", "--key", "k", "--receipts", "r"
    if subject == "plan":
        cli("plan", "p", "--items", 3)
        cli("exec", "--plan", "p.plan", "--item", 0, "--receipts", "r", "true")
    else:
        cli("create", "g")
        cli(*draw)
    restore = lose()
    assert [cli.json("sync", "r")["receipts"] for _ in range(2)] == [1, 0]
    restore()
    cli("reopen", "--all", "--reason", "r")
    assert cli.json("sync", "r")["receipts"] == 1
    assert [row["kind"] for row in cli.rows("log")].count("receipt") == 1

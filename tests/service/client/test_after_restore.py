"""What the client does about a restored ledger, and about one that was rolled back by hand."""

import shutil
import subprocess

GRANT = ("grant", "g", "--increment", 4)


def seedwelld(daemon, command, *options):
    words = [daemon.program, command, "--state", daemon.state, *options]
    subprocess.run(words, check=True, capture_output=True)


def test_a_folder_rolled_back_by_hand_grants_nothing_twice(cli, daemon, tmp_path):
    cli("create", "g")
    early = cli.json(*GRANT, "--key", "early")
    daemon.stop()
    shutil.copytree(daemon.state, tmp_path / "copy", ignore=shutil.ignore_patterns("*.sock"))
    daemon.start()
    cli(*GRANT)
    daemon.stop()
    shutil.rmtree(daemon.state)
    shutil.move(tmp_path / "copy", daemon.state)
    daemon.start()

    assert "rolled back" in cli.fails(*GRANT)
    assert "rolled back" in cli.using(XDG_CACHE_HOME=tmp_path / "stranger").fails(*GRANT)
    assert cli.json(*GRANT, "--key", "early") == early
    daemon.stop()
    seedwelld(daemon, "restore")
    daemon.start()
    cli("reopen", "--all", "--reason", "rolled back")
    assert cli.json(*GRANT)["seed"] != early["seed"]


def test_a_damaged_or_missing_cache_does_no_harm(cli):
    cli("create", "g")
    (kept,) = (cli.folder / ".cache" / "seedwell" / "checkpoints").iterdir()
    kept.write_bytes(b"\0\xff")
    cli(*GRANT)
    assert "\n\n\u2014 " in kept.read_text()
    assert cli.using(XDG_CACHE_HOME=kept).json(*GRANT)["offset"] == "4"


def test_reopening_passes_over_the_seeds_of_lost_plans(cli, daemon, tmp_path):
    def plan(name, out, items=40, run=cli.run):
        return run("plan", name, "--items", items, "--pool", "small", "--out", out)

    cli("create", "g")
    cli("pool", "create", "small", "--low", 0, "--high", 100)
    plan("kept", "kept.plan", 20)
    seedwelld(daemon, "backup", "--out", tmp_path / "backup")
    plan("lost", "lost.plan")
    lost_grant = cli.json(*GRANT, "--key", "lost")
    daemon.stop()
    shutil.rmtree(daemon.state)
    seedwelld(daemon, "restore", "--from", tmp_path / "backup")
    cli.env.update(daemon.start().client_env)

    assert "sealed" in cli.fails(*GRANT, "--key", "lost")
    assert "'small' stays sealed" in cli.fails("reopen", "--all", "--reason", "disk died")
    assert "restored from a backup" in cli.run(*GRANT, "--key", "lost").stderr
    assert cli.json(*GRANT, "--key", "lost")["seed"] != lost_grant["seed"]
    assert "stays sealed" in cli.fails("reopen", "--pool", "small", "--reason", "r")
    cli("reopen", "--pool", "small", "--reason", "disk died", "kept.plan", "lost.plan")

    assert "would be lost" in plan("lost", "lost.plan", run=cli.fails)
    assert "restored from a backup" in plan("lost", "again.plan").stderr
    seeds = [seed for name in ("kept", "lost", "again") for seed in cli.seeds(f"{name}.plan")]
    assert sorted(seeds) == list(range(100))
    assert "restored from a backup" in cli.run("claim", "--key", "k").stderr


def test_reopening_everything_spans_batches(cli, daemon):
    http = daemon.client(validate=False)
    for first in 0, 600:
        names = [f"n{i}" for i in range(first, first + 600)]
        http.post("/v1/batch", operations=[dict(op="create", name=n, device="cpu") for n in names])
    http.post("/v1/batch", operations=[dict(op="plan", name=n, items=1) for n in names])
    cli("retire", "n7")
    daemon.stop()
    seedwelld(daemon, "restore")
    daemon.start()
    reopen = "reopen", "--all", "--reason", "disk died"
    assert cli.json(*reopen) == dict(pools=1, generators=1199, plans=600)
    assert cli.json(*reopen) == dict(pools=0, generators=0, plans=0)
    assert [row["name"] for row in cli.rows("list") if row["sealed"]] == ["n7"]

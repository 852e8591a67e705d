"""Slips in a campaign that must cost no file, no receipt and no seed."""

import contextlib
import itertools
import shutil
import sqlite3

import pytest
from command_line import Cli

pytestmark = pytest.mark.quick


def test_no_output_replaces_a_plans_file_or_its_names(cli):
    (cli.folder / "names").write_text("a\nb\n")
    (cli.folder / "in").write_text("{seed}")
    cli("plan", "p", "--names", "names")
    cli("export", "p", "--out", "p.bundle")
    (cli.folder / "to-plan").symlink_to("p.plan")
    (cli.folder / "to-names").symlink_to("names")
    before = [(cli.folder / name).read_bytes() for name in ("p.plan", "names")]
    for out in "p.plan", "to-plan":
        run = "exec", "--plan", "p.plan", "--item", "a", "--template", f"in:{out}", "true"
        assert "would be lost" in cli.fails(*run, code=2)
        assert "would be lost" in cli.fails("export", "p", "--out", out)
        assert "would be lost" in cli.fails("verify", "p.bundle", "--report", out)
    for command, out in itertools.product(("plan", "extend"), ("names", "to-names")):
        assert "names" in cli.fails(command, "p", "--names", "names", "--out", out, code=2)
    assert [(cli.folder / name).read_bytes() for name in ("p.plan", "names")] == before


@pytest.mark.parametrize("name", ["a;touch pwned", "$(touch pwned)", "a|touch pwned"])
def test_no_script_runs_a_name(cli, name):
    (cli.folder / "names").write_text(f"{name}\nplain\n")
    cli("plan", "p", "--names", "names", "--column", "lines")
    (cli.folder / "job").write_text("#!/bin/sh\necho {name} {seed}\n")
    shells = ["-c"], ["-cx"], ["-c", "--"], ["-c", "-x", "--"], ["-c", "-u"], ["-e", "-c"]
    scripts = "echo {name}", 'echo "$(echo {name})"', 'echo "`echo {name}`"'
    commands = [("--", "sh", *options, text) for options in shells for text in scripts]
    for command in *commands, ("--template", "job:job.sh", "sh", "job.sh"):
        run = "exec", "--plan", "p.plan", "--number"
        assert "SEEDWELL_NAME" in cli.fails(*run, 0, *command, code=2), command
        assert cli.run(*run, 1, *command).stdout.startswith("plain")
    assert not (cli.folder / "pwned").exists()


@pytest.mark.parametrize("seed", ["gen", "sim"])
def test_an_audit_sees_the_success_that_came_before_a_reroll(cli, seed):
    cli("plan", "p", "--items", 1, "--seeds", "gen,sim")
    run = "exec", "--plan", "p.plan", "--item", 0, "--output", "out", "sh", "-c"
    cli(*run, "echo {seed:gen} {seed:sim} >out")
    cli("reroll", "p.plan", "--seed", seed, "--reason", "an outlier")
    cli(*run, "echo {seed:gen} {seed:sim} >out")
    cli("sync", "p.plan")
    cli("export", "p", "--out", "p.bundle")
    (cli.folder / "key").write_text(cli("public-key"))
    report = cli("verify", "p.bundle", "--public-key", "key")
    (warning,) = (line for line in report.splitlines() if "warning at" in line)
    assert "rerolled although it had succeeded" in warning


def test_only_a_plan_of_plain_numbers_and_seeds_has_runs(daemon):
    """A client of release 0.1.0 reads `runs`, and skips the fields that it does not know."""
    http = daemon.http
    http.put("/v1/plans/plain", items=2, max_seed=1000)
    assert len(http.get("/v1/plans/plain")["runs"]) == 1
    shapes = {"names": ["2", "1"]}, {"items": 2, "seed_names": ["gen", "sim"]}
    for number, shape in enumerate(shapes):
        http.put(f"/v1/plans/p{number}", **shape)
        http.put(f"/v1/plans/r{number}", replay_of=f"p{number}", reuse="validation")
        for name in f"p{number}", f"r{number}":
            plan = http.get(f"/v1/plans/{name}")
            assert "runs" not in plan and len(plan["named_runs"]) == 1


def test_a_run_is_not_credited_with_a_file_whose_attributes_alone_it_changed(cli):
    cli("plan", "p", "--items", 2)
    (cli.folder / "d").mkdir()
    (cli.folder / "d/old").write_text("an earlier result")
    run = "exec", "--plan", "p.plan", "--item", 0, "--output"
    for script in "chmod u+x d/old", "ln d/old kept":
        assert "stale output" in cli.fails(*run, "d/old", "sh", "-c", script)
    cli(*run, "d", "sh", "-c", "echo {seed} >d/new; chmod -R u+r d")
    (item,) = cli.run("status", "p.plan", "--list", "done", "--json").stdout.splitlines()
    assert "d/new" in item and "d/old" not in item


def test_no_output_replaces_one_of_our_files(cli):
    (cli.folder / "in").write_text("{seed}")
    (cli.folder / "x.swl").write_text("x = normal(shape=[4])\noutput x\n")
    cli("plan", "p", "--items", 1)
    cli("exec", "--plan", "p.plan", "--item", 0, "true")
    cli("draw", "normal", "--shape", 4, "--generator", "default", "--out", "x.npy")
    receipt = [row for row in cli.rows("log") if row["kind"] == "receipt"][-1]["record"]
    cli("export", "p", "--out", "bundle")
    cli("export", "p", "--out", "other")
    for command in "public-key", "checkpoint":
        (cli.folder / command).write_text(cli(command))
    (cli.folder / "token").write_text(cli.json("token", "create", "t", "--rights", "read")["token"])
    with contextlib.closing(sqlite3.connect(cli.folder / "backup")) as backup:
        backup.execute("create table t (x)")
    (cli.folder / "seedwell.marker").write_text("1")
    (cli.folder / "link").symlink_to("seedwell.marker")
    names = "p.plan", "bundle", "public-key", "checkpoint", "token", "backup", "link"
    victims = [*(cli.folder / name for name in names), *cli.folder.glob("p.plan.receipts/*.json")]
    draw = "draw", "normal", "--shape", 4, "--seed", 1
    writers = [
        ((*draw, "--out"), None),
        ((*draw, "--trace"), None),
        (("run", "x.swl", "--seed", 1, "--record"), None),
        (("replay", "--record", receipt, "--out"), None),
        (("verify", "other", "--report"), None),
        (("export", "p", "--out"), "bundle"),
        (("fetch", "p", "--out"), "p.plan"),
        (("plan", "p", "--items", 1, "--out"), "p.plan"),
    ]
    assert len(victims) == len(names) + 1
    for victim in victims:
        before = victim.read_bytes()
        for words, own_kind in writers:
            if victim.name != own_kind:
                assert "would be lost" in cli.fails(*words, victim), (words, victim)
        run = "exec", "--plan", "p.plan", "--item", 0, "--template", f"in:{victim}", "true"
        assert "would be lost" in cli.fails(*run, code=2)
        assert victim.read_bytes() == before
    for words, own_kind in writers:
        (cli.folder / "scratch").write_text("seedwell is a word")
        cli.run(*words, own_kind or "scratch", code=1 if "verify" in words else 0)
    for option in "--trace", "--record":
        assert "would replace" in cli.fails("run", "x.swl", "--seed", 1, option, "./x.swl")


@pytest.fixture
def away(cli):
    """The same user in another folder."""
    (cli.folder / "away").mkdir()
    return Cli(cli.build, cli.folder / "away", cli.using(HOME=cli.folder).env)


def test_receipts_that_are_not_synced_are_found_from_anywhere(cli, away):
    cli("plan", "p", "--items", 5)
    shutil.copy(cli.folder / "p.plan", away.folder / "copy.plan")
    cli("exec", "--plan", "p.plan", "--item", 0, "true")
    away("exec", "--plan", "copy.plan", "--item", 1, "--receipts", "own", "true")
    hold = "sh", "-c", "echo started; read line"
    with cli.start("exec", "--plan", "p.plan", "--item", 2, "--receipts", "busy", *hold) as task:
        assert task.stdout.readline() == "started\n"
        for target in ["p"], ["copy.plan"], ["copy.plan", "--offline"], ["../p.plan"]:
            result = away.run("status", *target, "--missing")
            assert (result.stdout, result.stderr) == ("3-4\n", "")
        assert away.json("status", "--prefix", "p")["done"] == 2
        task.communicate("\n")
    warning = cli.run("export", "p", "--out", "bundle").stderr
    assert "away/own" in warning and "busy" in warning and "p.plan.receipts" not in warning
    cli("sync", "away/own"), cli("sync", "busy")
    assert cli.run("export", "p", "--out", "bundle").stderr == ""


def test_a_folder_of_another_ledgers_plan_counts_for_nothing(cli, away, make_daemon):
    cli("plan", "p", "--items", 2)
    cli("exec", "--plan", "p.plan", "--item", 0, "true")
    other = away.using(**make_daemon().start().client_env)
    other("plan", "p", "--items", 2)
    result = other.run("status", "p.plan", "--missing")
    assert (result.stdout, result.stderr) == ("0-1\n", "")
    assert not [row for row in other.rows("log") if row["kind"] == "receipt"]


def test_missing_warns_if_it_knows_of_no_folder(cli, away):
    cli("plan", "p", "--items", 2)
    assert cli.run("status", "p.plan", "--missing").stderr == ""
    shutil.copy(cli.folder / "p.plan", away.folder)
    for target in "p", "p.plan":
        result = away.using(HOME=away.folder).run("status", target, "--missing")
        assert result.stdout == "0-1\n" and "only of uploaded receipts" in result.stderr

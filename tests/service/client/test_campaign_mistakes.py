"""Slips in a campaign that must cost no file, no receipt and no seed."""

import itertools

import pytest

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

"""After the reroll of one seed, no result that its old output went into may count."""

import itertools
import shutil

import pytest
from campaigns import receipt, seeds_of

pytestmark = pytest.mark.quick

STAGES = "gen", "sim", "digi"


def command(name, *options, plan="p.plan"):
    """Each stage adds its seed to the output of the one before."""
    out = STAGES.index(name)
    run = "exec", "--plan", plan, "--item", 0, "--seeds", name, "--output", out, *options
    script = f'old=$(cat ./{out - 1} 2>/dev/null); eval "$PAUSE"; echo "$old" {{seed}} >{out}'
    return *run, "sh", "-c", script


def stage(cli, name, *options, **where):
    cli(*command(name, *options, **where))


def stages_done(cli, offline=True):
    """Every source of status must agree."""
    cli("sync", "p.plan"), cli("export", "p", "--out", "bundle")
    sources = [["p.plan"], ["p"], ["bundle"]] + [["p.plan", "--offline"]] * offline
    (answer,) = {
        tuple(seed["done"] for seed in cli.json("status", *source)["by_seed"]) for source in sources
    }
    return answer


@pytest.fixture
def verify(cli):
    """Makes the plan, and gives a function that verifies its present state and some files."""
    cli("plan", "p", "--items", 1, "--seeds", ",".join(STAGES))
    (cli.folder / "key").write_text(cli("public-key"))

    def run(*files, code=0):
        cli("sync", "p.plan"), cli("export", "p", "--out", "bundle")
        options = itertools.chain(*(("--file", name) for name in files))
        return cli.run("verify", "bundle", "--public-key", "key", *options, code=code).stdout

    return run


def run_all_and_reroll(cli, target="p.plan"):
    for name in STAGES:
        stage(cli, name)
    cli("sync", "p.plan")
    shutil.copy(cli.folder / "2", cli.folder / "old")
    shutil.copy(cli.folder / "p.plan", cli.folder / "old.plan")
    cli("reroll", target, "--seed", "sim", "--reason", "diverged")


def test_a_reroll_makes_the_later_stages_pending_and_their_results_fail(cli, verify):
    before = cli.json("items", "p.plan")
    run_all_and_reroll(cli)
    assert stages_done(cli) == (1, 0, 0)
    stage(cli, "sim")
    assert stages_done(cli) == (1, 1, 0)
    assert "no receipt of success" in verify(0, 1, code=1)
    stage(cli, "digi", "--identity", "corrected")
    assert stages_done(cli) == (1, 1, 1) and cli.json("items", "p.plan") != before
    assert verify(0, 1, 2).count("warning at") == 1
    assert "before a reroll of an earlier stage" in verify("old", code=1)


@pytest.mark.parametrize("slip", ["in the wrong order", "at once", "from an old plan file"])
def test_a_stage_that_read_the_old_output_must_run_again(cli, verify, slip):
    run_all_and_reroll(cli, "p" if slip == "from an old plan file" else "p.plan")
    if slip == "at once":
        with cli.using(PAUSE="echo started; read line").start(*command("digi")) as task:
            assert task.stdout.readline() == "started\n"
            stage(cli, "sim")
            task.communicate("\n")
    else:
        if slip == "from an old plan file":
            stage(cli, "sim")
        stage(cli, "digi")
        assert stages_done(cli) == (1, 0, 0)
        stage(cli, "sim")
    assert (cli.folder / "2").read_bytes() == (cli.folder / "old").read_bytes()
    assert stages_done(cli) == (1, 1, 0)
    assert "its stage 'digi' began before" in verify(code=1)
    stage(cli, "digi")
    assert stages_done(cli) == (1, 1, 1)
    assert "began before" not in verify(2)
    assert "from the output of a withdrawn seed" in verify("old", code=1)


def test_an_old_plan_file_cannot_revive_an_old_result(cli, verify):
    run_all_and_reroll(cli)
    for plan in "p.plan", "old.plan":
        stage(cli, "sim", plan=plan), stage(cli, "digi", plan=plan)
        cli("sync", plan)
    assert "from the output of a withdrawn seed" in verify(2, code=1)
    assert "'sim' then ran on the withdrawn seed" in verify(code=1)
    stage(cli, "sim"), stage(cli, "digi")
    verify(2), verify("old", code=1)


def timed(item, seed, command, started, ended, exit_status=0):
    """The times are seconds in a minute that is still to come."""
    started, ended = (f"2100-01-01T00:00:{second:02}.000000Z" for second in (started, ended))
    return receipt("p", item, seed, exit_status, command, started=started, ended=ended)


@pytest.mark.parametrize(
    ("straggler", "ended", "exit_status", "passes"),
    [("old", 15, 0, True), ("old", 25, 0, False), ("old", 25, 143, True), ("sim", 45, 0, False)],
)
def test_the_run_that_ends_last_leaves_its_output(
    cli, daemon, verify, straggler, ended, exit_status, passes
):
    old = seeds_of(daemon.http, "p", 0)["gen"]
    cli("reroll", "p.plan", "--seed", "gen", "--reason", "stuck")
    seeds = seeds_of(daemon.http, "p", 0) | {"old": old}
    runs = [timed(0, seeds[name], name, 20 * i + 10, 20 * i + 19) for i, name in enumerate(STAGES)]
    runs.append(timed(0, seeds[straggler], straggler, 0, ended, exit_status))
    daemon.http.post("/v1/batch", operations=runs)
    verify(code=0 if passes else 1)


def test_a_stage_here_is_held_against_one_that_ran_elsewhere(cli, daemon, verify):
    run_all_and_reroll(cli)
    stage(cli, "digi")
    elsewhere = receipt("p", 0, seeds_of(daemon.http, "p", 0)["sim"])
    daemon.http.post("/v1/batch", operations=[elsewhere])
    assert cli("status", "p", "--missing", "--seeds", "digi").strip() == "0"
    assert stages_done(cli, offline=False) == (1, 1, 0)


def test_a_run_is_judged_on_each_of_its_seeds(cli, verify):
    run = "exec", "--plan", "p.plan", "--item", 0, "--output", "out", "sh", "-c"
    around = *run, "echo {seed:gen} $(cat 1) {seed:digi} >out"
    stage(cli, "sim"), cli(*around)
    cli("reroll", "p.plan", "--seed", "sim", "--reason", "diverged")
    cli(*around)
    shutil.copy(cli.folder / "out", cli.folder / "old")
    stage(cli, "sim"), cli(*around)
    verify("out")
    assert "from the output of a withdrawn seed" in verify("old", code=1)


@pytest.mark.parametrize(
    ("history", "expected"),
    [
        ("gen sim digi", (1, 1, 1)),
        ("sim gen digi", (1, 0, 0)),
        ("gen digi sim", (1, 1, 0)),
        ("sim gen sim digi", (1, 1, 1)),
    ],
)
def test_the_order_of_uploads_changes_nothing(cli, daemon, history, expected):
    http, runs = daemon.http, list(enumerate(history.split()))
    orders = list(itertools.permutations(runs))
    cli("plan", "p", "--items", len(orders), "--seeds", ",".join(STAGES))
    for item, order in enumerate(orders):
        http.post("/v1/plans/p/rerolls", item=item, seed_name="gen", reason="diverged")
        seeds = seeds_of(http, "p", item)
        receipts = [timed(item, seeds[name], name, 2 * at, 2 * at + 1) for at, name in order]
        http.post("/v1/batch", operations=receipts)
    assert stages_done(cli, offline=False) == tuple(len(orders) * done for done in expected)
    (cli.folder / "key").write_text(cli("public-key"))
    result = cli.run("verify", "bundle", "--public-key", "key", code=0 if all(expected) else 1)
    assert all(expected) or f"success for {len(orders)} of its" in result.stdout


def test_a_reroll_of_all_seeds_leaves_the_order_free_but_warns(cli, verify):
    run_all_and_reroll(cli)
    cli("reroll", "p.plan", "--reason", "start afresh")
    for name in "gen", "digi", "sim":
        stage(cli, name)
    assert stages_done(cli) == (1, 1, 1)
    assert "its stage 'digi' began before" in verify(2)


def test_a_reroll_waits_for_the_receipts_of_later_stages(cli):
    cli("plan", "p", "--items", 2, "--seeds", "gen,sim")
    reroll = "reroll", "p.plan", "--reason", "diverged", "--item"
    run = "exec", "--plan", "p.plan", "--item", 0, "--seeds", "sim", "--receipts", "own"
    with cli.start(*run, "sh", "-c", "echo started; read line") as task:
        assert task.stdout.readline() == "started\n"
        assert "'sim' is running" in cli.fails(*reroll, 0, "--seed", "gen")
        cli(*reroll, 1, "--seed", "gen")
        task.communicate("\n")
    assert "seedwell sync" in cli.fails(*reroll, 0, "--seed", "gen")
    cli("sync", "own"), cli(*reroll, 0, "--seed", "gen")
    assert cli("status", "p.plan", "--missing", "--seeds", "sim").strip() == "0-1"

"""`seedwell exec` on named items with several seeds, and on arrays with offsets."""

import csv
import json

import pytest

pytestmark = pytest.mark.quick

NAMES = ["T0.8", "two words", "it's; $(touch pwned)", "a/b", "-x", "../up", "7", "{seed}"]
SEEDS = ["gen", "sim", "Digi_2"]


@pytest.fixture
def task(cli):
    (cli.folder / "names.json").write_text(json.dumps(NAMES))
    cli("plan", "s", "--names", "names.json", "--seeds", ",".join(SEEDS), "--out", "s.plan")
    return cli.offline


def on(name, *words):
    return "exec", "--plan", "s.plan", "--name", name, *words


def seeds_of(cli, number=0):
    row = list(csv.DictReader(cli("items", "s.plan").splitlines()))[number]
    return {name: int(row[f"seed:{name}"]) for name in SEEDS}


def receipts(cli, folder="s.plan.receipts"):
    files = sorted((cli.folder / folder).glob("item-*"))
    return [receipt for path in files for receipt in json.loads(path.read_text())["receipts"]]


def variables(text):
    return dict(line.split("=", 1) for line in text.splitlines() if line.startswith("SEEDWELL"))


def test_a_run_has_the_seeds_that_it_names_and_a_receipt_for_each(cli, task):
    gen, sim, digi = map(seeds_of(cli).get, SEEDS)
    said = task(*on("T0.8", "echo", "{name}", "{item}", "{seed:sim}", "{seed32:Digi_2}"))
    assert said == f"T0.8 0 {sim} {digi % 2**32}\n"
    first, second = receipts(task)
    assert [int(r.pop("seed")) for r in (first, second) if r.pop("key")] == [sim, digi]
    assert first == second and len(first["command"]) == 64
    assert task(*on("T0.8", "--seeds", "gen", "echo", "{seed}")) == f"{gen}\n"
    assert [int(r["seed"]) for r in receipts(task)] == [sim, digi, gen]


def test_variables_hold_the_seeds_in_use_and_none_of_an_outer_run(cli, task, build):
    gen, sim, _ = map(seeds_of(cli).get, SEEDS)
    seen = variables(task(*on("T0.8", "--seeds", "sim,gen", "env")))
    assert {name: value for name, value in seen.items() if "_SEED" in name} == {
        "SEEDWELL_SEEDS": "gen,sim",
        "SEEDWELL_SEED_GEN": str(gen),
        "SEEDWELL_SEED32_GEN": str(gen % 2**32),
        "SEEDWELL_SEED_SIM": str(sim),
        "SEEDWELL_SEED32_SIM": str(sim % 2**32),
    }
    assert variables(task(*on("T0.8", "--seeds", "sim", "env")))["SEEDWELL_SEED"] == str(sim)

    cli("plan", "p", "--items", 1, "--out", "p.plan")
    inner = build / "seedwell", "exec", "--plan", "p.plan", "--item", 0
    seen = variables(task(*on("T0.8", "--seeds", "sim,gen", *inner, "env")))
    assert not [name for name in seen if name.endswith(("_GEN", "_SIM", "_NAME", "_SEEDS"))]
    assert r"\{seed}" in task.fails(*on("T0.8", "--seeds", "gen,sim", *inner, "echo", "{seed:sim}"))
    inner = build / "seedwell", *on("7")
    assert r"\{seed}" in task.fails(*on("T0.8", *inner, "echo", "{seed:sim}"))
    own = seeds_of(cli, 6)["sim"]
    assert task(*on("T0.8", *inner, "echo", "{seed:sim}", r"\{seed:sim}")) == f"{sim} {own}\n"


def test_a_run_that_leaves_its_seeds_in_doubt_is_refused(task):
    for words, cause in [
        (["touch", "ran"], "--seeds"),
        (["touch", "ran", "{seed}"], "{seed:gen}"),
        (["touch", "ran", "{seed:sim}", "{seed32}"], "{seed32:gen}"),
        (["--seeds", "gen,sim", "touch", "ran", "{seed}"], "could be any"),
        (["--seeds", "gen", "touch", "ran", "{seed:sim}"], "does not use"),
        (["--seeds", "gen,", "touch", "ran"], "no seed ''"),
        (["--seeds", "SIM", "touch", "ran"], "gen,sim,Digi_2"),
        (["--output", "{seed:gen}", "touch", "ran", "{seed:sim}"], "does not use"),
    ]:
        assert cause in task.fails(*on("T0.8", *words), code=2), words
    slips = (
        "seed:smi seed:SIM seed:other sede:sim seed_sim seed.sim sim sim:seed sim_seed NAME nmae"
    )
    for slip in [*slips.split(), "seed: sim", "seed32:digi2", "rng_seed", "randomSeed", "{name}"]:
        words = on("T0.8", "touch", "ran", "{seed:gen}", f"{{{slip}}}")
        assert "write {" in task.fails(*words, code=2), slip
    assert not (task.folder / "ran").exists()


def test_a_name_stays_text(task):
    for number, name in enumerate(NAMES):
        words = "--seeds", "gen", "printf", "%s|", "{name}", "{item}", "x {name}"
        assert task(*on(name, *words)) == f"{name}|{number}|x {name}|"
        assert task(*on(name, "--seeds", "gen", "printenv", "SEEDWELL_NAME")) == name + "\n"
    by_item = "exec", "--plan", "s.plan", "--seeds", "gen"
    assert task(*by_item, "--item", "-x", "echo", "{item}") == "4\n"
    assert task(*by_item, "--number", 7, "echo", "{name}") == "{seed}\n"
    assert "--name" in task.fails(*by_item, "--item", 7, "true", code=2)

    def script(name, text, code=0):
        return task.run(*on(name, "--seeds", "gen", "sh", "-c", text), code=code)

    assert script("two words", 'printf "%s|" "{name}"').stdout == "two words|"
    for name, text in (NAMES[1], "touch {name}"), (NAMES[2], "echo '{name}'"):
        assert "SEEDWELL_NAME" in script(name, text, code=2).stderr
    assert not (task.folder / "pwned").exists()

    (task.folder / "in").write_text("{seed:gen}")
    task(*on("a/b", "--template", "in:runs/{name}.in", "test", "-s", "runs/a/b.in"))
    words = on("../up", "--template", "in:runs/{name}.in", "true")
    assert "out of its folder" in task.fails(*words, code=2)


def test_a_scripts_own_variables_are_left_to_it(task):
    for script in [
        "for name in 'ab': print(f'{name}')",
        'for item, n in x: print(f"at {item}")',
        "def show(name): return f'{name}'",
        "'{name}'.format(name='a')",
        "rng_seed = 3; print(f'{rng_seed}')",
        "{print seed} {args.seed} {x+seed} {seed_file} {names}",
    ]:
        assert task(*on("T0.8", "--seeds", "gen", "printf", "%s", script)) == script
    for script, filled in [
        ("item = int('{item}'); print(f'{item}')", "item = int('0'); print(f'0')"),
        ("item=3 sim {item} f'{name}'", "item=3 sim 0 f'T0.8'"),
    ]:
        assert task(*on("T0.8", "--seeds", "gen", "printf", "%s", script)) == filled


def test_stages_of_one_inferred_item_run_side_by_side_but_not_twice(task):
    launched, words = task.using(SLURM_ARRAY_TASK_ID=1), ("exec", "--plan", "s.plan", "--seeds")
    with launched.start(*words, "gen,sim", "sh", "-c", "echo; read line") as first:
        first.stdout.readline()
        launched(*words, "Digi_2", "true")
        assert "same seed" in launched.fails(*words, "Digi_2,sim", "true")
        first.communicate("\n")
    launched(*words, "Digi_2,sim", "true")


def test_an_offset_lines_an_array_up_with_its_plan(cli):
    cli("plan", "p", "--items", 8, "--out", "p.plan")
    cli("plan", "one", "--items", 8, "--first", 1, "--out", "one.plan")
    show = "echo", "{item}"
    third, last = (cli.using(SGE_TASK_ID=index) for index in (3, 8))
    assert third("exec", "--plan", "p.plan", "--offset", 4, *show) == "7\n"
    assert third.using(SEEDWELL_OFFSET=4)("exec", "--plan", "p.plan", *show) == "7\n"
    assert third("exec", "--key", "k", "--offset", 4, *show) == "7\n"
    assert last("exec", "--plan", "one.plan", *show) == "8\n"
    assert last("exec", "--plan", "p.plan", "--offset", -1, *show) == "7\n"
    assert "--first 1" in last.fails("exec", "--plan", "p.plan", *show)
    assert "--offset 1" in cli.using(PBS_ARRAYID=0).fails("exec", "--plan", "one.plan", *show)
    for offset in "", "x", -4, 2**63 - 1, 2**64:
        third("exec", "--plan", "p.plan", "--offset", offset, *show, code=2)
    third("exec", "--plan", "p.plan", "--offset", 1, "--item", 1, *show, code=2)
    assert "--item" in cli.fails("exec", "--key", "k", "--offset", 1, *show)
    ignored = "exec", "--plan", "p.plan", "--item", 3, *show
    assert "SEEDWELL_OFFSET" in third.using(SEEDWELL_OFFSET=4).fails(*ignored)


def test_an_array_sent_again_without_its_offset_repeats_no_seed(cli):
    cli("plan", "p", "--items", 8, "--out", "p.plan")

    def run(job, index, *words, last=3, code=0):
        array = {"JOB_ID": job, "TASK_ID": index, "TASK_MIN": 0, "TASK_MAX": last}
        launched = cli.using(**{f"SLURM_ARRAY_{name}": value for name, value in array.items()})
        return launched.run("exec", "--plan", "p.plan", *words, code=code).stderr

    for _ in range(2):
        run(70, 1, "true")
    run(70, 2, "false", code=1)
    assert "array 70" in run(71, 1, "true", code=1)
    assert "--offset" in run(71, 1, "true", last=1, code=1)
    run(71, 2, "true")
    run(71, 1, "--offset", 4, "true")
    run(72, 1, "--offset", 0, "true")
    run(73, 1, "true", last=7)
    cli("reroll", "p.plan", "--item", 1, "--reason", "diverged")
    run(74, 1, "true")


def test_links_to_a_plan_share_its_receipts(cli):
    cli("plan", "p", "--items", 2, "--out", "p.plan")
    (cli.folder / "work").mkdir()
    (cli.folder / "work/link.plan").symlink_to("../p.plan")
    cli.offline("exec", "--plan", "work/link.plan", "--item", 0, "true")
    assert cli("status", "p.plan", "--missing") == "1\n"
    (cli.folder / "work/link.plan.receipts").mkdir()
    assert "link.plan.receipts" in cli.run("sync", "work/link.plan").stderr


def test_a_key_takes_a_narrow_seed(cli):
    assert 1 <= int(cli("exec", "--key", "k", "--max-seed", 99, "echo", "{seed}")) <= 99

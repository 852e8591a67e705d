"""`seedwell exec`: the item, the command, signals and the receipt."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.quick


@pytest.fixture
def task(cli):
    """The CLI on a compute node: a plan file of 8 items, and no daemon."""
    cli("plan", "p", "--items", 8, "--out", "p.plan")
    return cli.offline


def exec_item(item, *command):
    return ("exec", "--plan", "p.plan", "--item", item, "--", *command)


def receipts(cli, folder="p.plan.receipts"):
    files = sorted((cli.folder / folder).iterdir())
    return [receipt for path in files for receipt in json.loads(path.read_text())["receipts"]]


def test_the_command_gets_its_seed_in_arguments_and_variables(task):
    seed = task.seeds("p.plan")[5]
    words = ["--seed={seed}", "{seed32}", "out-{item}-{item}", "{other} ${seed} {", "", "a b;$(c)"]
    filled = [f"--seed={seed}", str(seed % 2**32), "out-5-5", *words[3:]]
    for _ in range(2):
        assert task(*exec_item(5, "printf", r"%s\n", *words)).splitlines() == filled
    names = ["SEEDWELL_SEED", "SEEDWELL_SEED32", "SEEDWELL_ITEM", "SEEDWELL_PLAN"]
    assert task(*exec_item(5, "printenv", *names)).split() == [str(seed), filled[1], "5", "p"]
    assert task(*exec_item(5, "cat"), stdin="piped") == "piped"
    assert [(r["item"], r["seed"]) for r in receipts(task)] == [(5, str(seed))] * 4
    assert "a b;" not in json.dumps(receipts(task))


def variables(text):
    return dict(word.split("=") for word in text.split())


BATCH = "ENVIRONMENT=BATCH SLURM_JOB_ID=9 SLURM_PROCID=0 SLURM_NTASKS=4 "
SRUN = "ENVIRONMENT=BATCH SLURM_STEP_ID=0 SLURM_NTASKS=4 "
# A batch script that was submitted from a step of four tasks.
INHERITED = (
    SRUN + "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_STEP_TASKS_PER_NODE=4 SLURM_GTIDS=0 "
)


def step(rank, size):
    return f"SLURM_STEP_ID=0 SLURM_PROCID={rank} SLURM_STEP_NUM_TASKS={size} "


def mpirun(rank, size, local):
    world = "OMPI_COMM_WORLD"
    return f"{world}_RANK={rank} {world}_SIZE={size} {world}_LOCAL_SIZE={local} PMIX_RANK={rank} "


def test_the_item_comes_from_the_launcher(task):
    for text, item in [
        ("SLURM_ARRAY_TASK_ID=3", 3),
        (BATCH + "SLURM_ARRAY_TASK_ID=3", 3),
        (SRUN + "SLURM_ARRAY_TASK_ID=3 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1", 3),
        (SRUN + "SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=4", 2),
        (BATCH + "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2", 1),
        ("PMI_RANK=4 PMI_SIZE=5", 4),
        ("PMI_RANK=4 PMI_SIZE=5 LSB_JOBINDEX=0 SGE_TASK_ID=undefined", 4),
        ("SLURM_ARRAY_TASK_ID=3 PBS_ARRAYID=3", 3),
        *((f"{name}=5", 5) for name in ("PBS_ARRAY_INDEX", "LSB_JOBINDEX", "SGE_TASK_ID")),
        *((f"{name}=0", 0) for name in ("JOB_COMPLETION_INDEX", "AWS_BATCH_JOB_ARRAY_INDEX")),
        ("RANK=6 WORLD_SIZE=8 GROUP_WORLD_SIZE=2 SLURM_PROCID=1 SLURM_NTASKS=2", 6),
        # One rank under several names.
        (step(1, 4) + "PMI_RANK=1 PMI_SIZE=4 PMIX_RANK=1 RANK=1 WORLD_SIZE=4", 1),
        ("PMI_RANK=2 PMI_SIZE=4 FLUX_TASK_RANK=2 FLUX_JOB_SIZE=4", 2),
        # mpirun has had srun start its daemon on each of two nodes.
        (step(1, 2) + mpirun(3, 4, local=2), 3),
        (step(1, 2) + "PMI_RANK=3 PMI_SIZE=4 MPI_LOCALNRANKS=2", 3),
        (INHERITED + "SLURM_ARRAY_TASK_ID=3", 3),
        ("SEEDWELL_ITEM=3 SLURM_ARRAY_TASK_ID=3", 3),
    ]:
        launched = task.using(**variables(text))
        assert launched("exec", "--plan", "p.plan", "echo", "{item}") == f"{item}\n", text
        assert launched(*exec_item(7, "echo", "{item}")) == "7\n"


def test_a_doubtful_item_is_asked_for(task):
    for text, cause in [
        ("", "--item"),
        (BATCH, "--item"),
        (SRUN + "SLURM_ARRAY_TASK_ID=3 SLURM_PROCID=0", "--item"),
        ("SLURM_ARRAY_TASK_ID=3 OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2", "--item"),
        ("SLURM_ARRAY_TASK_ID=3 RANK=1", "--item"),
        ("LSB_JOBINDEX=3 RANK=1", "--item"),
        ("SLURM_ARRAY_TASK_ID=3 JOB_COMPLETION_INDEX=0", "--item"),
        ("RANK=1 WORLD_SIZE=4 GROUP_WORLD_SIZE=1 SLURM_PROCID=1 SLURM_NTASKS=2", "--item"),
        ("SLURM_ARRAY_TASK_ID=-1", "SLURM_ARRAY_TASK_ID must be a whole number"),
        ("SLURM_ARRAY_TASK_ID=8", "items 0 to 7"),
    ]:
        assert cause in task.using(**variables(text)).fails("exec", "--plan", "p.plan", "true"), (
            text
        )
    assert not (task.folder / "p.plan.receipts").exists()


# Other tasks could have the same number, or the same lack of one.
UNCERTAIN = [
    step(0, 1),
    mpirun(0, 1, local=1),
    "RANK=0 WORLD_SIZE=1 GROUP_WORLD_SIZE=1",
    INHERITED,
    INHERITED + "PMI_RANK=0 PMI_SIZE=4",
    SRUN + "SLURM_PROCID=0 SLURM_GTIDS=0 SLURM_STEP_NUM_NODES=4 SLURM_JOB_NUM_NODES=1",
    "SLURM_STEP_ID=4294967290 SLURM_PROCID=0 SLURM_NTASKS=4",
    step(1, 2) + mpirun(1, 2, local=2),
    step(1, 2) + mpirun(1, 8, local=8),
    step(1, 2) + "PMI_RANK=1 PMI_SIZE=2 MPI_LOCALNRANKS=2",
    step(1, 2) + "RANK=0 WORLD_SIZE=2",
    step(1, 4) + "FLUX_TASK_RANK=0 FLUX_JOB_SIZE=2",
    *(f"{name}=1" for name in ["FLUX_TASK_RANK", "PMIX_RANK", "PALS_RANKID", "BATCH_TASK_INDEX"]),
    *(f"{name}=0" for name in ["AWS_BATCH_JOB_NODE_INDEX", "CLOUD_RUN_TASK_INDEX"]),
    *(f"{name}=1" for name in ["PARALLEL_SEQ", "_CONDOR_JOB_AD", "AZ_BATCH_TASK_ID"]),
    "BATCH_SYSTEM=HTCondor",
    "SLURM_ARRAY_TASK_ID=3 PARALLEL_SEQ=1",
    "SEEDWELL_ITEM=2",
    "SEEDWELL_ITEM=2 SLURM_ARRAY_TASK_ID=3",
]


def test_an_uncertain_item_is_refused_until_an_option_settles_it(cli, task):
    alone, third = (cli("claim", "--key", "k", *item) for item in [(), ("--item", 3)])
    for text in UNCERTAIN:
        launched = cli.using(**variables(text))
        assert "--item" in launched.fails("exec", "--plan", "p.plan", "touch", "ran"), text
        assert "--no-item" in launched.fails("exec", "--key", "k", "touch", "ran"), text
        assert "--no-item" in launched.fails("claim", "--key", "k"), text
        assert launched("claim", "--key", "k", "--no-item") == alone
        assert launched("claim", "--key", "k", "--item", 3) == third
    assert not (cli.folder / "ran").exists()
    assert cli.using(SLURM_ARRAY_TASK_ID=5)("claim", "--key", "k", "--no-item") == alone
    assert cli.using(**variables(BATCH))("claim", "--key", "k") == alone
    cli("claim", "--key", "k", "--item", 1, "--no-item", code=2)
    cli("exec", "--plan", "p.plan", "--no-item", "true", code=2)


def test_a_mistyped_placeholder_runs_nothing(task):
    names = "SEED Seed sede sed seeed sead seeds seed_32 SEED32 sede32 seed64 seed23 ITEM itme"
    for word in [
        *(f"{{{name}}}" for name in names.split()),
        *["{ seed }", "{seed:sim}", "{seed:08d}", "{SEEDWELL_SEED}", "{{seed}}", "{seed", "{seed)"],
        *["--seed={SEED}", "SEED={SEED}", "sim --SEED={SEED} --out {item}", "{seed:sim} seed"],
        *["sim {SEED} > out.{seed}", "sim {seed} {SEED}", "sim {SEED} {seed}", "{sede}/out.{seed}"],
        *["{seed+1}", "{seed-1}", "{seed32%1000}", "{seed * 2}", "{seed!r}", "{seed+item}"],
    ]:
        assert "write {" in task.fails(*exec_item(0, "touch", "ran", word), code=2), word
    task(*exec_item(0, "touch", "ran", "{seed}", "{SEED32}"), code=2)
    assert not (task.folder / "ran").exists()


def test_a_programs_own_braces_pass(task):
    words = [
        *["{}", "{.}", "{#}", "{1}", "{/.}", "{= s/a/b/ =}", "{a,b}", "{1..3}", "{seed,item}"],
        *["{print $1}", "{print}", "BEGIN {seed = 1; srand(seed)}", "{seed++}", "a{2,3}"],
        *["{seed: .x}", "{seed:.x}", "{seed: 1}", "{seed:1}", '{"seed": 1}', "{a: {b: 1}}"],
        *["${seed}", "${SEED}", "${SEEDWELL_SEED}", "${seed:-1}", "{0}", "{x:.2f}", "{{}}"],
        *["{speed}", "{step}", "{stem}", "{iter}", "{items}", "{time}", "{name}", "{seed_file}"],
        "SEED = 3; print(f'{SEED}')",
        "for seed in s: print(f'{seed:08d}')",
        "{" + "seed" * 100 + "}",
    ]
    assert task(*exec_item(0, "printf", r"%s\n", *words)).splitlines() == words
    seed = task.seeds("p.plan")[0]
    for word, filled in [
        (r"\{seed}", "{seed}"),
        (r"a\{SEED}\{item}{item}", "a{SEED}{item}0"),
        (r"\\{seed32}", r"\{seed32}"),
        (r"{\{seed}}", "{{seed}}"),
        (r"a\{2\}", r"a\{2\}"),
        ("s/{{SEED}}/{seed}/", f"s/{{{{SEED}}}}/{seed}/"),
        ("replace('{SEED}', '{seed}')", f"replace('{{SEED}}', '{seed}')"),
        ('{"seed":{seed}}', f'{{"seed":{seed}}}'),
    ]:
        assert task(*exec_item(0, "printf", "%s", word)) == filled


def test_an_inner_exec_never_runs_on_the_outer_seed(cli, task, build):
    cli("plan", "inner", "--items", 2, "--out", "inner.plan")
    inner = [build / "seedwell", "exec", "--plan", "inner.plan", "--item", "{item}", "--"]
    (cli.folder / "wrap").write_text(f'{inner[0]} exec --plan inner.plan --item 1 -- "$@"')
    for words in [
        [*inner, "echo", "{seed}"],
        [*inner, "echo", "--seed={seed32}"],
        ["sh", "-c", " ".join(map(str, inner)) + " echo $SEEDWELL_SEED"],
        ["sh", "wrap", "echo", "{seed}"],
    ]:
        refused = task.run(*exec_item(1, *words), code=1)
        assert r"\{seed}" in refused.stderr and not refused.stdout
    outer, own = task.seeds("p.plan")[1], task.seeds("inner.plan")[1]
    assert task(*exec_item(1, *inner, "echo", "{seed}", r"\{seed}")) == f"{outer} {own}\n"
    assert task(*exec_item(1, *inner, "printenv", "SEEDWELL_SEED")) == f"{own}\n"
    assert "--no-item" in cli.fails(*exec_item(1, inner[0], "exec", "--key", "k", "true"))


@pytest.mark.parametrize("users", [None, "all"])
@pytest.mark.parametrize("outer", [(), ("--receipts", "outer")])
def test_an_inner_exec_leaves_receipts_where_its_status_looks(cli, task, build, users, outer):
    cli = cli.using(SEEDWELL_RECEIPTS=users)
    cli("plan", "inner", "--items", 3, "--out", "inner.plan")
    inner = f"{build}/seedwell exec --plan inner.plan --item"
    script = f"{inner} 0 {inner} 1 true; SEEDWELL_RECEIPTS=own {inner} 2 true"
    cli("exec", "--plan", "p.plan", "--item", 0, *outer, "sh", "-c", script)
    assert cli("status", "inner.plan", "--missing") == ""
    colleague = cli.using(XDG_CACHE_HOME=cli.folder / "cache")  # knows nothing of the folder "own"
    assert colleague("status", "inner.plan", "--missing") == "2\n"
    assert colleague("status", "inner.plan", "--missing", "--receipts", "own") == ""


def test_the_exit_status_is_passed_on_and_recorded(task):
    task(*exec_item(0, "sh", "-c", "exit 42"), code=42)
    assert "cannot run" in task.fails(*exec_item(1, "./absent"), code=127)
    assert "cannot run" in task.fails(*exec_item(2, "./p.plan"), code=126)
    task(*exec_item(3, "sh", "-c", "kill -KILL $$"), code=-signal.SIGKILL)
    task(
        *exec_item(4, "sh", "-c", "exit 3"),
        code=3,
        preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
    )
    assert [r["exit_status"] for r in receipts(task)] == [42, 127, 126, 137, 3]


@pytest.mark.parametrize("words", [["API_KEY=hush", "true"], ["echo --password hush"]])
def test_what_is_no_program_stays_out_of_the_receipt(task, words):
    task(*exec_item(0, *words), code=127)
    assert len(receipts(task)) == 1 and "hush" not in json.dumps(receipts(task))


def test_nothing_runs_if_no_receipt_could_be_left(task):
    words = ("exec", "--plan", "p.plan", "--item", 0, "--receipts", "p.plan", "touch", "ran")
    assert "--receipts" in task.fails(*words) and not (task.folder / "ran").exists()


ECHO_SIGNALS = """
import os, signal
watched = {signal.SIGUSR1, signal.SIGHUP, signal.SIGINT}
signal.pthread_sigmask(signal.SIG_BLOCK, watched)
print(os.getpid(), flush=True)
while True:
    print(signal.Signals(signal.sigwait(watched)).name, flush=True)
"""


def test_signals_are_passed_on(task):
    with task.start(*exec_item(0, sys.executable, "-c", ECHO_SIGNALS)) as process:
        process.stdout.readline()
        for number in signal.SIGUSR1, signal.SIGHUP, signal.SIGINT:
            process.send_signal(number)
            assert process.stdout.readline().strip() == number.name
        process.terminate()
        assert process.wait() == -signal.SIGTERM
    assert [r["exit_status"] for r in receipts(task)] == [128 + signal.SIGTERM]


# Real-time signals queue, so a second one can never merge with the first and go unseen.
COUNTED, LAST = signal.SIGRTMIN + 1, signal.SIGRTMIN + 2
COUNT_SIGNALS = f"""
import os, signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [{COUNTED}, {LAST}])
if sys.argv[1] == "apart":
    os.setsid()
print(flush=True)
while True:
    count = 0
    while signal.sigwait([{COUNTED}, {LAST}]) == {COUNTED}:
        count += 1
    print(count, flush=True)
"""


def children_of(process):
    found = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
    return [int(pid) for pid in found.split()]


@pytest.mark.parametrize("group", ["shared", "apart"])
def test_a_signal_reaches_the_command_once_however_it_is_sent(task, group):
    words = "exec", "--plan", "p.plan", sys.executable, "-c", COUNT_SIGNALS, group
    with task.using(SLURM_ARRAY_TASK_ID=0).start(*words, start_new_session=True) as process:
        try:
            process.stdout.readline()
            everyone = [process.pid, *children_of(process)]

            def received(*targets):
                for target in targets:
                    os.kill(target, COUNTED)
                process.send_signal(LAST)
                return int(process.stdout.readline())

            assert received(-process.pid) == 1
            while group == "apart" and any(os.getpgid(p) == process.pid for p in everyone[1:]):
                time.sleep(0.05)
            named = [p for p in everyone if b"seedwell" in Path(f"/proc/{p}/comm").read_bytes()]
            listed = [p for p in everyone if b"p.plan" in Path(f"/proc/{p}/cmdline").read_bytes()]
            assert named == listed == [process.pid]
            for targets in everyone, [process.pid], everyone[::-1], [-process.pid], [process.pid]:
                assert received(*targets) == 1, targets
            assert received(*everyone, process.pid, *everyone) == 3
        finally:
            process.kill()


def test_control_c_reaches_the_command_once(task):
    keyboard, terminal = pty.openpty()
    words = exec_item(0, sys.executable, "-c", ECHO_SIGNALS)
    with task.start(
        *words, start_new_session=True, preexec_fn=lambda: os.open(os.ttyname(terminal), os.O_RDWR)
    ) as process:
        process.stdout.readline()
        # Held back, a second SIGINT could not merge with the first.
        process.send_signal(signal.SIGSTOP)
        os.write(keyboard, b"\x03")
        assert process.stdout.readline() == "SIGINT\n"
        process.send_signal(signal.SIGCONT)
        time.sleep(0.1)
        process.terminate()
        assert process.stdout.read() == ""
    os.close(keyboard)
    os.close(terminal)


def test_the_command_does_not_outlive_a_killed_exec(task):
    with task.start(*exec_item(0, sys.executable, "-c", ECHO_SIGNALS)) as process:
        process.stdout.readline()
        process.kill()
        assert select.select([process.stdout], [], [], 30)[0] and process.stdout.read() == ""


def test_online_tasks_of_one_key_get_a_seed_each(cli):
    def seed(*options, **env):
        return cli.using(**env)("exec", "--key", "scan/run 1", *options, "echo", "{seed32}")

    seeds = [seed(), seed(SLURM_ARRAY_TASK_ID=0), seed(SLURM_ARRAY_TASK_ID=1), seed("--item", 2)]
    assert len(set(seeds)) == 4
    assert [seed(), seed("--item", 0), seed(RANK=1), seed(SLURM_ARRAY_TASK_ID=2)] == seeds
    both = cli.using(SLURM_ARRAY_TASK_ID=1, RANK=0, WORLD_SIZE=2)
    assert "--item" in both.fails("exec", "--key", "k", "true")

    name = cli.json("claim", "--key", "scan/run 1", "--item", 2)["plan"]
    assert name == "scan+2Frun+201:item=2" and cli.json("status", name)["done"] == 1
    rerolled = cli.json("reroll", name, "--item", 0, "--reason", "diverged")["seed32"]
    assert seed("--item", 2) == f"{rerolled}\n" != seeds[3]


ONE_NAME = [
    (("a,b",), ("a+2Cb",)),
    (("lr=1e!",), ("lr=1e+21",)),
    (("k", "--item", 3), ("k:item=3",)),
    (("a,b,c", "--item", 1), ("a+2Cb,c:item=1",)),
]


@pytest.mark.parametrize("order", [1, -1])
def test_two_keys_are_never_one_claim(cli, order):
    for first, second in (pair[::order] for pair in ONE_NAME):
        made = cli.json("claim", "--key", *first)
        assert f"key '{first[0]}'" in cli.fails("claim", "--key", *second)
        assert cli("exec", "--key", *second, "echo", "ran", code=1) == ""
        assert cli.json("claim", "--key", *first) == made
    longest = "--key", "k" * 103, "--item", 2**63 - 1
    assert "longer than" in cli.fails("claim", *longest[:1], "k" * 104, *longest[2:])
    assert cli("claim", *longest) == cli("claim", *longest)


def test_racing_keys_of_one_name_leave_one_winner(cli):
    for number in range(10):
        racers = [cli.start("claim", "--key", f"{number}{key}") for key in (",", "+2C")]
        for racer in racers:
            racer.communicate()
        assert sorted(racer.returncode for racer in racers) == [0, 1]


def test_a_claim_that_was_made_by_name_keeps_its_seed(cli, daemon):
    names = ["a+2Cb", "lr=1e+21", "k:item=3", "a+2Cb+2Cc:item=1"]
    for name, keys in zip(names, ONE_NAME, strict=True):
        seed = daemon.http.post("/v1/pools/default/claims", key=name)["seed"]
        assert [cli.json("claim", "--key", *key)["seed"] for key in keys] == [seed, seed]
    cli("pool", "create", "small", "--low", 1, "--high", 9)
    made = cli.json("claim", "--key", "x,y", "--pool", "small")
    assert "pool" in cli.fails("claim", "--key", "x,y")
    assert daemon.http.post("/v1/pools/small/claims", key=made["plan"])["seed"] == made["seed"]


def test_a_run_on_a_withdrawn_seed_is_reported(cli, task):
    stale = (cli.folder / "p.plan").read_bytes()
    task(*exec_item(2, "false"), code=1)
    cli("reroll", "p.plan", "--item", 2, "--reason", "diverged")
    assert cli.run("status", "p.plan").stderr == ""

    (cli.folder / "copy.plan").write_bytes(stale)
    old = task("exec", "--plan", "copy.plan", "--item", 2, "echo", "{seed}").strip()
    task("exec", "--plan", "copy.plan", "--item", 3, "true")
    for words in ("sync", "copy.plan.receipts"), ("status", "p"), ("status", "p.plan"):
        said = cli.run(*words).stderr
        assert "item 2 of plan 'p' ran" in said and f"withdrawn seed {old}" in said, words
        assert "diverged" in said and "count as done: 1." in said
    assert cli("status", "p", "--missing") == "0-2,4-7\n"
    cli("sync", "copy.plan")
    assert cli.seeds("copy.plan") == cli.seeds("p.plan")


def test_a_seed_from_after_a_restore_says_so(cli, task, daemon):
    show = "sh", "-c", "echo ${SEEDWELL_RESTORE-unset}"
    keys = ("--key", "k"), ("--key", "k", "--item", 1)
    cli("claim", "--key", "early", "--item", 1)
    daemon.stop()
    subprocess.run([daemon.program, "restore", "--state", daemon.state], check=True)
    cli.env.update(daemon.start().client_env)
    cli("reopen", "--all", "--reason", "disk died")
    cli("extend", "p.plan", "--items", 9)

    for options in ("--plan", "p.plan", "--item", 8), *keys, *keys:
        ran = cli.run("exec", *options, *show)
        assert ran.stdout == "1\n" and "restored" in ran.stderr, options
    for options in keys:
        ran = cli.run("claim", *options, "--json")
        assert json.loads(ran.stdout)["restore"] == 1 and "restored" in ran.stderr
    for options in ("--plan", "p.plan", "--item", 7), ("--key", "early", "--item", 1):
        ran = cli.using(SEEDWELL_RESTORE=1).run("exec", *options, *show)
        assert (ran.stdout, ran.stderr) == ("unset\n", "")


def test_an_online_task_never_runs_without_its_seed_but_outlives_the_daemon(cli, daemon):
    with cli.start("exec", "--key", "k", "--timeout", 2, "sh", "-c", "echo; read line") as process:
        process.stdout.readline()
        daemon.kill()
        assert "keeping the receipt" in process.communicate("\n")[1] and process.returncode == 0
    assert cli("exec", "--key", "l", "--timeout", "0.1", "echo", "ran", code=75) == ""
    daemon.start()
    assert cli.json("sync")["receipts"] == 1 and cli.json("status", "k")["done"] == 1

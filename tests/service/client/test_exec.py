"""`seedwell exec`: the item, the command, signals and the receipt."""

import json
import os
import pty
import select
import signal
import sys
import time

import pytest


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


def test_an_online_task_never_runs_without_its_seed_but_outlives_the_daemon(cli, daemon):
    with cli.start("exec", "--key", "k", "--timeout", 2, "sh", "-c", "echo; read line") as process:
        process.stdout.readline()
        daemon.kill()
        assert "keeping the receipt" in process.communicate("\n")[1] and process.returncode == 0
    assert cli("exec", "--key", "l", "--timeout", "0.1", "echo", "ran", code=75) == ""
    daemon.start()
    assert cli.json("sync")["receipts"] == 1 and cli.json("status", "k")["done"] == 1

"""Two tasks that infer one item, and share a receipts folder, do not both run."""

import contextlib
import ctypes
import json
import os
import signal
import socket
import subprocess

import pytest
from waiting import wait_until

HOLD = "sh", "-c", "echo started; read line"
PLAN = "exec", "--plan", "p.plan"


@pytest.fixture
def task(cli):
    cli("plan", "p", "--items", 4, "--out", "p.plan")
    return cli.offline.using(SLURM_ARRAY_TASK_ID=1)


@contextlib.contextmanager
def running(cli, *words, **options):
    with cli.start(*words, *HOLD, **options) as process:
        assert process.stdout.readline() == "started\n"
        yield process
        process.communicate("\n")


@pytest.fixture
def elsewhere():
    """Options that start a process under another host's name, whose locks are not believed."""
    if subprocess.run(["unshare", "--uts", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a UTS namespace")

    def move():
        clone_newuts = 0x04000000
        if ctypes.CDLL(None).unshare(clone_newuts):
            os._exit(99)
        socket.sethostname("elsewhere")

    return {"preexec_fn": move}


def test_a_twin_is_refused_while_the_first_runs(task):
    with running(task, *PLAN) as first:
        said = task.fails(*PLAN, "touch", "ran")
        assert f"process {first.pid}" in said and "--item" in said
        task.using(SLURM_ARRAY_TASK_ID=2)(*PLAN, "true")
        task(*PLAN, "--item", 1, "true")
    assert not (task.folder / "ran").exists()
    task(*PLAN, "true")
    assert all(path.suffix == ".json" for path in (task.folder / "p.plan.receipts").iterdir())


@pytest.mark.parametrize("options", [(), ("--no-item",)])
def test_a_claim_under_an_unknown_launcher_runs_once_at_a_time(cli, options):
    claim = "exec", "--key", "k", *options
    with running(cli, *claim):
        assert "--item" in cli.fails(*claim, "true")
        cli("exec", "--key", "other", "true")
    cli(*claim, "true")
    assert not (cli.folder / "seedwell.receipts").exists()


def test_a_claim_runs_where_nothing_can_be_written(cli):
    ran = cli.run("exec", "--key", "k", "--receipts", "absent/folder", "echo", "ran")
    assert ran.stdout == "ran\n" and "unnoticed" in ran.stderr


def test_one_of_many_wins_even_over_the_lease_of_a_killed_task(task):
    for _ in range(3):
        with contextlib.ExitStack() as stack:
            racers = [stack.enter_context(task.start(*PLAN, *HOLD)) for _ in range(8)]
            (winner,) = [racer for racer in racers if racer.stdout.readline()]
            winner.kill()
    task(*PLAN, "true")


def test_a_twin_on_another_host_is_refused(task, elsewhere):
    with running(task, *PLAN, **elsewhere):
        assert "on elsewhere" in task.fails(*PLAN, "true")
    task(*PLAN, "true")


def test_a_task_that_was_killed_on_another_host_runs_again(task, elsewhere):
    with running(task, *PLAN, **elsewhere) as first:
        first.kill()
    (lease,) = (task.folder / "p.plan.receipts" / ".leases").iterdir()
    assert task(*PLAN, "echo", "ran") == "ran\n"
    assert json.loads(lease.read_text()) == {"state": "died"}


@pytest.mark.parametrize("holder", [("--plan", "p.plan"), ("--key", "k")])
def test_two_steps_of_a_job_do_not_share_an_item_even_in_turn(cli, task, holder):
    def step(number, job=7, **more):
        place = {"SLURM_JOB_ID": job, "SLURM_STEP_ID": number, "SLURM_STEP_NUM_TASKS": 1}
        return cli.using(SLURM_ARRAY_TASK_ID=1, SLURM_PROCID=0, **place, **more)

    step(0)("exec", *holder, "false", code=1)
    step(1)("exec", *holder, "true")
    step(1)("exec", *holder, "true")
    assert "step 1 of this job" in step(2).fails("exec", *holder, "true")
    step(2)("exec", *holder, "--item", 1, "true")
    step(0, SLURM_RESTART_COUNT=1)("exec", *holder, "true")
    step(0, job=8)("exec", *holder, "true")
    assert "step 0 of this job" in step(1, job=8).fails("exec", *holder, "true")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_the_program_of_a_killed_wrapper_keeps_its_seed_and_output(task, number):
    wrapper = "sh", "-c", "sh -c 'echo started; read line'; true"
    missing = "status", "p.plan", "--offline", "--missing"
    with task.start(*PLAN, "--output", "out", *wrapper) as first:
        assert first.stdout.readline() == "started\n"
        first.send_signal(number)
        assert first.wait() == -number
        assert task(*missing) == "0,2-3\n"
        assert "same seed" in task.fails(*PLAN, "true")
        assert "using out" in task.fails(*PLAN, "--item", 1, "--output", "out", "touch", "out")
    wait_until(lambda: task(*missing) == "0-3\n")
    task(*PLAN, "--output", "out", "touch", "out")


def test_what_a_command_that_was_not_killed_leaves_running_holds_nothing(task):
    with task.start(*PLAN, "sh", "-c", "exec 9<&0; read line <&9 & exit 3") as first:
        assert first.wait() == 3
        task(*PLAN, "true")


@pytest.mark.parametrize("is_there", [False, True])
def test_an_output_is_leased_however_it_is_spelt(task, is_there):
    (task.folder / "here").symlink_to(".")
    with running(task, *PLAN, "--output", "runs/out"):
        if is_there:
            (task.folder / "runs/out").mkdir(parents=True)
        for path in "./runs/out", "runs//out/", "here/runs/out/.", task.folder / "runs/out":
            assert "is using" in task.fails(*PLAN, "--item", 2, "--output", path, "true")
        task(*PLAN, "--item", 2, "--output", "out", "touch", "out")


@pytest.mark.parametrize(
    ("first", "second"), [("runs", "runs/a/out"), ("runs/a/out", "./runs/"), ("runs/a", ".")]
)
def test_no_output_lies_inside_that_of_another_running_task(task, first, second):
    with running(task, *PLAN, "--output", first):
        assert "is using" in task.fails(*PLAN, "--item", 2, "--output", second, "true")
        task(*PLAN, "--item", 2, "--output", "runs2", "touch", "runs2")
    write = "sh", "-c", "mkdir -p runs/a; touch runs/a/out"
    task(*PLAN, "--item", 2, "--output", first, "--output", second, *write)


def test_outputs_may_share_a_folder_and_lie_in_that_of_a_killed_task(task):
    (task.folder / "runs").mkdir()
    task.run(*PLAN, "--output", "runs", "sh", "-c", "kill -9 $PPID", code=-signal.SIGKILL)
    with running(task, *PLAN, "--output", "runs/a"):
        task(*PLAN, "--item", 2, "--output", "runs/b", "touch", "runs/b")


def test_an_output_beside_the_receipts_is_leased_against_other_hosts(task, elsewhere):
    with running(task, *PLAN, "--output", "out", **elsewhere):
        assert "on elsewhere" in task.fails(*PLAN, "--item", 2, "--output", "out", "touch", "out")

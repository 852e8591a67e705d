"""The Slurm array example: with Slurm's variables set by hand, and on a real one-node Slurm."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from command_line import Cli
from postgres import free_port

# Runs each task of --array in turn, with no daemon in reach, and leaves out those in $PREEMPT.
STAND_IN = """#!/bin/bash
unset SEEDWELL_URL SEEDWELL_TOKEN
ranges=${1#--array=}
for range in ${ranges//,/ }; do
    for task in $(seq "${range%-*}" "${range#*-}"); do
        [[ " $PREEMPT " == *" $task "* ]] || SLURM_ARRAY_TASK_ID=$task "./$2" >"prod7-$task.out"
    done
done
"""


def shell(folder, env, *words):
    return subprocess.check_output(words, cwd=folder, env=env, text=True, timeout=180)


def assert_each_item_ran_on_its_seed(build, folder):
    seeds = Cli(build, folder).seeds("prod7.plan")
    for item, seed in enumerate(seeds):
        assert (folder / f"prod7-{item}.out").read_text().startswith(f"seed {seed} walked")
    assert len(set(seeds)) == len(seeds)


def test_the_array_is_resubmitted_until_it_is_done(build, env, daemon, copy_example):
    folder = copy_example("slurm")
    (folder / "sbatch").write_text(STAND_IN)
    (folder / "sbatch").chmod(0o755)
    env = {**env, **daemon.client_env, "PATH": f"{folder}:{env['PATH']}"}
    assert shell(folder, {**env, "PREEMPT": "3 4 5 20"}, "./submit.sh", "24") == "submitting 0-23\n"
    assert shell(folder, env, "./submit.sh", "24") == "submitting 3-5,20\n"
    assert shell(folder, env, "./submit.sh", "24") == "every item is done\n"
    assert_each_item_ran_on_its_seed(build, folder)


CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=ALL Default=YES
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def slurm(env):
    """A private one-node cluster. Gives the environment that reaches it."""
    if os.geteuid() != 0 or not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])):
        pytest.skip("needs root, and the packages slurm-wlm and munge")
    host = socket.gethostname().split(".")[0]
    # Slurm listens on the address of the host's name, whatever else it is told.
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("the host's name is not a loopback address")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="seedwell-slurm-")))
        ports = free_port(), free_port()
        (folder / "slurm.conf").write_text(CONFIGURATION.format(**locals()))
        (folder / "key").touch(0o600)
        (folder / "key").write_bytes(os.urandom(128))
        env = {**env, "SLURM_CONF": str(folder / "slurm.conf")}

        def serve(*words):
            process = stack.enter_context(subprocess.Popen(words, env=env))
            stack.callback(process.terminate)

        folder.chmod(0o755)
        files = {
            "socket": "munge.socket",
            "key-file": "key",
            "pid-file": "pid",
            "seed-file": "seed",
        }
        serve("munged", "-F", *(f"--{option}={folder}/{name}" for option, name in files.items()))
        wait_until((folder / "munge.socket").exists)
        serve("slurmctld", "-D")
        serve("slurmd", "-D", "-N", host)
        state = ["sinfo", "--noheader", "--format=%t"]
        wait_until(lambda: subprocess.run(state, env=env, capture_output=True).stdout == b"idle\n")
        yield env


def test_the_array_runs_on_real_slurm(build, slurm, daemon, copy_example):
    folder, env = copy_example("slurm"), {**slurm, **daemon.client_env}
    assert "submitting 0-3" in shell(folder, env, "./submit.sh", "4", "--wait")
    cli = Cli(build, folder, daemon.client_env)
    cli("extend", "prod7.plan", "--items", 6)
    cli("reroll", "prod7.plan", "--item", 1, "--reason", "diverged")
    assert "submitting 1,4-5" in shell(folder, env, "./submit.sh", "6", "--wait", "--ntasks=2")
    assert shell(folder, env, "./submit.sh", "6") == "every item is done\n"
    assert_each_item_ran_on_its_seed(build, folder)

    task = "seedwell exec --plan prod7.plan -- echo item {item}"
    script = f"{task}; srun {task}; true"
    batch = ["sbatch", "--ntasks=2", "--output=ranks-%a.out", "--wrap", script]
    shell(folder, env, *batch, "--array=3")
    shell(folder, env, *batch, "--wait", "--dependency=singleton", "--output=ranks.out")
    in_array, alone = ((folder / name).read_text() for name in ["ranks-3.out", "ranks.out"])
    assert "item 3\n" in in_array and in_array.count("--item") == 2
    assert "item 0\n" in alone and "item 1\n" in alone and alone.count("--item") == 1

"""The Slurm how-to, and `exec` under a real one-node Slurm, Open MPI and GNU parallel."""

import contextlib
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from command_line import Cli
from ports import free_port
from waiting import wait_until

# Runs each task of --array in turn, with no daemon in reach, and leaves out those in $PREEMPT.
STAND_IN = """#!/bin/bash
unset SEEDWELL_URL SEEDWELL_TOKEN
ranges=${1#--array=}
for range in ${ranges//,/ }; do
    for task in $(seq "${range%-*}" "${range#*-}"); do
        ((task < 10)) || exit 1
        [[ " $PREEMPT " == *" $((task + SEEDWELL_OFFSET)) "* ]] || SLURM_ARRAY_TASK_ID=$task "./$2"
    done
done
"""


def shell(folder, env, *words):
    return subprocess.check_output(words, cwd=folder, env=env, text=True, timeout=180)


def submit(folder, env, *words):
    return re.findall(
        r"submitting (.*) with offset (.*)", shell(folder, env, "./submit.sh", *words)
    )


def assert_each_item_ran_on_its_seed(build, folder):
    seeds = Cli(build, folder).seeds("prod7.plan")
    for item, seed in enumerate(seeds):
        assert (folder / f"prod7-{item}.out").read_text().startswith(f"seed {seed} walked")
    assert len(set(seeds)) == len(seeds)


def test_the_array_is_resubmitted_until_it_is_done(build, env, daemon, copy_example):
    folder = copy_example("slurm")
    for name, text in ("sbatch", STAND_IN), ("scontrol", "#!/bin/sh\necho MaxArraySize = 10\n"):
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    env = {**env, **daemon.client_env, "PATH": f"{folder}:{env['PATH']}"}
    first = submit(folder, {**env, "PREEMPT": "3 4 5 12 20"}, "24")
    assert first == [("0-9", "0"), ("0-9", "10"), ("0-3", "20")]
    assert submit(folder, env, "24") == [("0-2,9", "3"), ("0", "20")]
    assert shell(folder, env, "./submit.sh", "24") == "nothing is left to submit\n"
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
MaxArraySize=8
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=ALL Default=YES
"""


@pytest.fixture
def slurm(env):
    """A private one-node cluster. Gives the environment that reaches it."""
    if os.geteuid() != 0 or not all(map(shutil.which, ["munged", "slurmctld", "slurmd", "sbatch"])):
        pytest.skip("needs root, and the packages slurmctld, slurmd, slurm-client and munge")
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
        try:
            yield env
        finally:
            # A step's daemon would outlive the cluster.
            subprocess.run(["scancel", "--partition=all", "--signal=KILL"], env=env, check=False)
            queue = ["squeue", "--noheader"]
            wait_until(lambda: not subprocess.check_output(queue, env=env))


def test_the_array_runs_on_real_slurm(build, slurm, daemon, copy_example):
    folder, env = copy_example("slurm"), {**slurm, **daemon.client_env}
    assert submit(folder, env, "11", "--wait") == [("0-7", "0"), ("0-2", "8")]
    too_large = subprocess.run(["sbatch", "--array=0-10", "task.sh"], cwd=folder, env=env)
    assert too_large.returncode
    cli = Cli(build, folder, daemon.client_env)
    cli("extend", "prod7.plan", "--items", 13)
    cli("reroll", "prod7.plan", "--item", 6, "--reason", "diverged")
    assert submit(folder, env, "13", "--wait", "--ntasks=2") == [("0,5-6", "6")]
    assert shell(folder, env, "./submit.sh", "13") == "nothing is left to submit\n"
    assert_each_item_ran_on_its_seed(build, folder)

    task = "seedwell exec --plan prod7.plan -- echo item {item}"
    script = f"{task}; srun {task}; true"
    batch = ["sbatch", "--ntasks=2", "--output=ranks-%a.out", "--wrap", script]
    shell(folder, env, *batch, "--array=3")
    shell(folder, env, *batch, "--wait", "--dependency=singleton", "--output=ranks.out")
    in_array, alone = ((folder / name).read_text() for name in ["ranks-3.out", "ranks.out"])
    assert "item 3\n" in in_array and in_array.count("--item") == 2
    assert "item 0\n" in alone and "item 1\n" in alone and alone.count("--item") == 1


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


class Campaign:
    """A folder with a plan of 8 items, and a shell in it."""

    def __init__(self, build, folder, env):
        self.folder, self.env = folder, env
        self.cli = Cli(build, folder, {k: v for k, v in env.items() if k.startswith("SEEDWELL")})
        self.cli("plan", "p", "--items", 8, "--out", "p.plan")
        self.seeds = self.cli.seeds("p.plan")

    def sh(self, script):
        """Gives the seeds that it printed, in ascending order, and how many tasks were refused."""
        said = shell(self.folder, self.env, "bash", "-c", f"exec 2>&1 </dev/null\n{script}\ntrue")
        lines = said.splitlines()
        refused = [line for line in lines if line.startswith("seedwell:") and "--item" in line]
        return sorted(int(line) for line in lines if line.isdigit()), len(refused)

    def batch(self, script, options=""):
        (self.folder / "job.sh").write_text(f"#!/bin/bash\n{script}\n")
        submit = f"sbatch --quiet --output=job.out {options} job.sh"
        return self.sh(f"{submit}; {DRAIN}; cat job.out")


DRAIN = "while [[ $(squeue --noheader) ]]; do sleep 0.1; done"
BY_PLAN, BY_KEY = "seedwell exec --plan p.plan", "seedwell exec --key k"
MPIRUN = "mpirun --allow-run-as-root --oversubscribe"


@pytest.fixture
def cluster(build, slurm, daemon, tmp_path):
    return Campaign(build, tmp_path, {**slurm, **daemon.client_env})


def steps(task):
    return f"for i in 0 1 2; do srun -n1 --exact {task} -- echo {{seed}} & done; wait"


def test_parallel_steps_never_share_an_item(cluster):
    for task in BY_PLAN, BY_KEY:
        assert cluster.batch(steps(task), "--ntasks=3") == ([], 3)
        # With one processor, the steps cannot run at once.
        for room in 3, 1:
            seeds, refused = cluster.batch(steps(task), f"--array=7 --ntasks={room}")
            assert (len(seeds), refused) == (1, 2)
    numbered = steps(BY_PLAN + " --item $((3 * SLURM_ARRAY_TASK_ID + i))")
    assert cluster.batch(numbered, "--array=1 --ntasks=3") == (sorted(cluster.seeds[3:6]), 0)
    twice = f"srun {BY_PLAN} echo {{seed}}; srun {BY_PLAN} echo {{seed}}"
    assert cluster.batch(twice, "--ntasks=2") == (sorted(cluster.seeds[:2]), 2)


def test_the_manual_s_parallel_steps_get_an_item_each(root, cluster):
    page = (root / "docs/howto-slurm.md").read_text()
    (loop,) = re.findall(r"^    for i in .*?^    wait$", page, re.M | re.S)
    shutil.copy(root / "docs/examples/slurm/sim.sh", cluster.folder)
    cluster.cli("plan", "prod7", "--items", 9, "--max-seed", 900000000, "--out", "prod7.plan")
    seeds = sorted(cluster.cli.seeds("prod7.plan")[6:])
    assert cluster.batch(f"{{\n{loop}\n}} | cut -d' ' -f2", "--array=2 --ntasks=3") == (seeds, 0)


@pytest.mark.parametrize("shell_step", ["-n1", "-n2", "-n2 --mpi=pmi2"])
def test_a_job_submitted_from_a_step_is_not_its_rank(cluster, shell_step):
    (cluster.folder / "t.sh").write_text(
        f"#!/bin/sh\n{BY_PLAN} echo {{seed}}\n{BY_KEY} echo {{seed}}\n"
    )
    typed = "sbatch -Q -o a.out t.sh; sbatch -Q -o b.out t.sh; sbatch -Q -o c.out --array=5 t.sh"
    inside = f"srun {shell_step} sh -c '[ $SLURM_PROCID = 0 ] || exit 0; {typed}'"
    assert cluster.sh(f"{inside}; {DRAIN}; cat a.out b.out") == ([], 4)
    claimed = int(cluster.cli.json("claim", "--key", "k", "--item", 5)["seed"])
    assert cluster.sh("cat c.out") == (sorted([cluster.seeds[5], claimed]), 0)


def test_ranks_are_items_only_if_one_launcher_numbers_them(cluster):
    need("mpirun")
    task, first = f"{BY_PLAN} echo {{seed}}", sorted(cluster.seeds[:2])
    assert cluster.sh(f"srun -n2 --mpi=pmi2 {task}") == (first, 0)
    assert cluster.batch(f"{MPIRUN} -n 2 {task}", "--ntasks=2") == (first, 0)
    # mpirun ends the other ranks once one has failed, unless each hides that.
    assert cluster.sh(f"srun -n2 {MPIRUN} -n 2 sh -c '{task}; true'") == ([], 4)


COUNTED, LAST = signal.SIGRTMIN + 1, signal.SIGRTMIN + 2
# Real-time signals queue, so a second one can never merge with the first and go unseen.
COUNT_SIGNALS = f"""
import os, pathlib, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [{COUNTED}, {LAST}])
pathlib.Path("exec.pid").write_text(str(os.getppid()))
count = 0
while signal.sigwait([{COUNTED}, {LAST}]) == {COUNTED}:
    count += 1
    pathlib.Path("signalled").touch()
print(count)
"""


@pytest.mark.parametrize(
    ("start", "scope"), [("srun", ""), ("exec", "--full"), ("exec", "--batch")]
)
def test_a_signal_from_slurm_reaches_the_program_once(cluster, start, scope):
    (cluster.folder / "count.py").write_text(COUNT_SIGNALS)
    job = f"{start} {BY_PLAN} --item 0 {sys.executable} count.py"
    cluster.sh(f"sbatch --quiet --output=job.out --wrap '{job}'")
    pid = cluster.folder / "exec.pid"
    wait_until(lambda: pid.exists() and pid.read_text())
    cluster.sh(f"scancel {scope} --signal={COUNTED} $(squeue --noheader --format=%i)")
    wait_until((cluster.folder / "signalled").exists)
    time.sleep(0.2)  # for Slurm to reach the other processes
    os.kill(int(pid.read_text()), LAST)
    assert cluster.sh(f"{DRAIN}; cat job.out") == ([1], 0)


def test_a_requeued_task_gets_its_seed_again(cluster):
    program = "echo {seed}; [ $SLURM_RESTART_COUNT ] || { trap : TERM; touch up; sleep 600; }"
    (cluster.folder / "job.sh").write_text(f"#!/bin/sh\nsrun {BY_PLAN} sh -c '{program}'\n")
    cluster.sh("sbatch --quiet --array=2 --requeue --open-mode=append --output=job.out job.sh")
    wait_until((cluster.folder / "up").exists)
    # Slurm holds a requeued job back for two minutes, unless its start is moved. It refuses a start
    # in the very second in which it revoked the first run's credential.
    again = """job=$(squeue --noheader --format=%i); scontrol requeue $job
        until [[ $(squeue --noheader --format=%t) == PD ]]; do sleep 0.1; done
        sleep 2; scontrol update JobId=$job StartTime=now"""
    assert cluster.sh(f"{again}; {DRAIN}; cat job.out") == ([cluster.seeds[2]] * 2, 0)
    assert cluster.cli("status", "p.plan", "--missing") == "0-1,3-7\n"


def test_a_real_program_under_gnu_parallel(build, env, daemon, tmp_path):
    need("parallel", "gsl-randist")
    sweep = Campaign(build, tmp_path, {**env, **daemon.client_env})
    draw = "gsl-randist {seed32} 1 flat 0 1"
    for task in BY_PLAN, BY_KEY:
        assert sweep.sh(f"parallel {task} -- {draw} ::: 0 1 2") == ([], 3)
    sweep.sh(f"parallel {BY_PLAN} --item {{}} -- {draw} '>' {{}}.out ::: 0 1 2")
    for item, seed in enumerate(sweep.seeds[:3]):
        alone = shell(tmp_path, env, *draw.format(seed32=seed % 2**32).split())
        assert (tmp_path / f"{item}.out").read_text() == alone
    seeds, refused = sweep.sh(f"parallel {BY_KEY}-{{}} --no-item -- echo {{seed}} ::: a b c")
    assert (len(set(seeds)), refused) == (3, 0)
    typo = shell(
        tmp_path,
        sweep.env,
        "sh",
        "-c",
        f"{BY_PLAN} --item 0 gsl-randist {{SEED}} 1 flat 0 1; echo $?",
    )
    assert typo == "2\n"
    # The outer command fills in its own, and leaves parallel's braces alone.
    assert sweep.sh(f"{BY_PLAN} --item 4 parallel echo {{item}}{{}}{{#}} ::: 7") == ([471], 0)

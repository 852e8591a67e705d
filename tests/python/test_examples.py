"""The examples, under real torchrun and real Dask, on loopback."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from auditing import Report

pytestmark = pytest.mark.frameworks


def torchrun(ranks):
    where = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    return sys.executable, "-m", "torch.distributed.run", *where, f"--nproc-per-node={ranks}"


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def kill_with_ranks(launcher):
    """torchrun gives each rank a session of its own."""
    tasks = Path(f"/proc/{launcher.pid}/task").glob("*/children")
    for pid in [launcher.pid, *(int(pid) for task in tasks for pid in task.read_text().split())]:
        os.kill(pid, signal.SIGKILL)


def steps_in(output):
    found = re.findall(r"step (\d+) (samples \w+ mask \w+) loss (\S+)\n", output)
    return {int(step): (digests, float(loss)) for step, digests, loss in found}


@pytest.fixture(autouse=True)
def on_loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")


def test_a_killed_run_resumes_at_another_world_size_as_if_unbroken(root, cli, daemon, monkeypatch):
    for name, value in daemon.client_env.items():
        monkeypatch.setenv(name, value)
    example, killed = root / "docs/examples/train_sharded.py", ""
    command = [*torchrun(2), example, "broken", "--steps=100000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as launcher:
        for line in launcher.stdout:
            killed += line
            if line.startswith("step 12 "):
                kill_with_ranks(launcher)
    assert launcher.returncode == -signal.SIGKILL

    steps = f"--steps={max(steps_in(killed)) + 20}"
    resumed = output_of(*torchrun(3), example, "broken", steps)
    Path("key").write_text(cli("public-key"))
    report = cli.offline.json("verify", "broken/run.bundle", "--public-key", "key")
    unbroken = output_of(sys.executable, example, "whole", steps)

    assert len({re.search(r"weights \w+", run)[0] for run in (killed, resumed, unbroken)}) == 1
    expected = steps_in(unbroken)
    assert 10 <= min(steps_in(resumed)) <= max(steps_in(killed)) + 1
    assert max(steps_in(resumed)) == max(expected) == len({d for d, _ in expected.values()}) - 1
    for step, (digests, loss) in [*steps_in(killed).items(), *steps_in(resumed).items()]:
        assert expected[step] == (digests, pytest.approx(loss, abs=1e-4))
    assert Report(report).verdicts == ["pass"] * 4
    assert re.search(r"match: \d\d+, that differ: 0, not checked: 0", report["receipts"]["summary"])


def test_ranks_and_dtensors_get_their_parts_of_the_whole(tmp_path):
    (tmp_path / "job.py").write_text("""
import pytest, seedwell, seedwell.torch as swt, torch
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor

draw, mesh = seedwell.Draw(5), init_device_mesh("cpu", (2,))
cases = {(7, 5): Shard(0), (4, 5): Shard(1), (1, 5): Shard(0), (3, 2): Replicate()}
for shape, placement in cases.items():
    whole = swt.init.kaiming_normal_(torch.empty(shape), draw)
    spread = torch.nn.Parameter(distribute_tensor(torch.zeros(shape), mesh, [placement]))
    assert torch.equal(swt.init.kaiming_normal_(spread, draw).full_tensor(), whole)
    dropped = swt.dropout(spread, draw).full_tensor()
    dropped.sum().backward()
    assert torch.equal(dropped, draw.dropout(whole))
    assert torch.equal(spread.grad.full_tensor(), draw.dropout(torch.ones(shape)))

def layer(axis):
    return swt.Dropout(0.5, seedwell.Grant("g", 5, 0, 400, 1).cursor(), axis)

x, rank = torch.ones(3, 40), torch.distributed.get_rank()
assert torch.equal(layer(0)(x), draw.dropout(torch.ones(6, 40)).chunk(2)[rank])
assert torch.equal(layer("replicated")(x), draw.dropout(x))
with pytest.raises(seedwell.ReuseError, match="every rank"):
    layer(None)(x)
print("checked", flush=True)
torch.distributed.destroy_process_group()
""")
    assert output_of(*torchrun(2), "job.py").count("checked") == 2


def test_dask_gives_one_answer_with_a_retry_and_any_workers(root):
    example = sys.executable, root / "docs/examples/dask_pi.py"
    alone = output_of(*example, "--workers=1")
    assert output_of(*example, "--workers=3", "--fail-once=5") == f"task 5 fails half-way\n{alone}"
    assert float(alone.split()[-1]) == pytest.approx(3.1416, abs=0.005)

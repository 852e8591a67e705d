"""CUDA tensors and streams, as far as a host can take them; tests/gpu/check_python.py goes on."""

import contextlib
import os

import pytest
import seedwell

pytestmark = pytest.mark.quick

ON_THE_CURRENT_STREAM = """
import sys, threading
import numpy as np, seedwell, stepped_framework as framework
from stepped_framework import device

draw, streams = seedwell.Draw(3, 8), [device.framework_stream_new() for _ in range(2)]
x, y = (getattr(framework, sys.argv[1])(1001) for _ in range(2))
framework.Tensor.current_stream = streams[0]
used = []
with seedwell.Observer(lambda event: used.append((event.call.device, event.call.stream))):
    device.framework_pause(True)
    draw.normal(out=x, shard=(5000, 17))
    draw.dropout(x, 0.3, out=x)
    draw.uniform(out=y, stream=streams[1])
assert used == [("cuda:0", streams[i]) for i in (0, 0, 1)]
assert not x.values.any(), "the calls only queue their work"
device.framework_pause(False)
for stream in streams:
    device.framework_stream_finish(stream)
assert np.array_equal(x.values, draw.dropout(draw.normal(5000)[17:1018], 0.3))
assert np.array_equal(y.values, draw.uniform(1001))

device.framework_pause(True)
draw.normal(out=y)
threading.Timer(0.2, device.framework_pause, [False]).start()
seedwell.Program("y = const(7.0, shape=[1001])\\noutput y").run(out={"y": y}, device="cuda:0")
device.framework_stream_finish(streams[0])
assert (y.values == 7).all(), "a program waits for the work that was queued before it"
try:
    draw.dropout(np.ones(1001, "f"), out=y)
except seedwell.InvalidError as error:
    print(error)
"""


PREAMBLE = """
import multiprocessing, sys
import numpy as np, pytest, seedwell, stepped_framework as framework
from stepped_framework import device

draw, streams = seedwell.Draw(3, 8), [device.framework_stream_new() for _ in range(2)]
framework.Tensor.current_stream = streams[0]
"""

IN_A_CAPTURE = """
cursor = seedwell.Grant("g/cuda:0", 5, 0, 400, 1).cursor()
x, y = (getattr(framework, sys.argv[1])(4) for _ in range(2))
x.values[:] = 1, 2, 3, 4
device.framework_capture_begin(streams[0])
for call in (
    lambda: cursor.normal(out=y),
    lambda: draw.normal(out=y),
    lambda: cursor.dropout(x, out=y),
    lambda: cursor.normal(out=y, stream=streams[1]),
):
    pytest.raises(seedwell.UnsupportedError, call).match("every replay")
seedwell.ops.add(x, x, out=y)
device.framework_capture_replay(streams[0])
assert y.values.tolist() == [2, 4, 6, 8] and cursor.offset == 0
assert seedwell.has_cuda()
"""

ACROSS_STREAMS = """
big, x, y, z = (framework.LikeCuPy(count) for count in (200_000, 99, 99, 99))
y.current_stream = streams[1]
for _ in range(5):
    x.values[:] = y.values[:] = z.values[:] = 0
    device.framework_pause(True)
    draw.normal(out=big)  # the second stream would overtake this
    draw.uniform(out=x)
    draw.dropout(x, 0.3, out=y)
    seedwell.ops.add(x, x, out=z, stream=streams[1])
    draw.normal(out=x)
    device.framework_pause(False)
    device.framework_stream_finish(streams[0])
    assert np.array_equal(y.values, draw.dropout(draw.uniform(99), 0.3))
    assert np.array_equal(z.values, 2 * draw.uniform(99))
"""

AUDITED = """
client = seedwell.connect()
cursor, x = client.generator("audited").create().cursor(), framework.LikeTorch(4)
with seedwell.Auditor("receipts", cursor, one_in=1):
    cursor.normal(out=x)
    device.framework_stream_finish(streams[0])
    own = cursor.next()
    worker = multiprocessing.get_context("fork").Process(target=lambda: own.normal(4), daemon=True)
    worker.start()
    worker.join(60)
    assert worker.exitcode == 0

    captured = cursor.next()
    device.framework_capture_begin(streams[0])
    assert device.framework_captured_draw(
        streams[0], x.values.ctypes.data, captured.seed, captured.offset
    )
    device.framework_capture_replay(streams[0])
assert np.array_equal(x.values, captured.normal(4))
assert client.sync("receipts").receipts == 3
client.export("run.bundle", "audited")
print(seedwell.verify("run.bundle", client.public_key()))
"""


@pytest.fixture
def stepped(python, build, root):
    path = f"{build}/tests/python{os.pathsep}{root}/tests/python"
    return lambda script, *arguments, **env: python(script, *arguments, PYTHONPATH=path, **env)


@pytest.mark.parametrize("kind", ["LikeTorch", "LikeCuPy"])
def test_kernels_queue_on_the_frameworks_current_stream(stepped, kind):
    assert "different devices" in stepped(ON_THE_CURRENT_STREAM, kind)


@pytest.mark.parametrize("kind", ["LikeTorch", "LikeCuPy"])
def test_a_capture_refuses_draws_at_no_cost_and_takes_tensor_ops(stepped, kind):
    stepped(PREAMBLE + IN_A_CAPTURE, kind)


def test_a_call_keeps_its_place_on_the_stream_of_each_of_its_tensors(stepped):
    stepped(PREAMBLE + ACROSS_STREAMS)


def test_the_auditor_keeps_off_the_device_in_a_fork_and_in_a_capture(stepped, daemon):
    assert "have no receipts" in stepped(PREAMBLE + AUDITED, **daemon.client_env)


@pytest.mark.frameworks
def test_a_cuda_generator_stands_at_its_grant_and_an_overrun_is_caught(monkeypatch):
    import seedwell.torch as swt
    import torch

    class CudaGenerator:
        """What PyTorch documents of one."""

        def __init__(self, device):
            self.device = torch.device(device)

        def manual_seed(self, seed):
            self.seed, self.offset = seed, 0

        def set_offset(self, offset):
            assert offset % 4 == 0
            self.offset = offset

        def initial_seed(self):
            return self.seed

        def get_offset(self):
            return self.offset

    monkeypatch.setattr(torch, "Generator", CudaGenerator)
    grant = seedwell.Grant("g/cuda:0", 2**50, 402, 16, 1)
    for taken, outcome in (
        (12, contextlib.nullcontext()),
        (16, pytest.raises(seedwell.ExhaustedError)),
    ):
        with outcome, swt.generator(grant.again(), "cuda:0") as made:
            assert (made.seed, made.offset) == (2**50, 404)
            made.offset += taken
    with pytest.raises(seedwell.ExhaustedError), swt.generator(grant.again(), "cuda:0") as made:
        made.offset += 16
        raise KeyError("the job's own failure")

    weight = torch.ones(1, requires_grad=True)
    weight.grad, optimizer = torch.ones(1), torch.optim.SGD([weight], lr=1)
    with pytest.raises(seedwell.ExhaustedError), swt.generator(grant.again(), "cuda:0") as made:
        for taken in 12, 4:
            made.offset += taken
            optimizer.step()
    assert weight.item() == 0, "nothing is learnt from numbers past the grant"
    optimizer.step()

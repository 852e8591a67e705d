"""Holds the Python package against real PyTorch on cuda:0: streams, generators and dropout.

Usage: python3 check_python.py BUILD_DIR. It checks the package that python3 has installed.
"""

import multiprocessing
import os
import sys
import tempfile

import torch
from torch.utils.checkpoint import checkpoint

try:
    import seedwell
except ModuleNotFoundError as missing:
    if missing.name != "seedwell":
        raise
    print("skipped the Python package: python3 lacks it, so give --wheel FILE")
    sys.exit(0)
if not seedwell.has_cuda():
    sys.exit("the Python package has no CUDA: build it with CMAKE_ARGS=-DSEEDWELL_CUDA=ON")

import seedwell.torch as swt  # noqa: E402

DRAW = seedwell.Draw(2**40 + 7, 2**34 - 4)
SECOND_OF_CYCLES = 10**9

os.environ.pop("SEEDWELL_URL", None)  # the check keeps to a ledger of its own


def check_fills_equal_the_cpus() -> None:
    for dtype in torch.float16, torch.bfloat16, torch.float32, torch.float64:
        on_cpu, on_gpu = (torch.zeros(301, 70, dtype=dtype, device=d) for d in ("cpu", "cuda"))
        for tensor in on_cpu, on_gpu:
            swt.init.trunc_normal_(tensor[1:, ::2], DRAW, shard=seedwell.Shard((999, 99), (5, 6)))
        assert torch.equal(on_cpu, on_gpu.cpu())
        assert torch.equal(DRAW.dropout(on_cpu), DRAW.dropout(on_gpu).cpu())


def check_work_goes_on_the_current_stream() -> None:
    """On any other stream the fill would run during the sleep, and then be zeroed."""
    x, side = torch.empty(2**20, device="cuda"), torch.cuda.Stream()
    DRAW.uniform(out=x)
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(SECOND_OF_CYCLES)
        x.zero_()
        DRAW.uniform(out=x)
        assert not side.query(), "the call waited for the stream"
    torch.cuda.synchronize()
    assert torch.equal(x.cpu(), torch.from_numpy(DRAW.uniform(2**20)))


def check_a_named_stream_follows_the_current_one() -> None:
    x, side = torch.zeros(2**20, device="cuda"), torch.cuda.Stream()
    torch.cuda._sleep(SECOND_OF_CYCLES)
    x.fill_(1)
    y = DRAW.dropout(x, stream=side.cuda_stream)
    assert torch.equal(y.cpu(), DRAW.dropout(torch.ones(2**20)))
    assert y.untyped_storage().resizable(), "record_stream would ignore this memory"


def check_a_capture_refuses_draws() -> None:
    cursor = seedwell.Grant("g", 1, 0, 400, 1).cursor()
    x, graph, refused = torch.ones(8, device="cuda"), torch.cuda.CUDAGraph(), 0
    with torch.cuda.graph(graph):
        x.add_(1)
        for call in lambda: cursor.normal(out=x), lambda: swt.dropout(x, DRAW):
            try:
                call()
            except seedwell.UnsupportedError:
                refused += 1
    graph.replay()
    assert (refused, cursor.offset, x.tolist()) == (2, 0, [2] * 8)


def check_a_forked_worker_leaves_the_auditors_device_alone() -> None:
    cursor = seedwell.Grant("g/cuda:0", 1, 0, 400, 1).cursor()
    with tempfile.TemporaryDirectory() as folder, seedwell.Auditor(folder, cursor):
        cursor.normal(out=torch.empty(8, device="cuda"))
        worker = multiprocessing.get_context("fork").Process(daemon=True)
        worker.start()
        worker.join(30)
        assert worker.exitcode == 0


def check_dropout_under_checkpointing() -> None:
    gradients = []
    for device, wrap in ("cpu", lambda f, x, **_: f(x)), ("cuda", checkpoint):
        layer = swt.Dropout(0.5, seedwell.Grant("g", 1, 0, 400, 1).cursor())
        x = torch.ones(10_000, device=device, requires_grad=True)
        wrap(lambda x, layer=layer: layer(x) * layer(x), x, use_reentrant=False).sum().backward()
        gradients.append(x.grad.cpu())
    assert torch.equal(*gradients)


def check_a_generator_on_a_grant() -> None:
    grant = seedwell.Grant("g/cuda:0", DRAW.seed, DRAW.offset, 4, 1)
    with swt.generator(grant, "cuda:0") as made:
        theirs = torch.rand(1000, device="cuda", generator=made)
    ours = DRAW.uniform(1000, layout="torch-cuda", grid_cap=1000)
    assert torch.equal(theirs.cpu(), torch.from_numpy(ours))
    try:
        with swt.generator(grant.again(), "cuda:0") as made:
            for _ in range(2):
                torch.rand(1000, device="cuda", generator=made)
    except seedwell.ExhaustedError:
        return
    raise AssertionError("the overrun went unnoticed")


def check_the_tracker() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        draws, outside = [], torch.cuda.get_rng_state()
        for seed in 1, 1, 2:
            tracker = swt.Tracker(seedwell.local(folder), "gpu-check")
            tracker.add("model-parallel-rng", seed)
            for _ in range(2):
                with tracker.fork():
                    draws.append(tuple(torch.rand(4, device="cuda").tolist()))
    assert draws[:2] == draws[2:4] and len(set(draws)) == 4
    assert torch.equal(torch.cuda.get_rng_state(), outside)


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
        print(f"ok {name}")

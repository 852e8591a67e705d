"""Times large calls beside PyTorch's. The target is never to be behind; a miss is no failure.

Usage: python3 check_speed_torch.py BUILD_DIR [DEVICE [LOG2_OF_SIZE]]
"""

import statistics
import sys
import time
from pathlib import Path

import torch
from torch.distributions import Beta

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "layouts"))
from layout_calls import Kernels  # noqa: E402

DEVICE = sys.argv[2] if len(sys.argv) > 2 else "cuda"
COUNT = 1 << (int(sys.argv[3]) if len(sys.argv) > 3 else 28)
INPUT, MASK = object(), object()


def each(value, like):
    """PyTorch's samplers take these parameters only as tensors."""
    return torch.full((), value, dtype=torch.float32, device=like.device).expand(COUNT)


# The op, the output's dtype, our arguments, and PyTorch's way.
CASES = [
    ("uniform", torch.float32, (), lambda out: out.uniform_()),
    ("uniform", torch.bfloat16, (), lambda out: out.uniform_()),
    ("normal", torch.float32, (), lambda out: out.normal_()),
    ("normal", torch.float64, (), lambda out: out.normal_()),
    ("normal", torch.bfloat16, (), lambda out: out.normal_()),
    ("truncated_normal", torch.float32, (), torch.nn.init.trunc_normal_),
    ("lognormal", torch.float32, (), lambda out: out.log_normal_(0, 1)),
    ("exponential", torch.float32, (), lambda out: out.exponential_()),
    ("gumbel", torch.float32, (), lambda out: out.exponential_().log_().neg_()),
    ("gamma", torch.float32, (2.5,), lambda out: torch._standard_gamma(each(2.5, out))),
    ("cauchy", torch.float32, (), lambda out: out.cauchy_()),
    ("beta", torch.float32, (2, 3), lambda out: Beta(each(2, out), each(3, out), False).sample()),
    ("poisson", torch.int32, (4,), lambda out: torch.poisson(each(4, out))),
    ("geometric", torch.int64, (0.3,), lambda out: out.geometric_(0.3)),
    (
        "binomial",
        torch.int64,
        (100, 0.3),
        lambda out: torch.binomial(each(100, out), each(0.3, out)),
    ),
    ("randint", torch.int64, (0, 1000), lambda out: out.random_(0, 1000)),
    ("bernoulli", torch.bool, (0.3,), lambda out: out.bernoulli_(0.3)),
    ("randperm", torch.int64, (), lambda out: torch.randperm(COUNT, out=out)),
    ("dropout", torch.float32, (INPUT, 0.1), lambda _, x, p: torch.dropout(x, p, True)),
    ("dropout", torch.bfloat16, (INPUT, 0.1), lambda _, x, p: torch.dropout(x, p, True)),
    ("logical_not", torch.bool, (MASK,), lambda out, x: torch.logical_not(x, out=out)),
    ("mul", torch.float32, (INPUT, MASK), lambda out, x, y: torch.mul(x, y, out=out)),
    ("add", torch.bfloat16, (INPUT, INPUT), lambda out, x, y: torch.add(x, y, out=out)),
]
LAYOUT_CASES = [
    ("uniform", torch.float32, (), lambda out: out.uniform_()),
    ("normal", torch.float32, (), lambda out: out.normal_()),
]

kernels = Kernels(Path(sys.argv[1]))


def seconds(call, repeats=8):
    """Both sides queue on the default stream. The first round, which warms up, is left out."""
    rounds = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        if DEVICE == "cuda":
            torch.cuda.synchronize()
        rounds.append((time.perf_counter() - start) / repeats)
    return statistics.median(rounds[1:])


def view(value):
    if not torch.is_tensor(value):
        return value
    dtype = str(value.dtype).removeprefix("torch.")
    return kernels.vector(value.data_ptr(), dtype, COUNT, value.is_cuda)


def report(op, dtype, args, theirs, layout="native", **draw):
    def made(arg):
        if arg is not INPUT and arg is not MASK:
            return arg
        values = torch.rand(COUNT, device=DEVICE)
        return values < 0.5 if arg is MASK else values.to(dtype)

    out, args = torch.empty(COUNT, dtype=dtype, device=DEVICE), [made(arg) for arg in args]
    views = [view(value) for value in (out, *args)]
    inputs = args if args and torch.is_tensor(args[0]) else []
    ours = seconds(lambda: kernels.fill(views[0], layout, op, *views[1:], seed=1, **draw))
    row = f"{op:16} {dtype!s:15} {layout:10} {ours * 1e3:8.3f}"
    try:
        ratio = seconds(lambda: theirs(out, *inputs)) / ours
    except torch.cuda.OutOfMemoryError:
        print(f"skipped the race in {op}: PyTorch ran out of memory")
    else:
        print(f"{row} {ratio:7.2f}x{'  MISSED: PyTorch' if ratio < 1 else ''}")


def grid_cap():
    if DEVICE != "cuda":
        return kernels.grid_cap("h100")
    card = torch.cuda.get_device_properties(0)
    return card.multi_processor_count * (card.max_threads_per_multi_processor // 256)


print(f"{COUNT} elements on {DEVICE}, beside PyTorch {torch.__version__}. Target: never behind.")
print(f"{'op':16} {'dtype':15} {'layout':10} {'ms':>8} {'ratio':>8}")
for case in CASES:
    report(*case)
for case in LAYOUT_CASES:
    report(*case, layout="torch-cuda", grid_cap=grid_cap())

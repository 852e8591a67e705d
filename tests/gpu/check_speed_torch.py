"""Times large calls beside PyTorch's. A missed target is marked, and is no failure.

Usage: python3 check_speed_torch.py BUILD_DIR [DEVICE [LOG2_OF_SIZE]]
"""

import statistics
import sys
import time
from pathlib import Path

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "layouts"))
from layout_calls import Kernels  # noqa: E402

DEVICE = sys.argv[2] if len(sys.argv) > 2 else "cuda"
COUNT = 1 << (int(sys.argv[3]) if len(sys.argv) > 3 else 28)
INPUT, MASK = object(), object()

# The op, the output's dtype, our arguments, PyTorch's way, and the ratio wanted.
CASES = [
    ("uniform", torch.float32, (), lambda out: out.uniform_(), 1),
    ("uniform", torch.bfloat16, (), lambda out: out.uniform_(), 1),
    ("normal", torch.float32, (), lambda out: out.normal_(), 1),
    ("normal", torch.float64, (), lambda out: out.normal_(), 1),
    ("normal", torch.bfloat16, (), lambda out: out.normal_(), 2),
    ("lognormal", torch.float32, (), lambda out: out.log_normal_(0, 1), 1),
    ("exponential", torch.float32, (), lambda out: out.exponential_(), 1),
    ("randint", torch.int64, (0, 1000), lambda out: out.random_(0, 1000), 1),
    ("bernoulli", torch.bool, (0.3,), lambda out: out.bernoulli_(0.3), 2),
    ("randperm", torch.int32, (), lambda out: torch.randperm(COUNT, out=out), 2),
    ("dropout", torch.float32, (INPUT, 0.1), lambda _, x, p: torch.dropout(x, p, True), 1),
    ("dropout", torch.bfloat16, (INPUT, 0.1), lambda _, x, p: torch.dropout(x, p, True), 1),
    ("logical_not", torch.bool, (MASK,), lambda out, x: torch.logical_not(x, out=out), 1),
    ("mul", torch.float32, (INPUT, MASK), lambda out, x, y: torch.mul(x, y, out=out), 1),
    ("add", torch.bfloat16, (INPUT, INPUT), lambda out, x, y: torch.add(x, y, out=out), 1),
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


def report(op, dtype, args, theirs, target):
    def made(arg):
        if arg is not INPUT and arg is not MASK:
            return arg
        values = torch.rand(COUNT, device=DEVICE)
        return values < 0.5 if arg is MASK else values.to(dtype)

    out, args = torch.empty(COUNT, dtype=dtype, device=DEVICE), [made(arg) for arg in args]
    views = [view(value) for value in (out, *args)]
    inputs = args if args and torch.is_tensor(args[0]) else []
    ours = seconds(lambda: kernels.fill(views[0], "native", op, *views[1:], seed=1))
    ratio = seconds(lambda: theirs(out, *inputs)) / ours
    verdict = "  MISSED" if ratio < target else ""
    print(f"{op:12} {dtype!s:15} {ours * 1e3:8.3f} {ratio:7.2f}x {target:6}x{verdict}")


print(f"{COUNT} elements on {DEVICE}, beside PyTorch {torch.__version__}")
print(f"{'op':12} {'dtype':15} {'ms':>8} {'ratio':>8} {'target':>7}")
for case in CASES:
    report(*case)

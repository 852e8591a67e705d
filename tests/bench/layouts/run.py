"""Times the framework layouts on a CPU: paddle-cpu beside Paddle, which draws the same values, and
torch-cuda beside PyTorch's CPU generator, which draws others. Times are for one element."""

import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import paddle
import report
import torch

sys.path.insert(0, str(report.BUILD.parent / "tests" / "layouts"))
from layout_calls import Kernels  # noqa: E402

Case = tuple[str, str, list[Any], Callable[[], Any]]  # op, dtype, our arguments, the peer's call
H100_GRID_CAP = 1056


def paddle_cases(kernels: Kernels, count: int) -> Iterator[Case]:
    for dtype in ("float16", "float32", "float64"):
        yield "uniform", dtype, [0.0, 1.0], partial(paddle.uniform, [count], dtype, 0.0, 1.0)
        yield "normal", dtype, [0.0, 1.0], partial(paddle.standard_normal, [count], dtype)
    p = np.random.default_rng(0).random(count, np.float32)
    x = paddle.to_tensor(p)
    yield "bernoulli", "bool", [kernels.view(p)], partial(paddle.bernoulli, x)
    yield (
        "dropout",
        "float32",
        [kernels.view(p), 0.1],
        partial(paddle.nn.functional.dropout, x, 0.1),
    )
    yield "exponential", "float32", [1.0], x.exponential_
    yield "randint", "int64", [0, 1000], partial(paddle.randint, 0, 1000, [count])
    yield "randperm", "int64", [], partial(paddle.randperm, count)


def torch_cases(kernels: Kernels, count: int) -> Iterator[Case]:
    for dtype in ("float16", "float32", "float64"):
        out = torch.empty(count, dtype=getattr(torch, dtype))
        yield "uniform", dtype, [0.0, 1.0], out.uniform_
        yield "normal", dtype, [0.0, 1.0], out.normal_
    yield (
        "randint",
        "int64",
        [0, 1000],
        partial(torch.empty(count, dtype=torch.int64).random_, 1000),
    )
    yield "bernoulli", "bool", [0.3], partial(torch.empty(count, dtype=torch.bool).bernoulli_, 0.3)


def best_seconds(call: Callable[[], Any], repeats: int) -> float:
    return min(timeit.repeat(call, number=1, repeat=repeats))


def main() -> None:
    quick = report.arguments(__doc__).parse_args().quick
    torch.set_num_threads(1)
    kernels = Kernels(report.BUILD)
    suites = [
        ("paddle-cpu", "Paddle", paddle_cases, {"engine": kernels.engine(1)}, 1.0),
        ("torch-cuda", "PyTorch CPU", torch_cases, {"grid_cap": H100_GRID_CAP}, None),
    ]
    rows = []
    for power, repeats in [(16, 20)] if quick else [(16, 40), (24, 3)]:
        count = 2**power
        for layout, peer, cases, draw, target in suites:
            for op, dtype, args, theirs in cases(kernels, count):
                out = kernels.view(np.empty(count, dtype))
                ours = best_seconds(partial(kernels.fill, out, layout, op, *args, **draw), repeats)
                each = ours / count, best_seconds(theirs, repeats) / count
                rows.append(report.versus(f"{layout} {op} {dtype} 2^{power}", peer, *each, target))
    report.publish("layouts", rows)


if __name__ == "__main__":
    main()

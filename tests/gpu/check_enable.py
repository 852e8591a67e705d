"""Holds seedwell.torch.enable on cuda:0 against the CPU, and against PyTorch's fused kernels.

Usage: python3 check_enable.py BUILD_DIR [DEVICE]. It checks the package that python3 has installed.
With the device `cpu` it makes only the checks that need no GPU.
"""

import sys
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint

try:
    import seedwell
    import seedwell.torch as swt
except ModuleNotFoundError as missing:
    if missing.name != "seedwell":
        raise
    print("skipped seedwell.torch.enable: python3 lacks the package, so give --wheel FILE")
    sys.exit(0)

DEVICE = sys.argv[2] if len(sys.argv) > 2 else "cuda"


def in_a_step(work: Callable[[], Any], rows: range = range(2), strict: bool = True) -> Any:
    with swt.enable(seedwell.Grant("g", 2**40 + 7, 0, 2**40, 1).cursor(), strict=strict) as run:
        run.step(3, rows)
        return work(), run.uncovered


def draws(device: str) -> list[torch.Tensor]:
    x = torch.ones(2, 30, 700, device=device)
    drawn = [
        torch.randn_like(x),
        torch.empty_like(x, dtype=torch.bfloat16).mT.uniform_(),
        torch.nn.init.trunc_normal_(x.clone()),
        torch.randint(99, (2, 50), device=device),
        torch.randperm(1000, device=device),
        torch.bernoulli(x / 4),
        torch.poisson(x),
        torch.multinomial(x[:, 0], 9, True),
        F.dropout(x, 0.3),
        F.dropout(x.half()[:, :2], 0.3),
    ]
    return [each.cpu() for each in drawn]


def check_draws_equal_the_cpus() -> None:
    on_device, on_cpu = in_a_step(lambda: draws(DEVICE)), in_a_step(lambda: draws("cpu"))
    assert all(map(torch.equal, on_device[0], on_cpu[0]))


def block(x: torch.Tensor) -> torch.Tensor:
    return F.dropout(x * torch.rand_like(x)).square()


def gradient(function: Callable[[torch.Tensor], torch.Tensor], device: str) -> torch.Tensor:
    x = torch.ones(2, 999, device=device, requires_grad=True)
    function(x).sum().backward()
    assert x.grad is not None
    return x.grad.cpu()


def check_recomputed_blocks_draw_again_alike() -> None:
    def plain(x: torch.Tensor) -> Any:
        return checkpoint(block, x, use_reentrant=False)

    expected = in_a_step(lambda: gradient(block, "cpu"))[0]
    for function in (
        plain,
        lambda x: checkpoint(block, x, use_reentrant=True),
        torch.compile(plain, fullgraph=True, backend="aot_eager"),
    ):
        torch.testing.assert_close(in_a_step(lambda f=function: gradient(f, DEVICE))[0], expected)


def attention(device: str, dtype: torch.dtype) -> torch.Tensor:
    x = torch.linspace(-1, 1, 2**14).view(2, 2, 64, 64).to(device, dtype)
    return F.scaled_dot_product_attention(x, x, x, dropout_p=0.5).cpu()


def check_strict_attention_equals_the_cpus() -> None:
    values, uncovered = in_a_step(lambda: attention(DEVICE, torch.float32))
    expected = in_a_step(lambda: attention("cpu", torch.float32))[0]
    torch.testing.assert_close(values, expected, rtol=1e-3, atol=1e-3)
    assert not uncovered


def check_gpu_fused_attention_is_seeded_and_counted() -> None:
    results = []
    with sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION):
        for seed, rows in enumerate([range(2), range(2), range(2, 4)]):
            torch.manual_seed(seed)
            results.append(in_a_step(lambda: attention(DEVICE, torch.float16), rows, False))
    (first, uncovered), (again, _), (other, _) = results
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert sum(uncovered.values()) == 1


def check_gpu_graphs_are_refused() -> None:
    def capture() -> None:
        x = torch.ones(2, 9, device=DEVICE)
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            F.dropout(x + 1)

    try:
        in_a_step(capture)
    except seedwell.UnsupportedError:
        return
    raise AssertionError("a graph would replay one mask")


for name, check in list(globals().items()):
    if name.startswith("check_gpu_") and DEVICE == "cpu":
        print(f"skipped {name}")
    elif name.startswith("check_"):
        check()
        print(f"ok {name}")

"""Calls that nothing was tuned for: thin shards, transposes, and parameters at their worst."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import compiled
import report
import torch
from cases import PYTORCH
from interpreted import torch_truncated
from race import Contender, play_round

ROUNDS = 3


@dataclass(frozen=True)
class Awkward:
    name: str
    op: str
    args: tuple[float | torch.Tensor, ...]  # the output comes first
    peer: Callable[..., object]  # PyTorch's way, given the same arguments
    whole_columns: int = 0  # PyTorch has no shards: for scale, it fills a tensor of that size


def poisson(out: torch.Tensor, rate: float) -> None:
    torch.poisson(torch.tensor(rate, dtype=torch.float64).expand(len(out)))


def multinomial(out: torch.Tensor, weights: torch.Tensor) -> None:
    torch.multinomial(weights, out.shape[-1], True, out=out)


def dropout(_: torch.Tensor, x: torch.Tensor, p: float) -> None:
    torch.dropout(x, p, True)


def cases() -> Iterator[Awkward]:
    def longs(*shape: int) -> torch.Tensor:
        return torch.zeros(shape, dtype=torch.int64)

    def images() -> torch.Tensor:
        return torch.rand(8, 64, 56, 56).to(memory_format=torch.channels_last)

    normal, copy = torch.Tensor.normal_, torch.Tensor.copy_
    for columns in (1, 17, 300):
        out = torch.zeros(2**16 // columns, columns)
        yield Awkward(f"normal, shard {columns} wide", "normal", (out,), normal, 4097)
    square = torch.rand(2048, 2048)
    yield Awkward("normal, transposed 2048 x 2048", "normal", (square.T,), normal)
    yield Awkward("cast, transposed 2048 x 2048", "cast", (square.clone(), square.T), copy)
    yield Awkward("dropout, channels last", "dropout", (images(), images(), 0.1), dropout)
    flat, mask = torch.zeros(2**16), torch.zeros(2**16, dtype=torch.bool)
    yield Awkward("cast f32 to i8", "cast", (mask.view(torch.int8), torch.rand(2**16) * 99), copy)
    chances = torch.rand(2**16, dtype=torch.float64)
    yield Awkward("bernoulli, f64 tensor p", "bernoulli", (mask, chances), torch.Tensor.bernoulli_)
    worst = (flat, 0.0, 1.0, -0.37, 1.59)
    yield Awkward("truncated_normal in [-0.37, 1.59]", "truncated_normal", worst, torch_truncated)
    for rate in (39.9, 1e9):
        yield Awkward(f"poisson rate={rate:g}", "poisson", (longs(2**16), rate), poisson)
    for rows, classes, samples in ((1, 50257, 1), (16384, 10, 1), (1, 10**6, 10**5)):
        name = f"categorical, {rows} x {samples} of {classes}"
        args = (longs(rows, samples), torch.rand(rows, classes))
        yield Awkward(name, "categorical", args, multinomial)
    yield Awkward(
        "randperm of 65537", "randperm", (longs(65537),), lambda out: torch.randperm(65537, out=out)
    )


def measure(case: Awkward) -> dict[str, Any]:
    """The times are for one element."""

    def theirs(repeats: int) -> None:
        for _ in range(repeats):
            case.peer(*case.args)

    torch.set_num_threads(1)
    ours = compiled.call(case.op, case.args, whole_columns=case.whole_columns)
    us = Contender("Seedwell", "", 1, lambda _: ours)
    peer = Contender(PYTORCH, "", 1, lambda _: theirs)
    for _ in range(ROUNDS):
        play_round([us, peer], None)
    count = case.args[0].numel()
    target = None if case.whole_columns else 1.0
    return report.versus(case.name, peer.name, us.seconds / count, peer.seconds / count, target)

"""Dropout that stores no mask: the backward pass draws it again."""

import threading
from typing import Any, Literal

import torch
from torch.autograd.forward_ad import unpack_dual

from .._native import Draw, Source
from .._pytorch import is_in_backward
from ..cursor import Cursor
from ..errors import InvalidError, ReuseError, UnsupportedError
from ..kernels import Shard
from .shards import is_distributed, local_part, place_in

_CALLS_REMEMBERED = 1024  # far more than any pipeline has between a forward and its backward

_numbering = threading.Lock()  # nn.DataParallel's replicas share a layer's count

_How = tuple[Draw, float, Shard | None]


def _run(x: torch.Tensor, op: Any, how: _How) -> Any:
    draw, p, shard = how
    out = None if x.is_contiguous() else torch.empty_like(x)  # channels_last stays so
    return op(draw, x, p, out=out, shard=shard, threads=torch.get_num_threads())


class _Drop(torch.autograd.Function):
    """Dropout is linear, so its gradient is the same map, to any order."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, op: Any, how: _How) -> Any:
        ctx.how = how
        return _run(x.detach(), op, how)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> Any:
        return _apply(grad, Source.dropout_backward, ctx.how), None, None

    @staticmethod
    def jvp(ctx: Any, tangent: torch.Tensor, *_: None) -> Any:
        return _apply(tangent, Source.dropout, ctx.how)


def _apply(x: torch.Tensor, op: Any, how: _How) -> Any:
    if x.requires_grad or unpack_dual(x).tangent is not None:
        return _Drop.apply(x, op, how)
    return _run(x, op, how)


def _check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise InvalidError(f"the dropout probability must be from 0 to 1, not {p}")


def dropout(
    x: torch.Tensor, draw: Draw, p: float = 0.5, *, shard: Shard | None = None
) -> torch.Tensor:
    """Zeroes each element with probability `p` and scales the rest, with autograd.

    The mask depends on `draw` and on each element's global index, so recomputing gives it again.
    """
    if not isinstance(draw, Draw):
        raise TypeError("dropout takes a Draw, such as cursor.at(step), so that it can be repeated")
    _check_probability(p)
    if x.is_cuda and torch.cuda.is_current_stream_capturing():
        raise UnsupportedError("a captured CUDA graph would apply the same mask at every replay")
    local, shard = local_part(x, shard)
    y: torch.Tensor = _apply(local, Source.dropout, (draw, p, shard))
    if not is_distributed(x):
        return y
    whole: Any = x
    parts = whole.device_mesh, whole.placements
    return whole.from_local(y, *parts, shape=x.shape, stride=x.stride())


class _Calls:
    """Numbers a layer's calls, and gives a recomputed one the number that it had.

    Activation checkpointing repeats a call during the backward pass, with PyTorch's CPU generator
    set back. So a value from that generator marks which call it is.
    """

    def __init__(self) -> None:
        self.count = 0
        self._numbers: dict[int, int | None] = {}  # of recent calls; None if two share a mark
        self._recomputed: set[int] = set()
        with torch.inference_mode(False):
            self._mark = torch.zeros((), dtype=torch.int64, device="cpu")

    def number(self) -> int:
        with _numbering:
            mark = self._mark.random_().item()
            return self._recall(mark) if is_in_backward() else self._assign(mark)

    def _assign(self, mark: int) -> int:
        is_ambiguous = mark in self._numbers and mark not in self._recomputed
        self._forget(mark)
        self._numbers[mark] = None if is_ambiguous else self.count
        if len(self._numbers) > _CALLS_REMEMBERED:
            self._forget(next(iter(self._numbers)))
        self.count += 1
        return self.count - 1

    def _recall(self, mark: int) -> int:
        number = self._numbers.get(mark)
        if number is None:
            raise ReuseError(
                "cannot tell which call is being recomputed: keep preserve_rng_state on and do not "
                "reseed PyTorch between calls, or give each call its step"
            )
        self._recomputed.add(mark)
        return number

    def _forget(self, mark: int) -> None:
        self._numbers.pop(mark, None)
        self._recomputed.discard(mark)


class Dropout(torch.nn.Module):
    """nn.Dropout on a cursor of its own: call number `step` in training uses `cursor.at(step)`.

    With several ranks, say how they divide the activations: in equal parts along `axis`, over the
    ranks of `group`; or with axis="replicated", not at all; or by giving each call its `shard`.

    `step` is part of the state dict. Where ranks or runs make different numbers of calls, as when
    the number of micro-batches changes, give each call its `step` too.
    """

    def __init__(
        self,
        p: float,
        cursor: Cursor,
        axis: int | Literal["replicated"] | None = None,
        group: Any = None,
    ) -> None:
        super().__init__()
        _check_probability(p)
        self.p, self.cursor, self._calls = p, cursor._for_only("Dropout").address(), _Calls()
        self.axis, self._place = axis, None if group is None else place_in(group)

    def forward(
        self, x: torch.Tensor, shard: Shard | None = None, step: int | None = None
    ) -> torch.Tensor:
        if not self.training or self.p == 0:
            return x
        # As a decorator, `disable` would import the compiler for everyone, which takes a second.
        drop = torch.compiler.disable(self._drop) if torch.compiler.is_compiling() else self._drop
        y: torch.Tensor = drop(x, shard, step)
        return y

    def _drop(self, x: torch.Tensor, shard: Shard | None, step: int | None) -> torch.Tensor:
        is_alone = False
        if shard is None and self.axis != "replicated" and not is_distributed(x):
            shard = self._shard_of(x)
            is_alone = shard is None
        if self.cursor._is_copy or (is_alone and self.cursor._is_inherited):
            raise ReuseError(
                "this Dropout was copied or forked, and would repeat the original's masks: build "
                "each layer on its own child, or call module.cursor.resume() if it takes the "
                "original's place"
            )
        draw = self.cursor.at(self._calls.number() if step is None else step)
        return dropout(x, draw, self.p, shard=shard)

    def _shard_of(self, x: torch.Tensor) -> Shard | None:
        rank, world_size = self._place or place_in()
        if world_size == 1:
            return None
        if not isinstance(self.axis, int):
            raise ReuseError(
                "every rank would drop alike: give Dropout the axis along which they divide its "
                'input (0 for data parallelism) or axis="replicated", or give the call its shard'
            )
        return Shard.along(self.axis, x.shape, rank, world_size)

    @property
    def step(self) -> int:
        """That of the next call."""
        return self._calls.count

    @step.setter
    def step(self, step: int) -> None:
        self._calls.count = step

    def get_extra_state(self) -> torch.Tensor:
        return torch.tensor(self.step, device="cpu")

    def set_extra_state(self, state: torch.Tensor) -> None:
        self.step = int(state)

    def extra_repr(self) -> str:
        return f"p={self.p}"

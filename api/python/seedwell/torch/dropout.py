"""Dropout that stores no mask: the backward pass draws it again."""

from typing import Any

import torch

from .._native import Draw, Source
from ..cursor import Cursor
from ..errors import InvalidError, ReuseError, UnsupportedError
from ..kernels import Shard
from .shards import is_distributed, local_part

_CALLS_REMEMBERED = 1024  # far more than any pipeline has between a forward and its backward


class _Drop(torch.autograd.Function):
    """Dropout is linear, so its gradient is the same map, to any order."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, op: Any, how: tuple[Draw, float, Shard | None]) -> Any:
        draw, p, shard = ctx.how = how
        out = torch.empty_like(x)
        return op(draw, x.detach(), p, out=out, shard=shard, threads=torch.get_num_threads())

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> Any:
        return _Drop.apply(grad, Source.dropout_backward, ctx.how), None, None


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
    y: torch.Tensor = _Drop.apply(local, Source.dropout, (draw, p, shard))
    if not is_distributed(x):
        return y
    whole: Any = x
    parts = whole.device_mesh, whole.placements
    return whole.from_local(y, *parts, shape=x.shape, stride=x.stride())


class Dropout(torch.nn.Module):
    """nn.Dropout on a cursor of its own: call number `step` in training uses `cursor.at(step)`.

    `step` is part of the state dict. Each rank gives the `shard` of the activations that it holds.
    Where ranks or runs make different numbers of calls, as when the number of micro-batches
    changes, give each call its `step` too.
    """

    def __init__(self, p: float, cursor: Cursor) -> None:
        super().__init__()
        _check_probability(p)
        if cursor.mode != "unused":
            raise ReuseError(
                f"the cursor is {cursor.mode} already, and two layers on one cursor would drop "
                "alike: give each its own child"
            )
        self.p, self.cursor, self.step = p, cursor.address(), 0
        self._steps: dict[int, int | None] = {}  # of recent calls, by their marks
        self._recomputed: set[int] = set()

    def forward(
        self, x: torch.Tensor, shard: Shard | None = None, step: int | None = None
    ) -> torch.Tensor:
        if not self.training or self.p == 0:
            return x
        if self.cursor._is_copy:
            raise ReuseError(
                "this Dropout is a copy, and would repeat the original's masks: build each layer "
                "on its own child, or call module.cursor.resume() if it takes the original's place"
            )
        draw = self.cursor.at(self._step_of_call() if step is None else step)
        return dropout(x, draw, self.p, shard=shard)

    def _step_of_call(self) -> int:
        """Activation checkpointing runs a call again in the backward pass, with PyTorch's CPU
        generator set back. So a number from that generator marks which call it is repeating."""
        mark = int(torch.empty((), dtype=torch.int64, device="cpu").random_())
        if torch._C._current_graph_task_id() != -1:
            step = self._steps.get(mark)
            if step is None:
                raise ReuseError(
                    "cannot tell which call is being recomputed: keep preserve_rng_state on and "
                    "do not reseed PyTorch between calls, or give each call its step"
                )
            self._recomputed.add(mark)
            return step

        is_ambiguous = mark in self._steps and mark not in self._recomputed
        self._forget(mark)
        self._steps[mark] = None if is_ambiguous else self.step
        if len(self._steps) > _CALLS_REMEMBERED:
            self._forget(next(iter(self._steps)))
        self.step += 1
        return self.step - 1

    def _forget(self, mark: int) -> None:
        self._steps.pop(mark, None)
        self._recomputed.discard(mark)

    def get_extra_state(self) -> torch.Tensor:
        return torch.tensor(self.step, device="cpu")

    def set_extra_state(self, state: torch.Tensor) -> None:
        self.step = int(state)

    def extra_repr(self) -> str:
        return f"p={self.p}"

"""Dropout at one draw, for any tensor. It stores no mask: the backward pass draws it again.

A plain tensor goes straight to the kernel. Whatever watches or wraps PyTorch's ops cannot see that
call, so for tracers, compilers and wrappers it is also the operator seedwell::dropout_at.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd.forward_ad import make_dual, unpack_dual
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from .._native import Draw, Source
from ..errors import InvalidError, UnsupportedError
from ..kernels import Shard
from .shards import MOST_AXES, is_distributed, local_part

Mask = tuple[Draw, Shard | None]

PLACE_LENGTH = 3 + 2 * MOST_AXES

library = torch.library.Library("seedwell", "FRAGMENT")
library.define("dropout_at(Tensor x, Tensor place, float p, bool is_gradient) -> Tensor")


def _run(x: torch.Tensor, mask: Mask, p: float, is_gradient: bool) -> torch.Tensor:
    draw, shard = mask
    if x.ndim > MOST_AXES:
        flat = _run(x.reshape(-1), mask, p, is_gradient)
        return torch.empty_like(x).copy_(flat.view(x.shape))
    op: Any = Source.dropout_backward if is_gradient else Source.dropout
    out = None if x.is_contiguous() else torch.empty_like(x)  # channels_last stays so
    y: torch.Tensor = op(draw, x, p, out=out, shard=shard, threads=torch.get_num_threads())
    return y


# ---- Plain tensors ----


class _Drop(torch.autograd.Function):
    """Dropout is linear, so its gradient is the same map, to any order."""

    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, mask: Mask, p: float, is_gradient: bool) -> Any:
        ctx.mask, ctx.p = mask, p
        return _run(x.detach(), mask, p, is_gradient)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> Any:
        return drop(grad, ctx.mask, ctx.p, is_gradient=True), None, None, None


def is_unwatched(x: torch.Tensor) -> bool:
    return (
        not torch.compiler.is_compiling()
        and type(x) in (torch.Tensor, torch.nn.Parameter)
        and not (x.is_meta or is_in_torch_dispatch_mode() or torch._C._get_tracing_state())
    )


def drop(
    x: torch.Tensor, mask: Mask | torch.Tensor, p: float, is_gradient: bool = False
) -> torch.Tensor:
    """`mask` may be a place."""
    primal, tangent = unpack_dual(x)
    if tangent is not None:
        return make_dual(drop(primal, mask, p, is_gradient), drop(tangent, mask, p, is_gradient))
    y: torch.Tensor
    if isinstance(mask, torch.Tensor):
        y = torch.ops.seedwell.dropout_at(x, mask, p, is_gradient)
    elif not is_unwatched(x):
        y = torch.ops.seedwell.dropout_at(x, place_of(mask), p, is_gradient)
    elif x.requires_grad:
        y = _Drop.apply(x, mask, p, is_gradient)
    else:
        y = _run(x, mask, p, is_gradient)
    return y


# ---- The operator ----


def axes_of(shard: Shard | None) -> list[int]:
    """The whole's shape and then the start, in one list."""
    parts = [part if isinstance(part, Sequence) else (part,) for part in shard or ((), ())]
    if len(parts[0]) != len(parts[1]) or len(parts[0]) > MOST_AXES:
        raise InvalidError(f"a shard is a shape and a start, each of at most {MOST_AXES} axes")
    return [*parts[0], *parts[1]]


def shard_of(axes: list[int]) -> Shard | None:
    return Shard(tuple(axes[: len(axes) // 2]), tuple(axes[len(axes) // 2 :])) if axes else None


def place_of(mask: Mask) -> torch.Tensor:
    """The mask's draw and shard as data, so that a graph need not hold them as constants."""
    draw, axes = mask[0], axes_of(mask[1])
    numbers = [draw.seed - 2**63, draw.offset - 2**63, len(axes), *axes]
    return torch.tensor(numbers + [0] * (PLACE_LENGTH - len(numbers)), device="cpu")


@torch.library.impl("seedwell::dropout_at", "CompositeExplicitAutograd", lib=library)
def _kernel(x: torch.Tensor, place: torch.Tensor, p: float, is_gradient: bool) -> torch.Tensor:
    seed, offset, count, *axes = place.tolist()
    mask = Draw(seed + 2**63, offset + 2**63), shard_of(axes[:count])
    return _run(x.detach(), mask, p, is_gradient)


@torch.library.register_fake("seedwell::dropout_at", lib=library)
def _fake(x: torch.Tensor, *_: object) -> torch.Tensor:
    return x.new_empty(x.shape) if x.is_contiguous() else torch.empty_like(x)


@torch.library.register_vmap("seedwell::dropout_at", lib=library)
def _vmap(*_: object) -> None:
    raise UnsupportedError("under vmap every sample would get the same mask: drop outside it")


def _keep_place(ctx: Any, inputs: Any, output: torch.Tensor) -> None:
    ctx.save_for_backward(inputs[1])
    ctx.p = inputs[2]


def _backward(ctx: Any, grad: torch.Tensor) -> Any:
    return torch.ops.seedwell.dropout_at(grad, *ctx.saved_tensors, ctx.p, True), None, None, None


torch.library.register_autograd(
    "seedwell::dropout_at", _backward, setup_context=_keep_place, lib=library
)


# ---- Tensors that hold others ----


def unwrap(x: torch.Tensor, shard: Shard | None) -> tuple[torch.Tensor, Shard | None]:
    """The dense values of x that this rank holds, and their shard."""
    if not x.is_nested:
        return local_part(x, shard)
    if x.layout != torch.jagged:
        raise UnsupportedError("a nested tensor needs layout=torch.jagged")
    return x.values(), shard


def wrap(values: torch.Tensor, like: Any) -> torch.Tensor:
    """Undoes unwrap."""
    if is_distributed(like):
        parts = like.device_mesh, like.placements
        values = like.from_local(values, *parts, shape=like.shape, stride=like.stride())
    elif like.is_nested:
        values = torch.nested.nested_tensor_from_jagged(
            values, like.offsets(), like.lengths(), jagged_dim=like._ragged_idx
        )
    return values

"""Fills any tensor that PyTorch can make, from a place of the enabled run."""

from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from .. import _native
from ..errors import UnsupportedError
from ..kernels import Shard
from .positions import Place, take
from .shards import MOST_AXES, is_distributed, local_part

LANES, _PART, _PARTS = 3, 4, 5

# The kinds of kernel in native/placed_draws.c.
IN_PLACE_KERNEL, NEW_KERNEL, DROPOUT_KERNEL = range(3)


def leader_of(tensor: Any) -> int:
    """The lowest rank that holds a part of a DTensor."""
    with _disable_current_modes():
        return int(tensor.device_mesh.mesh.min())


def part_of(place: Place, shape: tuple[int, ...], shard: Shard | None) -> Shard | None:
    """Where a local tensor lies in the one that the place holds, if they differ."""
    if place[_PARTS] > 1:
        return Shard.along(len(shape) - 1, shape, place[_PART], place[_PARTS])
    return None if shard is None or tuple(shard[0]) == tuple(shape) else shard


def undivided(place: Place) -> Place:
    return (*place[:_PART], 0, 1)


def draw(
    place: Place, op: str, out: torch.Tensor, params: tuple[Any, ...], shard: Shard | None = None
) -> None:
    """For an op that works element by element. Tensors among `params` have the shape of `out`."""
    if shard is not None or place[_PARTS] > 1:
        shard = part_of(place, out.shape, shard)
    if out.ndim <= MOST_AXES:
        _native.steps_draw(place, op, out, params, *([shard] if shard else []))
        return
    if shard is not None:
        raise UnsupportedError(f"a tensor that ranks divide has at most {MOST_AXES} axes")
    flat = out.new_empty(out.numel())
    flat_params = tuple(p.reshape(-1) if isinstance(p, torch.Tensor) else p for p in params)
    _native.steps_draw(place, op, flat, flat_params)
    out.copy_(flat.view(out.shape))


def fill(
    op: str,
    tensor: torch.Tensor,
    *params: Any,
    dtype: torch.dtype | None = None,
    place: Place | None = None,
) -> torch.Tensor:
    """The values are drawn in `dtype`, if that is given, and then converted. A complex tensor is
    filled as pairs of reals."""
    out, shard, leader, shape = tensor, None, None, tuple(tensor.shape)
    if is_distributed(tensor):
        out, shard = local_part(tensor, None)
        leader = leader_of(tensor)
        if out.is_meta:
            return tensor
        if torch._subclasses.fake_tensor.is_fake(out):
            raise UnsupportedError(f"{op} of a DTensor cannot be compiled: draw it outside")
    out = out.detach()
    if out.is_complex():
        out, shape = torch.view_as_real(out), (*shape, 2)
        shard = shard and Shard((*shard[0], 2), (*shard[1], 0))
    params = tuple(
        p.detach().to(out.device).expand(out.shape) if isinstance(p, torch.Tensor) else p
        for p in params
    )
    drawn = out if dtype in (None, out.dtype) else torch.empty_like(out, dtype=dtype)
    draw(place or take(out, shape, leader=leader), op, drawn, params, shard)
    if drawn is not out:
        out.copy_(drawn)
    return tensor

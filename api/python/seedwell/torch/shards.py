"""Where this rank's part of a tensor lies in the whole."""

import os
import sys
from collections.abc import Sequence
from typing import Any

import torch

from ..errors import InvalidError, ReuseError, UnsupportedError
from ..kernels import Shard

MOST_AXES = 8  # that a kernel takes

_HAS_OTHER_RANKS = os.environ.get("WORLD_SIZE", "") not in ("", "1")  # as a launcher sets it


def place_in(group: Any = None) -> tuple[int, int]:
    """This process's rank and the world size, which without torch.distributed are 0 and 1."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(group), torch.distributed.get_world_size(group)
    if _HAS_OTHER_RANKS:
        raise ReuseError(
            "WORLD_SIZE says that there are other ranks, and all would draw alike: call "
            "init_process_group first, or say which part is this rank's"
        )
    return 0, 1


def is_distributed(tensor: torch.Tensor) -> bool:
    # Importing the module takes a second, and there is no DTensor until someone has.
    return isinstance(tensor, getattr(sys.modules.get("torch.distributed.tensor"), "DTensor", ()))


def _chunk(runs: list[range], count: int, index: int) -> list[range]:
    """Part `index` of the indices in `runs`, as torch.chunk cuts them."""
    length = -(-sum(len(run) for run in runs) // count)
    first, part = index * length, []
    for run in runs:
        part.append(run[max(first, 0) : max(first + length, 0)])
        first -= len(run)
    return [run for run in part if len(run)]


def _held_indices(tensor: Any, coordinate: Sequence[int]) -> list[list[range]]:
    from torch.distributed.tensor import Replicate
    from torch.distributed.tensor import Shard as Along

    held = [[range(length)] for length in tensor.shape]
    for axis, placement in enumerate(tensor.placements):
        if type(placement) is Replicate:
            continue
        if type(placement) is not Along and not hasattr(placement, "split_factor"):
            raise UnsupportedError(f"a DTensor placed as {placement} is no box of its whole")
        # FSDP2 cuts each of the pieces that tensor parallelism, on a later axis, will deal out.
        pieces, runs = getattr(placement, "split_factor", 1), held[placement.dim]
        held[placement.dim] = [
            run
            for piece in range(pieces)
            for run in _chunk(
                _chunk(runs, pieces, piece), tensor.device_mesh.size(axis), coordinate[axis]
            )
        ]
    return held


def local_part(tensor: Any, shard: Shard | None) -> tuple[torch.Tensor, Shard | None]:
    """A plain tensor and its shard as they are, or those of a DTensor on this rank."""
    if not is_distributed(tensor):
        return tensor, shard
    if shard is not None:
        raise InvalidError("a DTensor knows its own shard")
    local, coordinate = tensor.to_local(), tensor.device_mesh.get_coordinate()
    if coordinate is None:  # this rank is outside the mesh, and its part is empty
        return local, Shard((tensor.numel(),), (0,))
    start, lengths = [], []
    for runs in _held_indices(tensor, coordinate):
        start.append(runs[0].start if runs else 0)
        lengths.append(sum(len(run) for run in runs))
        if runs and runs[-1].stop != start[-1] + lengths[-1]:
            raise UnsupportedError(
                f"a DTensor placed as {tensor.placements} is no box of its whole"
            )
    if list(local.shape) != lengths:
        raise UnsupportedError("the DTensor is not cut as torch.chunk cuts: give its shard")
    return local, Shard(tuple(tensor.shape), tuple(start))


def shard_among(shapes: Sequence[Sequence[int]], rank: int, axis: int) -> Shard:
    """The place of `shapes[rank]` when all are joined along `axis`, and padded on the others."""
    if len({len(shape) for shape in shapes}) > 1:
        raise InvalidError(f"the ranks' tensors, of shapes {shapes}, are no parts of one whole")
    whole, start = [max(lengths) for lengths in zip(*shapes, strict=True)], [0] * len(shapes[0])
    if not -len(whole) <= axis < len(whole):
        raise InvalidError(f"a tensor of shape {shapes[rank]} has no axis {axis}")
    whole[axis] = sum(shape[axis] for shape in shapes)
    start[axis] = sum(shape[axis] for shape in shapes[:rank])
    return Shard(tuple(whole), tuple(start))

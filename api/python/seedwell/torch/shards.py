"""Where this rank's part of a tensor lies in the whole."""

import os
import sys
from typing import Any

import torch

from ..errors import InvalidError, ReuseError, UnsupportedError
from ..kernels import Shard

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


def local_part(tensor: Any, shard: Shard | None) -> tuple[torch.Tensor, Shard | None]:
    """A plain tensor and its shard as they are, or those of a DTensor on this rank."""
    if not is_distributed(tensor):
        return tensor, shard
    from torch.distributed.tensor import Replicate
    from torch.distributed.tensor import Shard as Along

    if shard is not None:
        raise InvalidError("a DTensor knows its own shard")
    lengths, start = list(tensor.shape), [0] * tensor.ndim
    mesh = tensor.device_mesh
    for axis, placement in enumerate(tensor.placements):
        if type(placement) is Along:
            dim = placement.dim
            chunk = -(-lengths[dim] // mesh.size(axis))
            skipped = min(chunk * mesh.get_local_rank(axis), lengths[dim])
            start[dim] += skipped
            lengths[dim] = min(chunk, lengths[dim] - skipped)
        elif type(placement) is not Replicate:
            raise UnsupportedError(f"a DTensor placed as {placement} is no box of its whole")
    local = tensor.to_local()
    if list(local.shape) != lengths:
        raise UnsupportedError("the DTensor is not cut as torch.chunk cuts: give its shard")
    return local, Shard(tuple(tensor.shape), tuple(start))

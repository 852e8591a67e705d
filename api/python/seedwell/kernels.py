"""What all kernel calls share."""

import operator
import os
from collections.abc import Sequence
from typing import NamedTuple

from . import _native
from .errors import InvalidError

isa = _native.isa


def has_cuda() -> bool:
    """Whether this build holds the CUDA kernels. It says nothing of a driver or a card."""
    return _native.has_cuda()


class Shard(NamedTuple):
    """Places an output inside a larger tensor, of which only that part is computed.

    With one axis it is a slice of flat indices, for an output of any shape.
    """

    shape: Sequence[int]
    start: Sequence[int]

    @classmethod
    def along(cls, axis: int, local_shape: Sequence[int], rank: int, world_size: int) -> "Shard":
        """Part `rank` of a tensor that is cut along one axis into parts of `local_shape`."""
        shape, start = list(local_shape), [0] * len(local_shape)
        start[axis] = shape[axis] * rank
        shape[axis] *= world_size
        return cls(tuple(shape), tuple(start))


def get_threads() -> int:
    return _native.threads()


def set_threads(count: int) -> None:
    """The most threads that a call uses unless it says otherwise. This never changes a bit."""
    if operator.index(count) < 1:
        raise InvalidError(f"the number of threads must be at least 1, not {count}")
    _native.threads(count)


def _default_threads() -> int:
    """Launchers such as torchrun and Dask set OMP_NUM_THREADS so that workers share a machine."""
    cores = len(os.sched_getaffinity(0))
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(asked) or cores, cores) if asked.isdecimal() else cores


set_threads(_default_threads())

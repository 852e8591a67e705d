"""Ties the position of a run, which the C library keeps, to PyTorch's generators and ranks."""

import contextlib
import functools
import os
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
import torch.distributed as dist

from .. import _native
from .._pytorch import is_in_backward
from ..errors import UnsupportedError
from .patches import Patches

Place = tuple[int, ...]  # seed, offset, first index, lanes, part, parts
Area = tuple[int, ...]

_FORWARD, _BACKWARD, _RECOMPUTING = range(3)
NOT_RESUMED, RESUMED, CAUGHT_UP_LATE = range(3)
_PROBE_SEED = 0x5EED
_CUDA_PLACES_REMEMBERED = 2**16


class Position(NamedTuple):
    range: tuple[int, int, int]
    next_step: int
    steps: int
    is_in_step: bool
    is_evaluating: bool
    has_early_areas: bool
    has_drawn_in_area: bool
    resumption: int


def describe() -> Position:
    return Position(*_native.steps_describe())


def current_pass() -> int:
    if not is_in_backward():
        return _FORWARD
    return _RECOMPUTING if torch.is_grad_enabled() else _BACKWARD


def warn_of_shape(ndim: int, first_length: int) -> None:
    shape = f"{first_length} rows" if ndim else "no axes"
    warnings.warn(
        f"seedwell: a random tensor with {shape} does not hold the named samples along axis 0. No "
        "other draw shares its values, but they change with the number of ranks and micro-batches",
        stacklevel=2,
    )


def find_generator_memory() -> None:
    generator = torch.default_generator
    state = generator.get_state()
    try:
        _native.steps_find_memory(generator.manual_seed(_PROBE_SEED)._cdata, _PROBE_SEED)
    finally:
        generator.set_state(state)


def install(patches: Patches) -> None:
    stock = torch.random.get_rng_state

    @functools.wraps(stock)
    def get_rng_state() -> torch.Tensor:
        if current_pass() == _FORWARD:
            _native.steps_describe()  # puts back a position that manual_seed has wiped
        return stock()

    patches.replace(torch, "get_rng_state", get_rng_state)
    patches.replace(torch.random, "get_rng_state", get_rng_state)
    patches.callback(_cuda_places.clear)
    patches.callback(ranks.reset)
    if dist.is_available():
        set_group = dist.distributed_c10d._update_default_pg

        def set_default_group(group: Any) -> None:
            set_group(group)
            ranks.update()

        patches.replace(dist.distributed_c10d, "_update_default_pg", set_default_group)


class _Ranks:
    """Tells the run which rank this is. That may become known only after it was enabled."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.world_size = 1
        self.leader: int | None = None
        self.has_group: bool | None = None

    def update(self) -> None:
        has_group = dist.is_available() and dist.is_initialized()
        if has_group == self.has_group:
            return
        if has_group and self.has_group is False:
            _native.steps_fork_into(None)  # if this process was forked, it was to become a rank
        if has_group:
            rank, self.world_size = dist.get_rank(), dist.get_world_size()
        else:
            rank = int(os.environ.get("RANK") or 0)
            self.world_size = max(int(os.environ.get("WORLD_SIZE") or 1), rank + 1)
        _native.steps_set_rank(rank if self.leader is None else self.leader, self.world_size)
        self.has_group = has_group

    def follow(self, leader: int | None) -> int | None:
        """Draws as that rank does from now on. Returns the one that it followed before."""
        self.update()
        before, self.leader, self.has_group = self.leader, leader, None
        self.update()
        return before


ranks = _Ranks()


@contextlib.contextmanager
def apart(is_wanted: bool) -> Iterator[None]:
    """If wanted, each rank has numbers of its own in the block, apart from those of any step."""
    ranks.update()
    before = describe().is_evaluating
    _native.steps_evaluate(before or is_wanted)
    try:
        yield
    finally:
        _native.steps_evaluate(before)


_cuda_places: dict[tuple[int, int, int], Place] = {}


def cuda_generator(device: torch.device) -> Any:
    if torch.cuda.is_current_stream_capturing():
        raise UnsupportedError(
            "a captured CUDA graph would draw the same numbers at every replay: draw outside it"
        )
    return torch.cuda.default_generators[device.index]


def remember_on(generator: Any, index: int, place: Place) -> Place:
    """A compiled graph that recomputes a CUDA op sets back only that device's generator. So each
    draw moves that generator on, and its state names the place that the draw had."""
    seed, offset = generator.initial_seed(), generator.get_offset()
    generator.set_offset(offset + _native.DRAW_COST)
    if current_pass() == _BACKWARD:
        return _cuda_places.get((index, seed, offset), place)
    _cuda_places.pop((index, seed, offset + _native.DRAW_COST), None)
    _cuda_places[index, seed, offset] = place
    if len(_cuda_places) > _CUDA_PLACES_REMEMBERED:
        for key in list(_cuda_places)[: _CUDA_PLACES_REMEMBERED // 2]:
            del _cuda_places[key]
    return place


def take(
    like: torch.Tensor,
    shape: tuple[int, ...],
    is_dropout: bool = False,
    leader: int | None = None,
    is_quiet: bool = False,
) -> Place:
    """The next place, for a draw on the device of `like`. A `leader` is the first rank of those
    that hold the parts of a tensor of that whole shape."""
    generator = cuda_generator(like.device) if like.is_cuda else None
    if leader is None:
        if is_dropout:
            ranks.update()
        place = _native.steps_take(shape, is_dropout, False, is_quiet)
    else:
        before = ranks.follow(leader)
        try:
            place = _native.steps_take(shape, is_dropout, True, is_quiet)
        finally:
            ranks.follow(before)
    return place if generator is None else remember_on(generator, like.device.index, place)

"""A grant as a bit generator, for numpy.random.Generator and all that is built on it."""

from __future__ import annotations

import contextlib
import copy
import math
import threading
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from . import _native
from ._native import DRAW_COST, Draw
from .cursor import Cursor
from .errors import ExhaustedError, InvalidError, UnsupportedError
from .generator import Grant
from .item import Item

_STREAM_FIELDS = "seed", "offset", "position", "half"


class _Offsets(ISpawnableSeedSequence):
    """What NumPy and SciPy take for a seed sequence: the first draw, and the rest for spawning."""

    def __init__(self, seed: int, offset: int, increment: int, spawned: int = 0) -> None:
        self.seed, self.offset, self.increment, self.spawned = seed, offset, increment, spawned
        self.stream: _native.Stream | None = None  # only who may draw from it may spawn

    def __reduce__(self) -> tuple[Any, ...]:
        return _Offsets, (self.seed, self.offset, self.increment, self.spawned)

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        raise UnsupportedError("a grant seeds no other engine: claim a whole seed for that")

    def spawn(self, n_children: int) -> list[Any]:
        draws = self.increment // DRAW_COST
        # A cube root leaves many children, and each of them room for some of its own.
        share = DRAW_COST << (draws.bit_length() - 1) // 3
        room = (self.increment - DRAW_COST) // share
        if self.stream:
            self.stream.claim()
        with self.stream or contextlib.nullcontext():
            if self.spawned + n_children > room:
                raise ExhaustedError(
                    f"the generator has room for {room} children: open it on a larger increment"
                )
            numbers = range(self.spawned, self.spawned + n_children)
            self.spawned += len(numbers)
        return [_Offsets(self.seed, self.offset + DRAW_COST + i * share, share) for i in numbers]


def _offsets_of(source: object, increment: int | None) -> _Offsets:
    if isinstance(source, _Offsets):
        return copy.copy(source)
    if isinstance(source, Grant | Item):
        source = source.cursor()
        increment = increment or source.end - source.offset
    if isinstance(source, Cursor):
        draws_left = max((source.end - source.offset) // DRAW_COST, 1)
        source = source.next(increment or DRAW_COST * math.isqrt(draws_left))
    if not isinstance(source, Draw):
        raise TypeError(f"expected a Grant, Item, Cursor or Draw, not {type(source).__name__}")
    if source.increment < DRAW_COST:
        raise ExhaustedError(f"a generator takes {DRAW_COST} offsets, and the draw has fewer")
    return _Offsets(source.seed, source.offset, source.increment)


class BitGenerator(np.random.BitGenerator):
    """The 64-bit words of one native draw of `bits`, which is endless in practice.

    It takes the whole of a Grant, an Item or a Draw. From a Cursor it takes the next `increment`
    offsets, by default the square root of the draws that are left. The first 4 are its stream,
    and spawn() shares out the rest.

    Of a generator and its copies, by pickle, deepcopy or fork, only one draws: across a fork the
    first to try, and otherwise the original. The others raise ReuseError until resume(). A child of
    spawn() that has not drawn is meant for a worker, so its first pickle takes its place.
    """

    def __init__(self, seed: Grant | Item | Cursor | Draw, increment: int | None = None) -> None:
        # NumPy's spawn() calls the source `seed`.
        offsets = _offsets_of(seed, increment)
        super().__init__(offsets)  # type: ignore[arg-type]
        self._offsets = offsets
        self._stream = offsets.stream = _native.Stream(self.capsule, threading.RLock())
        self._stream.seek(offsets.seed, offsets.offset, 0, None)
        self._moves = False
        # SciPy builds its own generators on spawned offsets, and rewinds them by deepcopy.
        self._rewinds = isinstance(seed, _Offsets)

    def resume(self) -> None:
        """Declares that this copy takes the original's place."""
        self._stream.renew()
        self._moves = False

    def spawn(self, n_children: int) -> list[Any]:
        children = super().spawn(n_children)
        for child in children:
            child._moves, child._rewinds = True, False
        return children

    @property
    def lock(self) -> Any:  # type: ignore[override]
        return self._stream

    @property  # type: ignore[override]
    def state(self) -> dict[str, Any]:
        with self._stream:
            state = dict(zip(_STREAM_FIELDS, self._stream.tell(), strict=True))
            return {
                "bit_generator": "seedwell",
                "state": state | {"spawned": self._offsets.spawned},
            }

    @state.setter
    def state(self, value: dict[str, Any]) -> None:
        state, own = value["state"], self._offsets
        if (state.get("seed"), state.get("offset")) != (own.seed, own.offset):
            raise InvalidError("that is the state of a generator on another grant")
        with self._stream:
            self._stream.seek(*(state[field] for field in _STREAM_FIELDS))
            own.spawned = state["spawned"]

    def random_raw(self, size: Any = None, output: Any = True) -> Any:
        with self._stream:
            return super().random_raw(size, output)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self._offsets, self.state, self._moves and self._stream.take())

    def __deepcopy__(self, _: object) -> BitGenerator:
        twin = _rebuild(self._offsets, self.state, self._rewinds and not self._stream.is_taken())
        twin._rewinds = self._rewinds
        return twin


def _rebuild(offsets: _Offsets, state: dict[str, Any], may_draw: bool) -> BitGenerator:
    generator = BitGenerator(offsets)  # type: ignore[arg-type]
    generator.state, generator._rewinds = state, False
    if not may_draw:
        generator._stream.take()
    return generator

"""The offsets behind a NumPy generator: those of its children, and those of its calls."""

from __future__ import annotations

import contextlib
import hashlib
import struct
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISpawnableSeedSequence

from . import _native
from ._native import DRAW_COST
from .cursor import Cursor
from .errors import InvalidError, ReuseError, UnsupportedError

ENDLESS = 2**62
"""The offsets of a stream that no ledger gave."""

_PLACE_FIELDS = "seed", "first", "next", "end", "shared_seed", "shared_offset", "shared_left"


def start_from(seed: int, word: int) -> tuple[int, int]:
    """A seed, and an offset that is followed by ENDLESS more, from two random 64-bit words."""
    return seed, word >> 3 << 2


def derive(*path: object) -> tuple[int, int]:
    """The start of a stream that depends only on the path."""
    digest = hashlib.sha256(" ".join(map(str, path)).encode()).digest()
    return start_from(*struct.unpack_from("<QQ", digest))


class Offsets(ISpawnableSeedSequence):
    """What NumPy and SciPy take for a seed sequence: the first draw, and the rest for spawning."""

    def __init__(self, seed: int, offset: int, increment: int, spawned: int = 0) -> None:
        self.seed, self.offset, self.increment, self.spawned = seed, offset, increment, spawned
        self.stream: _native.Stream | None = None  # only who may draw from it may spawn
        self.calls: _native.Calls | None = None  # if it has them, children come out of theirs

    def __reduce__(self) -> tuple[Any, ...]:
        return Offsets, (self.seed, self.offset, self.increment, self.spawned)

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        raise UnsupportedError("a grant seeds no other engine: claim a whole seed for that")

    def spawn(self, n_children: int) -> list[Any]:
        if self.calls:
            self.calls.take(0)  # which refuses a forked cursor before it claims the stream
        elif self.stream:
            self.stream.claim()
        with self.stream or contextlib.nullcontext():
            children = [self._child(self.spawned + i) for i in range(n_children)]
            self.spawned += len(children)
        return children

    def take_rest(self) -> tuple[int, int]:
        """Gives up the offsets that no child has had, and returns their start and end."""
        end = self.offset + self.increment // DRAW_COST * DRAW_COST
        start = min(self.offset + DRAW_COST + self.spawned * self._share(), end)
        self.increment = DRAW_COST
        return start, end

    def _share(self) -> int:
        """A cube root leaves many children, and each of them room for some of its own."""
        return DRAW_COST << ((self.increment // DRAW_COST).bit_length() - 1) // 3

    def _child(self, number: int) -> Offsets:
        if self.calls:
            # Shares that fall as 1 / number leave the parent most of its offsets for good.
            share = _offsets_left(self.calls) // (16 * DRAW_COST * (number + 4)) * DRAW_COST
            if share:
                return Offsets(*self.calls.take(share), share)
        elif number < (self.increment - DRAW_COST) // (share := self._share()):
            return Offsets(self.seed, self.offset + DRAW_COST + number * share, share)
        return Offsets(*derive("spawn", self.seed, self.offset, number), ENDLESS)


def _offsets_left(calls: _native.Calls) -> int:
    cursor = calls.cursor
    return calls.end - calls.next + (cursor.end - cursor.offset if cursor else 0)


def open_calls(
    stream: _native.Stream, seed: int, start: int, end: int, cursor: Cursor | None = None
) -> _native.Calls:
    calls = _native.Calls(stream, cursor)
    calls.seed, calls.first, calls.next, calls.end = seed, start, start, end
    return calls


def place_of(calls: _native.Calls) -> dict[str, int]:
    return {field: getattr(calls, field) for field in _PLACE_FIELDS}


def set_place(calls: _native.Calls, place: dict[str, int]) -> None:
    seed, first, next_, end, shared_seed, shared_offset, shared_left = values = [
        place[field] for field in _PLACE_FIELDS
    ]
    if not (
        all(isinstance(value, int) and 0 <= value < 2**64 for value in values)
        and first <= next_ <= end
        and (next_ | end | shared_offset) % DRAW_COST == shared_left % 2 == 0
        and shared_left <= 1024
    ):
        raise InvalidError("that state's calls are damaged")
    for field, value in zip(_PLACE_FIELDS, values, strict=True):
        setattr(calls, field, value)


def move_calls(calls: _native.Calls, place: dict[str, int]) -> None:
    """As set_place, but never onto offsets that the cursor has given to others."""
    cursor, seed, target = calls.cursor, place["seed"], place["next"]
    if cursor and seed == calls.seed and calls.first <= target <= calls.end:
        place = place | {"first": calls.first, "end": calls.end}
    elif cursor and seed == cursor.seed and cursor.offset <= target <= cursor.end:
        if target > cursor.offset:
            cursor.next(target - cursor.offset)
        place = place | {"first": target, "end": target}
    elif cursor:
        raise ReuseError(
            "the generator's cursor has given offsets to others since that state, or is on another "
            "grant: open the generator on a child(i) that nothing else draws from"
        )
    set_place(calls, place)

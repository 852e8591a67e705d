"""A grant as a bit generator, for numpy.random.Generator and all that is built on it."""

from __future__ import annotations

import copy
import math
import operator
import threading
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from . import _native
from ._native import DRAW_COST, Draw
from ._offsets import ENDLESS, derive, move_calls, open_calls, place_of, set_place, start_from
from ._offsets import Offsets as _Offsets  # under the name that pickles have for it
from .cursor import Cursor
from .errors import ExhaustedError, InvalidError, ReuseError
from .generator import Grant
from .item import Item

_STREAM_FIELDS = "seed", "offset", "position", "half"
_CallsFields = tuple[Cursor | None, bool]


class CopyReuseError(ReuseError):
    """What a copy raises. From inside compiled code it can be raised only with no argument."""

    def __str__(self) -> str:
        return (
            "this generator was copied, pickled or forked, and another copy has its numbers: give "
            "each task one from spawn() or cursor.child(i).numpy(), or call "
            "bit_generator.resume() if it takes the original's place"
        )


def _offsets_of(source: Grant | Item | Cursor | Draw | _Offsets, increment: int | None) -> _Offsets:
    if isinstance(source, _Offsets):
        return copy.copy(source)
    if isinstance(source, Grant | Item):
        source = source.cursor()
        increment = increment or source.end - source.offset
    if isinstance(source, Cursor):
        draws_left = max((source.end - source.offset) // DRAW_COST, 1)
        source = source.next(increment or DRAW_COST * math.isqrt(draws_left))
    if source.increment < DRAW_COST:
        raise ExhaustedError(f"a generator takes {DRAW_COST} offsets, and the draw has fewer")
    return _Offsets(source.seed, source.offset, source.increment)


def _sequence_of(seed: Any) -> ISeedSequence:
    try:
        return seed if isinstance(seed, ISeedSequence) else np.random.SeedSequence(seed)
    except TypeError as error:
        raise TypeError(
            f"this {type(seed).__name__} is no source of numbers: pass one cursor, grant or item, "
            'such as client.cursor(key="run-7") or plan[3], or a plain seed of integers'
        ) from error


def _skip_children(sequence: Any, count: int) -> None:
    """So that a resumed run does not spawn again the children that the saved one had."""
    if count > sequence.n_children_spawned:
        np.random.SeedSequence.__init__(sequence, **sequence.state | {"n_children_spawned": count})


class BitGenerator(np.random.BitGenerator):
    """The 64-bit words of one native draw of `bits`, which is endless in practice.

    It takes the whole of a Grant, an Item or a Draw. From a Cursor it takes the next `increment`
    offsets, by default the square root of the draws that are left. The first 4 are its stream,
    and spawn() shares out the rest.

    Of a generator and its copies, by pickle, deepcopy or fork, only one draws: across a fork the
    first to try, and otherwise the original. The others raise ReuseError until resume(). One that
    comes from spawn() or from a new child(i) is meant for a worker, so until it has drawn, its
    first pickle takes its place.

    It also takes any seed that NumPy's bit generators take. Then its copies repeat it.
    """

    def __init__(self, seed: Any = None, increment: int | None = None) -> None:
        # NumPy's spawn() calls the source `seed`.
        self._moves = isinstance(seed, Cursor) and seed._is_new_child
        # SciPy builds its own generators on spawned offsets, and rewinds them by deepcopy.
        self._rewinds = isinstance(seed, _Offsets)
        self._offsets: _Offsets | None = None
        self._calls: _native.Calls | None = None
        if isinstance(seed, Grant | Item | Cursor | Draw | _Offsets):
            offsets = self._offsets = _offsets_of(seed, increment)
            super().__init__(offsets)  # type: ignore[arg-type]
            self._stream = _native.Stream(self.capsule, threading.RLock(), CopyReuseError)
            offsets.stream = self._stream
            self._stream.seek(offsets.seed, offsets.offset, 0, None)
        else:
            sequence = _sequence_of(seed)
            super().__init__(sequence)  # type: ignore[arg-type]
            self._stream = _native.Stream(self.capsule, threading.RLock(), None)
            key, offset = start_from(*sequence.generate_state(2, np.uint64).tolist())
            self._stream.seek(key, offset, 0, None)
            self._calls = open_calls(self._stream, key, offset + DRAW_COST, offset + ENDLESS)

    def _open_calls(self, cursor: Cursor | None = None, goes_on: bool = True) -> _native.Calls:
        """The numbers of a seedwell.random.Generator: the rest of the offsets, and then `cursor`.

        With `goes_on`, a derived stream follows them.
        """
        with self._stream:
            if not self._calls and (own := self._offsets):
                calls = open_calls(self._stream, own.seed, *own.take_rest(), cursor)
                calls.spare_seed, calls.spare_offset = derive("calls", own.seed, own.offset)
                calls.has_spare = goes_on
                self._calls = own.calls = calls
            assert self._calls
            return self._calls

    @property
    def _cursor(self) -> Cursor | None:
        return self._calls.cursor if self._calls else None

    def resume(self) -> None:
        """Declares that this copy takes the original's place."""
        if self._cursor:
            self._cursor.resume()
        self._stream.renew()
        self._moves = False

    def spawn(self, n_children: int) -> list[Any]:
        children = super().spawn(n_children)
        for child in children:
            child._moves, child._rewinds = True, False
        return children

    def jumped(self, jumps: int = 1) -> BitGenerator:
        """A generator on a new stream, which depends only on this one's state and `jumps`."""
        calls = self._calls
        place = (calls.seed, calls.next, calls.shared_left) if calls else ()
        start = derive("jumped", *self._stream.tell(), *place, operator.index(jumps))
        if not self._offsets:
            return BitGenerator(start)
        self._stream.claim()
        other = BitGenerator(Draw(*start, ENDLESS))
        other._moves = True
        return other

    @property
    def lock(self) -> Any:  # type: ignore[override]
        return self._stream

    @property  # type: ignore[override]
    def state(self) -> dict[str, Any]:
        with self._stream:
            state: dict[str, Any] = dict(zip(_STREAM_FIELDS, self._stream.tell(), strict=True))
            own = self._offsets
            if own and (state["seed"], state["offset"]) == (own.seed, own.offset):
                state["spawned"] = own.spawned
            elif isinstance(self.seed_seq, np.random.SeedSequence):
                state["children"] = self.seed_seq.n_children_spawned
            if self._calls:
                state["calls"] = place_of(self._calls)
            return {"bit_generator": "seedwell", "state": state}

    @state.setter
    def state(self, value: dict[str, Any]) -> None:
        if not isinstance(value, dict):
            raise TypeError(f"a state is a dict, not {type(value).__name__}")
        if value.get("bit_generator") != "seedwell":
            raise InvalidError("that is the state of another kind of bit generator")
        state, own = value["state"], self._offsets
        is_own = own and (state.get("seed"), state.get("offset")) == (own.seed, own.offset)
        # One from a plain seed has no "spawned". It is what np.random.seed() sets.
        if not is_own and ("spawned" in state or (own and self._calls)):
            raise InvalidError("that is the state of a generator on another grant")
        with self._stream:
            if "calls" in state and (is_own or not own):
                move_calls(self._open_calls(), state["calls"])
            self._stream.seek(*(state[field] for field in _STREAM_FIELDS))
            if own and is_own:
                own.spawned = state["spawned"]
            elif isinstance(sequence := self.seed_seq, np.random.SeedSequence):
                _skip_children(sequence, state.get("children", 0))

    def random_raw(self, size: Any = None, output: Any = True) -> Any:
        with self._stream:
            return super().random_raw(size, output)

    def _calls_fields(self) -> _CallsFields | None:
        return (self._calls.cursor, self._calls.has_spare) if self._calls else None

    def _hand_over(self) -> bool:
        cursor = self._cursor
        if cursor and (cursor._is_copy or cursor._is_inherited):
            return False
        if not (self._moves and self._stream.take()):
            return False
        if cursor:
            cursor._mark_copy(0)
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._offsets:
            return _rebuild, (self.seed_seq, self.state, True)
        return _rebuild, (self._offsets, self.state, self._hand_over(), self._calls_fields())

    def __deepcopy__(self, memo: dict[int, Any]) -> BitGenerator:
        if not self._offsets:
            return _rebuild(copy.deepcopy(self.seed_seq, memo), self.state, True)
        may_draw = self._rewinds and not self._stream.is_taken()
        calls = copy.deepcopy(self._calls_fields(), memo)
        twin = _rebuild(self._offsets, self.state, may_draw, calls)
        twin._rewinds = self._rewinds
        return twin

    def __copy__(self) -> BitGenerator:
        return self.__deepcopy__({})


def _rebuild(
    source: Any, state: dict[str, Any], may_draw: bool, calls: _CallsFields | None = None
) -> BitGenerator:
    generator = BitGenerator(source)
    if calls:
        set_place(generator._open_calls(*calls), state["state"]["calls"])
    generator.state, generator._rewinds = state, False
    if not may_draw:
        generator._stream.take()
    elif generator._cursor:
        generator._cursor.resume()
    return generator


def numpy_generator(source: Cursor | Draw, increment: int | None = None) -> np.random.Generator:
    return np.random.Generator(BitGenerator(source, increment))

"""The daemon's generators, their states, and the grants that they give."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._once import OpensOnce
from .cursor import DEFAULT_INCREMENT, Cursor
from .errors import InvalidError
from .notices import tell

if TYPE_CHECKING:
    from .client import Client

EngineState = tuple[tuple[int, ...], int]
"""The 312 words of an mt19937_64, and the position of the next."""


class State(NamedTuple):
    """Without `draws` or `engine`, the engine starts from the seed, or stays if the seed does."""

    seed: int
    offset: int = 0
    draws: int | None = None  # the engine stands so many draws after its seeding
    engine: EngineState | None = None

    def __repr__(self) -> str:
        engine = "..." if self.engine else None
        return f"State(seed={self.seed}, offset={self.offset}, draws={self.draws}, engine={engine})"


class GeneratorInfo(NamedTuple):
    seed: int
    offset: int
    state_index: int
    states: int
    retired: bool
    sealed: bool


@dataclass(frozen=True)
class Grant(OpensOnce):
    """The offsets from `offset` up to `offset + increment`, in every subsequence of `seed`."""

    generator: str
    seed: int
    offset: int
    increment: int
    record: int
    reuse: str | None = None  # the declared reason, if these numbers may have been given before
    restore: int = 0  # how many restores and forks came before it

    def cursor(self) -> Cursor:
        """A grant opens once; see again()."""
        self._mark_open()
        return Cursor._on_grant(
            self.generator,
            self.seed,
            self.offset,
            self.increment,
            self.record,
            self.restore,
            self.reuse,
        )


class Engine(_native.Engine):
    """An mt19937_64 with `draws_left` draws. Its ops give what Paddle's do on a CPU."""

    __slots__ = ()

    @property
    def state(self) -> EngineState:
        return self._state()


@dataclass(frozen=True)
class EngineGrant(OpensOnce):
    """The `count` draws that an engine makes after the first `draws` from `seed`."""

    generator: str
    start: EngineState = field(repr=False)
    seed: int
    draws: int
    count: int
    record: int
    reuse: str | None = None
    restore: int = 0

    def engine(self) -> Engine:
        """A grant opens once; see again()."""
        self._mark_open()
        return Engine(self.start, self.count)


class Generator:
    """A handle on the daemon's generator `NAME/DEVICE`, from Client.generator.

    `key` names a piece of work, which gets the same answer for ever. `reuse` is the reason to allow
    something that could repeat numbers. `state_index` names a state without switching to it.
    """

    def __init__(self, client: Client, name: str) -> None:
        self.client = client
        self.name = name if "/" in name else f"{name}/cpu"

    def _target(
        self, key: str | None = None, reuse: str | None = None, state_index: int | None = None
    ) -> tuple[Any, str, _native.Request]:
        return self.client._handle, self.name, (key, reuse, state_index)

    def create(
        self, seed: int | None = None, *, reuse: str | None = None, replay_of: str | None = None
    ) -> Generator:
        """Makes the generator, by default with a fresh seed. One that exists is no error.

        With `replay_of` and a `reuse`, it answers each key as that generator did, and no other.
        """
        if replay_of is None:
            _native.generator_seed(*self._target(reuse=reuse), seed, True)
        elif seed is None:
            _native.generator_replay(*self._target(reuse=reuse), replay_of)
        else:
            raise InvalidError("give either a seed or replay_of")
        return self

    def info(self) -> GeneratorInfo:
        return GeneratorInfo(*_native.generator_get(*self._target()))

    def grant(
        self, increment: int, *, key: str | None = None, state_index: int | None = None
    ) -> Grant:
        """Takes the next offsets. A native draw costs 4, whatever its size."""
        grant = Grant(self.name, *_native.grant(*self._target(key, None, state_index), increment))
        tell(grant.restore, grant.reuse)
        return grant

    def grants(
        self, increment: int, keys: Iterable[str], *, state_index: int | None = None
    ) -> list[Grant]:
        """The grant that each key would get from grant(), with one request for 1,024 keys.

        A key that comes twice gives the same object, which opens once.
        """
        if isinstance(keys, str):
            raise InvalidError("keys is a list of keys: for one key, use grant()")
        listed = tuple(keys)
        taken = _native.grants(*self._target(None, None, state_index), increment, listed)
        by_key = {key: Grant(self.name, *row) for key, row in zip(listed, taken, strict=True)}
        for restore, reuse in dict.fromkeys((g.restore, g.reuse) for g in by_key.values()):
            tell(restore, reuse)
        return [by_key[key] for key in listed]

    def cursor(
        self,
        increment: int = DEFAULT_INCREMENT,
        *,
        key: str | None = None,
        state_index: int | None = None,
        refill: bool = False,
    ) -> Cursor:
        """A cursor on a grant. With `refill` it goes on into further grants, fetched ahead."""
        handle, name, request = self._target(key, None, state_index)
        return Cursor._take(handle, None, name, increment, request, refill)

    def engine_grant(
        self, count: int, *, key: str | None = None, state_index: int | None = None
    ) -> EngineGrant:
        target = self._target(key, None, state_index)
        grant = EngineGrant(self.name, *_native.engine_grant(*target, count))
        tell(grant.restore, grant.reuse)
        return grant

    def random64(
        self, count: int = 1, *, key: str | None = None, state_index: int | None = None
    ) -> NDArray[np.uint64]:
        """Has the daemon make the engine's next draws, at most 65,536."""
        values, answer = _native.random64(*self._target(key, None, state_index), count)
        if '"restore"' in answer or '"reuse"' in answer:
            record = json.loads(answer)
            tell(record.get("restore", 0), record.get("reuse"))
        return values

    def seed(
        self,
        seed: int | None = None,
        *,
        key: str | None = None,
        reuse: str | None = None,
        state_index: int | None = None,
    ) -> int:
        """Reseeds, by default with a fresh seed, and returns the seed."""
        return _native.generator_seed(*self._target(key, reuse, state_index), seed, False)

    def retire(self, *, key: str | None = None) -> None:
        """Ends its grants for good. Its keys still answer."""
        _native.generator_retire(*self._target(key))

    def get_state(self, index: int | None = None) -> State:
        return State(*_native.state_get(*self._target(), self._index_or_current(index)))

    def set_state(
        self,
        state: State,
        index: int | None = None,
        *,
        key: str | None = None,
        reuse: str | None = None,
    ) -> None:
        if key is not None and index is None:
            raise InvalidError("with a key, name the index too, so that a retry means the same")
        _native.state_set(*self._target(key, reuse), self._index_or_current(index), state)

    def register_state(
        self, state: State | None = None, *, key: str | None = None, reuse: str | None = None
    ) -> int:
        """Adds a state, by default with a fresh seed, switches to it and returns its index."""
        return _native.state_register(*self._target(key, reuse), state)

    def switch_state(self, index: int, *, key: str | None = None) -> None:
        _native.state_switch(*self._target(key), index)

    def _index_or_current(self, index: int | None) -> int:
        return self.info().state_index if index is None else index

    def __repr__(self) -> str:
        return f"<Generator {self.name}>"

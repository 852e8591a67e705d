"""Plans: whole seeds for each item of work, known without asking the daemon."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._paths import Path
from .errors import InvalidError, NotFoundError
from .item import Item
from .progress import Progress

if TYPE_CHECKING:
    from .client import Client


def as_names(names: Iterable[str], what: str) -> tuple[str, ...]:
    """A string would pass for its letters, and a set would number the items by chance."""
    if isinstance(names, str | bytes | os.PathLike | set | frozenset):
        raise InvalidError(f"{what} must be a list of strings, not a {type(names).__name__}")
    listed = tuple(names)
    if not listed:
        raise InvalidError(f"{what} is empty")
    return listed


def read_names(path: Path, columns: str | Iterable[str] | None = None) -> list[str]:
    """The names in a list or a table. The values of several columns are joined with "_"."""
    joined = columns if columns is None or isinstance(columns, str) else ",".join(columns)
    return _native.names_read(os.fsencode(path), joined)


class Plan:
    """Items by their numbers or names, from Client.plan or Plan.load."""

    def __init__(self, handle: object) -> None:
        self._handle, self._lock = handle, threading.Lock()
        described = _native.plan_describe(handle)
        self.name, self.pool, _, self.reuse, self.first, seeds, max_seed, self.replay_of = described
        self.seed_names, self.max_seed = tuple(seeds), max_seed or None

    @classmethod
    def load(cls, path: Path) -> Plan:
        return cls(_native.plan_load(os.fsencode(path)))

    def save(self, path: Path) -> None:
        with self._lock:
            _native.plan_save(self._handle, os.fsencode(path))

    def __len__(self) -> int:
        with self._lock:
            return _native.plan_describe(self._handle)[2]

    @property
    def names(self) -> list[str]:
        """The items' names in the order of their numbers; empty if they have none."""
        with self._lock:
            return _native.plan_names(self._handle)

    def _number(self, item: int | str) -> int:
        if isinstance(item, str):
            with self._lock:
                return _native.plan_find(self._handle, item)
        if not 0 <= operator.index(item) - self.first < len(self):
            raise IndexError(
                f"the plan {self.name} has {len(self)} items from {self.first}, and no item {item}"
            )
        return item

    def __getitem__(self, item: int | str) -> Item:
        number = self._number(item)
        with self._lock:
            return Item._of(*_native.plan_item(self._handle, number))

    def __contains__(self, item: object) -> bool:
        if not isinstance(item, str):
            return any(item == each for each in self)
        try:
            self._number(item)
        except (NotFoundError, InvalidError):
            return False
        return True

    def __iter__(self) -> Iterator[Item]:
        return (self[item] for item in range(self.first, self.first + len(self)))

    def __reversed__(self) -> Iterator[Item]:
        return (self[item] for item in reversed(range(self.first, self.first + len(self))))

    def mine(self) -> Item:
        """This task's item, by Slurm's, MPI's or torchrun's variables."""
        with self._lock:
            number = _native.plan_detect(self._handle)
        return self[number]._inferred(self.first + len(self) - 1)

    def seeds(self, name: str | None = None) -> NDArray[np.uint64]:
        """Each item's seed, or its seed of this name."""
        with self._lock:
            return _native.plan_seeds(self._handle, name)

    def refresh(self, client: Client) -> None:
        with self._lock:
            _native.plan_refresh(client._handle, self._handle)

    def extend(self, client: Client, items: int | Iterable[str], *, key: str | None = None) -> None:
        """Grows the plan to `items` in all, or adds the names that it lacks. No seed changes."""
        request = key, None, None
        if isinstance(items, Iterable):
            names = as_names(items, "items")
            with self._lock:
                _native.plan_add_names(client._handle, self._handle, names, request)
        else:
            with self._lock:
                _native.plan_extend(client._handle, self._handle, items, request)

    def reroll(
        self,
        client: Client,
        item: int | str,
        reason: str,
        *,
        seed: str | None = None,
        key: str | None = None,
    ) -> Item:
        """Replaces an item's seeds, or only the one named `seed`, with the reason on record."""
        number = self._number(item) if isinstance(item, str) else item
        with self._lock:
            _native.plan_reroll(
                client._handle, self._handle, number, seed, reason, (key, None, None)
            )
        return self[number]

    def progress(self, client: Client) -> Progress:
        return Progress(*_native.plan_progress(client._handle, self.name))

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Plan does not pickle: send its items, or save() it and load() it there")

    def __repr__(self) -> str:
        return f"<Plan {self.name}: {len(self)} items from the pool {self.pool}>"

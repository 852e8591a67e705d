"""Plans: a whole seed for each numbered item of work, known without asking the daemon."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._paths import Path
from .item import Item
from .progress import Progress

if TYPE_CHECKING:
    from .client import Client


class Plan:
    """A sequence of Items, from Client.plan or Plan.load."""

    def __init__(self, handle: object) -> None:
        self._handle, self._lock = handle, threading.Lock()
        self.name, self.pool, _, self.reuse = _native.plan_describe(handle)

    @classmethod
    def load(cls, path: Path) -> Plan:
        return cls(_native.plan_load(os.fsencode(path)))

    def save(self, path: Path) -> None:
        with self._lock:
            _native.plan_save(self._handle, os.fsencode(path))

    def __len__(self) -> int:
        with self._lock:
            return _native.plan_describe(self._handle)[2]

    def __getitem__(self, item: int) -> Item:
        if not 0 <= operator.index(item) < len(self):
            raise IndexError(f"the plan {self.name} has {len(self)} items, and no item {item}")
        with self._lock:
            return Item(*_native.plan_item(self._handle, item))

    def __iter__(self) -> Iterator[Item]:
        return (self[item] for item in range(len(self)))

    def mine(self) -> Item:
        """This task's item, by Slurm's, MPI's or torchrun's variables."""
        return replace(self[_native.item_detect()], _is_inferred=True)

    def seeds(self) -> NDArray[np.uint64]:
        with self._lock:
            return _native.plan_seeds(self._handle)

    def refresh(self, client: Client) -> None:
        with self._lock:
            _native.plan_refresh(client._handle, self._handle)

    def extend(self, client: Client, items: int, *, key: str | None = None) -> None:
        """Grows the plan to `items` in all, and leaves the earlier ones as they are."""
        with self._lock:
            _native.plan_extend(client._handle, self._handle, items, (key, None, None))

    def reroll(self, client: Client, item: int, reason: str, *, key: str | None = None) -> Item:
        """Gives an item another seed, with the reason on record."""
        with self._lock:
            _native.plan_reroll(client._handle, self._handle, item, reason, (key, None, None))
        return self[item]

    def progress(self, client: Client) -> Progress:
        return Progress(*_native.plan_progress(client._handle, self.name))

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Plan does not pickle: send its items, or save() it and load() it there")

    def __repr__(self) -> str:
        return f"<Plan {self.name}: {len(self)} items from the pool {self.pool}>"

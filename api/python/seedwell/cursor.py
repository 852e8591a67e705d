"""Cursors hand out the draws of a grant, or of an item's whole seed, with no request."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _native
from .errors import ReuseError

if TYPE_CHECKING:
    from .client import Client

DEFAULT_INCREMENT = 2**40


class _Place(NamedTuple):
    mode: str
    seed: int
    offset: int
    end: int
    record: int
    plan: str | None
    item: int
    restore: int
    reuse: str | None


class Cursor(_native.Cursor):
    """A place in a grant. Open one with Client.cursor, Grant.cursor or Item.cursor.

    A cursor is sequential (`normal(...)` and the other ops, `next()`), addressed (`at()`) or split
    (`child()`). Its first use decides which, and it stays so.
    """

    __slots__ = ()

    @classmethod
    def load(cls, blob: bytes, client: Client | None = None) -> Cursor:
        """Goes on where the cursor stood at save(). `client` is needed only for refills."""
        return cls._load(bytes(blob), "given to Cursor.load", client and client._handle)

    def resume(self, client: Client | None = None) -> Cursor:
        """Declares that this copy, from a pickle or a fork, takes the original's place."""
        self._resume(client and client._handle)
        return self

    def resume_from(self, blob: bytes) -> Cursor:
        """Moves on to where save() left this cursor in an earlier run, and returns it.

        Unlike load(), it refuses the blob of any other cursor, and one that would take it back.
        """
        self._catch_up(self._load(bytes(blob), "given to resume_from", None))
        return self

    def address(self, sites: int = 1, increment: int = _native.DRAW_COST) -> Cursor:
        """Lays the cursor out for at(), in steps of `sites` call sites, and returns it."""
        self._address(sites, increment)
        return self

    def split(self, children: int) -> Cursor:
        """Divides the cursor into equal parts for child(), and returns it."""
        self._split(children)
        return self

    def child(self, index: int) -> Cursor:
        """A new cursor: the same numbers for the same index, and others for any other.

        Without split(), a cursor of the default size has 65,536 children. A child that has not been
        used is meant for a worker, so its first pickle takes its place.
        """
        return self._child(index)

    def children(self, count: int) -> list[Cursor]:
        """Splits the cursor and gives every part: `init, noise, order = cursor.children(3)`."""
        self._claim_children(count)
        return [self._child(index) for index in range(count)]

    def branch(
        self,
        client: Client,
        *,
        key: str | None = None,
        generator: str | None = None,
        increment: int | None = None,
        refill: bool = False,
    ) -> Cursor:
        """A stream apart from this one, on a new grant whose record says where this one stood."""
        request = (key, None, None)
        return self._take(client._handle, self, generator, increment or 0, request, refill)

    def numpy(self, increment: int | None = None) -> np.random.Generator:
        """A NumPy Generator on the next offsets; see BitGenerator."""
        from .bit_generator import numpy_generator

        return numpy_generator(self, increment)

    @property
    def mode(self) -> str:
        """One of "unused", "sequential", "addressed" and "split"."""
        return self._place.mode

    @property
    def seed(self) -> int:
        return self._place.seed

    @property
    def offset(self) -> int:
        return self._place.offset

    @property
    def end(self) -> int:
        """The cursor has yet to hand out the offsets from `offset` up to this."""
        return self._place.end

    @property
    def restore(self) -> int:
        """How many restores and forks of the ledger came before its grant."""
        return self._place.restore

    @property
    def reuse(self) -> str | None:
        """The declared reason, if these numbers may have been handed out before."""
        return self._place.reuse

    @property
    def _place(self) -> _Place:
        return _Place(*self._describe())

    def _for_only(self, user: str) -> Cursor:
        """Saying a layout twice is no error, so two users of one kind could share their draws."""
        if self.mode != "unused":
            raise ReuseError(
                f"the cursor is {self.mode} already, so this {user} would share its numbers: give "
                "each its own child"
            )
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self._is_new_child:
            blob = self.save()
            if self._hand_over():
                return Cursor.load, (blob,)
        return _unpickle, self._copy_fields()

    def _copy_fields(self) -> tuple[bytes, int, bool]:
        limit = self._limit_for_copy()
        return self.save(), limit, self._gave_children

    def __copy__(self) -> Cursor:
        return _unpickle(*self._copy_fields())

    def __deepcopy__(self, _: object) -> Cursor:
        return self.__copy__()

    def __repr__(self) -> str:
        p = self._place
        holder = f"item {p.item} of {p.plan}" if p.plan else f"grant {p.record}"
        return f"<{p.mode} Cursor on {holder}: seed {p.seed}, offsets {p.offset} to {p.end}>"


def _unpickle(blob: bytes, limit: int, gave_children: bool = False) -> Cursor:
    cursor = Cursor._load(blob, "in the pickle", None)
    cursor._mark_copy(limit)
    if gave_children:
        cursor._mark_children_given()
    return cursor

"""An item of a plan, and the task that runs it."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from . import _native
from ._once import OpensOnce
from ._paths import Path, receipts_folder
from .cursor import Cursor

if TYPE_CHECKING:
    from .client import Client


@dataclass(frozen=True)
class Item(OpensOnce):
    """No other item of the ledger has the same low 32 bits in its seed, which are `seed32`."""

    plan: str
    item: int
    seed: int
    seed32: int
    restore: int = 0  # how many restores and forks came before it
    _is_inferred: bool = field(default=False, compare=False, repr=False, kw_only=True)

    @classmethod
    def inherit(cls) -> Item:
        """The item that `seedwell exec` gave this process."""
        return cls(*_native.item_inherit())

    def cursor(self) -> Cursor:
        """An item opens once; see again()."""
        self._mark_open()
        return Cursor._on_item(self.plan, self.item, self.seed, self.restore)

    def leave_receipt(self, to: Path | Client, exit_status: int = 0, detail: Any = None) -> None:
        """Says how the item's task ended, to the daemon or in a folder that is synced later."""
        text = None if detail is None else json.dumps(detail, allow_nan=False)
        fields = self.plan, self.item, self.seed, exit_status, text
        if isinstance(to, str | os.PathLike):
            _native.receipt(receipts_folder(to), None, *fields)
        else:
            _native.receipt(None, to._handle, *fields)

    @contextlib.contextmanager
    def task(self, receipts: Path | Client) -> Iterator[Cursor]:
        """What `seedwell exec` does for a program: gives the cursor, and leaves a receipt.

        Each call is another attempt at the same task, on the same numbers. An item from
        Plan.mine is refused while another task with the same folder of receipts is running it.
        """
        lease = None
        if isinstance(receipts, str | os.PathLike):
            receipts = os.fsdecode(receipts_folder(receipts))
            if self._is_inferred:
                lease = _native.lease_take(os.fsencode(receipts), self.seed)
        exit_status = 1
        try:
            yield self.again().cursor()
            exit_status = 0
        except SystemExit as leaving:
            exit_status = (
                leaving.code % 256 if isinstance(leaving.code, int) else bool(leaving.code)
            )
            raise
        finally:
            if lease is not None:
                _native.lease_release(lease, not exit_status)
            self.leave_receipt(receipts, exit_status)

"""Receipts for a sample of a program's draws."""

from __future__ import annotations

import atexit
import contextlib
import multiprocessing.util
from dataclasses import astuple

from . import _native
from ._paths import Path, receipts_folder
from .client import Client
from .cursor import Cursor
from .errors import InvalidError, NotFoundError
from .generator import EngineGrant, Grant
from .item import Item

Held = Cursor | Grant | Item | EngineGrant

Settings = tuple[bytes, int, bool]  # folder, one_in, quote_source

_settings: dict[Auditor, Settings] = {}


def open_auditors() -> list[Settings]:
    """What a process that is not forked from this one needs, to leave its receipts alike."""
    return list(_settings.values())


class Auditor:
    """Leaves receipts in `folder` for each source line's first draw, and for one in `one_in` after.

    A receipt names the op, its parameters, the line and a digest of the result. Draws count if they
    come from something in `held`, from a grant taken while the auditor is open, or from the item
    that `seedwell exec` gave. Client.sync uploads the folder.

    A receipt gives the line's file or program only by its SHA-256. With `quote_source` it also has
    the path, and a program's text, which then stay in the ledger for ever.
    """

    def __init__(
        self, folder: Path, *held: Held, one_in: int = 100, quote_source: bool = False
    ) -> None:
        if one_in < 1:
            raise InvalidError(f"one_in must be at least 1, not {one_in}")
        settings = receipts_folder(folder), one_in, quote_source
        self._open: object = _native.auditor_new(*settings)
        with contextlib.suppress(NotFoundError):
            self.hold(Item.inherit())
        self.hold(*held)
        _settings[self] = settings
        atexit.register(self.close)
        self._close_with_worker()
        multiprocessing.util.register_after_fork(self, Auditor._close_with_worker)

    def _close_with_worker(self) -> None:
        """Forked workers, such as DataLoader's, end without running atexit."""
        if multiprocessing.parent_process():
            multiprocessing.util.Finalize(None, self.close, exitpriority=0)

    @property
    def _handle(self) -> object:
        if self._open is None:
            raise InvalidError("the auditor has been closed")
        return self._open

    def hold(self, *held: Held) -> None:
        """A cursor's children count too. An engine grant takes the place of the last one."""
        for each in held:
            if isinstance(each, EngineGrant):
                _native.auditor_hold_engine(self._handle, *astuple(each)[:6])
            elif isinstance(each, Item):
                self.hold(*(part.again().cursor() for part in each._parts()))
            else:
                cursor = each.again().cursor() if isinstance(each, Grant) else each
                _native.auditor_hold_cursor(self._handle, cursor)

    def flush(self, client: Client | None = None) -> int:
        """Writes the waiting receipts, or sends them and returns how many the daemon flagged."""
        return _native.auditor_flush(self._handle, client and client._handle)

    def close(self) -> None:
        atexit.unregister(self.close)
        _settings.pop(self, None)
        try:
            if self._open is not None:
                self.flush()
        finally:
            self._open = None

    def __enter__(self) -> Auditor:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

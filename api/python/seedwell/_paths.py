"""Paths as callers give them, and as the extension takes them."""

import contextlib
import os
from collections.abc import Iterable

from . import _native

Path = str | os.PathLike[str]


def encode_optional(path: Path | None) -> bytes | None:
    return None if path is None else os.fsencode(path)


def encode_each(paths: Path | Iterable[Path]) -> tuple[bytes, ...]:
    each = [paths] if isinstance(paths, str | os.PathLike) else paths
    return tuple(map(os.fsencode, each))


def receipts_folder(folder: Path) -> bytes:
    """Makes the folder and checks it now, so that no work is done whose receipt would be lost."""
    path = os.fsencode(os.path.abspath(folder))
    with contextlib.suppress(OSError):  # the library names the fault
        os.makedirs(path)
    _native.receipts_prepare(path)
    return path

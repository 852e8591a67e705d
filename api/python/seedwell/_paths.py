"""Paths as callers give them, and as the extension takes them."""

import os

Path = str | os.PathLike[str]


def encode_optional(path: Path | None) -> bytes | None:
    return None if path is None else os.fsencode(path)

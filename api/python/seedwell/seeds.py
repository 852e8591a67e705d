"""Seeds of earlier work."""

from __future__ import annotations

import logging
import operator
import os
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._paths import Path
from .errors import InvalidError


def seed_bytes(seeds: Iterable[int]) -> bytes:
    """Seeds as the extension takes them. A negative one is taken mod 2**64."""
    if isinstance(seeds, np.ndarray) and seeds.dtype.kind in "iu":
        return seeds.astype(np.uint64).tobytes()
    values = [operator.index(seed) for seed in seeds]
    if values and not -(2**63) <= min(values) <= max(values) < 2**64:
        raise InvalidError("a seed is outside -2**63 to 2**64 - 1")
    return np.array([value % 2**64 for value in values], np.uint64).tobytes()


def read_seeds(
    path: Path, column: str | int | Iterable[str | int] | None = None
) -> NDArray[np.uint64]:
    """The seeds in a list, a table, JSON, YAML, a .npy file, a script or a log.

    `column` is one or more headings, keys or numbers from 1, or "all". The logger "seedwell" gets a
    warning that says what was read.
    """
    if isinstance(column, Iterable) and not isinstance(column, str):
        column = ",".join(map(str, column))
    values, source = _native.seeds_read(os.fsencode(path), None if column is None else str(column))
    logging.getLogger("seedwell").warning("%s", source)
    return np.frombuffer(values, np.uint64)


def check_seeds(seeds: Iterable[int], modulus: int = 2**32) -> list[tuple[int, int]]:
    """The indices (earlier, later) of each seed that equals an earlier one mod `modulus`."""
    if not 0 < modulus <= 2**64:
        raise InvalidError(f"the modulus must be from 1 to 2**64, not {modulus}")
    return _native.seeds_check(seed_bytes(seeds), modulus % 2**64)

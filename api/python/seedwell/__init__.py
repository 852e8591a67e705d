"""Random numbers that are never handed out twice, with the same bits on every device.

    import seedwell
    cursor = seedwell.local("seeds").cursor(key="run-7")
    weights = cursor.normal((1024, 1024), std=0.02)

`seedwell.torch` and `seedwell.paddle` serve those frameworks, and are imported by name.
"""

import os

# Dask's `permutation` looks for this in the package that its bit generator comes from.
from numpy import arange as arange

from . import _native, ops
from ._native import Draw, Source
from .audit import Auditor
from .bit_generator import BitGenerator
from .bundles import Bundle, Comparison, Replay, Report, diff, overlap, replay, verify
from .client import Client, Pool, Reopened, Synced
from .cursor import Cursor
from .embedded import connect, local
from .errors import (
    ConflictError,
    CorruptError,
    DeviceError,
    Error,
    ExhaustedError,
    FileError,
    ForbiddenError,
    InvalidError,
    KeyMismatchError,
    NoMemoryError,
    NotFoundError,
    OutcomeUnknownError,
    ReuseError,
    TooLargeError,
    UnauthorizedError,
    UnavailableError,
    UnsupportedError,
)
from .generator import Engine, EngineGrant, Generator, GeneratorInfo, Grant, State
from .item import Item
from .kernels import Shard, get_threads, has_cuda, isa, set_threads
from .notices import RestoreWarning, ReuseWarning
from .observers import Call, Event, Observer, trace
from .plan import Plan, read_names
from .program import Program
from .progress import Progress
from .random import default_rng
from .random_state import RandomState
from .seeds import check_seeds, read_seeds
from .survey import Status, status, statuses

__version__ = _native.VERSION

__all__ = [
    "Auditor", "BitGenerator", "Bundle", "Call", "Client", "Comparison", "ConflictError",
    "CorruptError", "Cursor", "DeviceError", "Draw", "Engine", "EngineGrant", "Error", "Event",
    "ExhaustedError", "FileError", "ForbiddenError", "Generator", "GeneratorInfo", "Grant",
    "InvalidError", "Item", "KeyMismatchError", "NoMemoryError", "NotFoundError", "Observer",
    "OutcomeUnknownError", "Plan", "Pool", "Program", "Progress", "RandomState", "Reopened",
    "Replay", "Report", "RestoreWarning", "ReuseError", "ReuseWarning", "Shard", "Source", "State",
    "Status", "Synced", "TooLargeError", "UnauthorizedError", "UnavailableError",
    "UnsupportedError", "check_seeds", "connect", "default_rng", "diff", "get_threads", "has_cuda",
    "isa", "local", "ops", "overlap", "read_names", "read_seeds", "replay", "set_threads", "status",
    "statuses", "trace", "verify",
]  # fmt: skip

_native.library_folders.append(os.path.dirname(__file__) + os.sep)

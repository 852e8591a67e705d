"""PyTorch: weights, dropout masks and sample order that depend on global indices alone.

So they are the same on any device and at any world size, and a run can resume at another.
"""

import importlib
import os
from types import ModuleType

import torch

from .. import _native
from . import _oldest_release  # noqa: F401

# isort: split
from . import delivery, init  # noqa: F401 (delivery hooks DataLoader)
from .data import SeededDataset
from .dropout import Dropout, dropout
from .generators import Tracker, generator
from .run import Run, current_run, enable
from .sampler import Sampler

__all__ = [
    "Dropout",
    "Run",
    "Sampler",
    "SeededDataset",
    "Tracker",
    "current_run",
    "dropout",
    "enable",
    "generator",
    "init",
]

# A draw's call site is the user's line, not Module.__call__'s or autograd's.
_native.library_folders.append(os.path.dirname(torch.__file__) + os.sep)


def __getattr__(name: str) -> ModuleType:
    """A trainer's module imports that trainer, so it is loaded at its first use."""
    if name not in ("accelerate", "huggingface", "lightning"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f".{name}", __name__)

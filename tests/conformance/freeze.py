"""Rewrites digests.txt from the NumPy implementation, never from the kernels.

Run it as `python -m tests.conformance.freeze` after adding to the catalogue."""

from . import reference
from .catalogue import FROZEN, GROUPS, digest

FROZEN.write_text("".join(f"{name:<23} {digest(reference.stored, name)}\n" for name in GROUPS))

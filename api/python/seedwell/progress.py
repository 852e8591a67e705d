"""How far a plan has got."""

from typing import NamedTuple


class Progress(NamedTuple):
    items: int
    done: int
    failed: int
    missing: str  # as `sbatch --array` takes them: "0-3,7"

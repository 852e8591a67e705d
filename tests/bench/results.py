"""Finds rows in the JSON files that the suites wrote."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path

from report import Row

SEEDWELL = "Seedwell"
LIBRARIES = ("NumPy", "PyTorch", "oneMKL Philox", "randompack", "oneMKL ARS5", "oneMKL SFMT")
IN_CACHE = ", 2^16, 1t"


class NotMeasured(Exception):
    def __init__(self, suite: str, what: str) -> None:
        super().__init__(f"there is no result for {what}; run `./dev bench {suite}` in full")


@dataclass
class Mean:
    ratio: float
    count: int
    behind: int  # how many of the ratios are below 1

    @classmethod
    def of(cls, ratios: list[float]) -> "Mean":
        return cls(statistics.geometric_mean(ratios), len(ratios), sum(r < 1 for r in ratios))


@dataclass
class Results:
    folder: Path

    def rows(self, suite: str) -> list[Row]:
        try:
            return list(json.loads((self.folder / f"{suite}.json").read_text()))
        except FileNotFoundError:
            raise NotMeasured(suite, f"the {suite} suite") from None

    def row(self, suite: str, case: str, peer: str = "") -> Row:
        """The first row of that case whose peer's name starts so."""
        for row in self.rows(suite):
            if row["case"] == case and row["peer"].startswith(peer):
                return row
        raise NotMeasured(suite, repr(case))

    def kernel_times(self, family: str = "") -> dict[str, dict[str, float]]:
        """For each kernel case in cache on one thread, the seconds that each library took."""
        return {
            row["case"].removesuffix(IN_CACHE): row["libraries"]
            for row in self.rows("kernels")
            if "libraries" in row
            and row["case"].endswith(IN_CACHE)
            and family in ("", row["family"])
        }

    def fill_mean(self, *libraries: str) -> Mean:
        """Over the basic fills that any of these libraries has, against the fastest of them."""
        ratios = [
            min(theirs) / times[SEEDWELL]
            for times in self.kernel_times("random").values()
            if (theirs := [times[name] for name in libraries if name in times])
        ]
        if not ratios:
            raise NotMeasured("kernels", " or ".join(libraries))
        return Mean.of(ratios)

    def method_mean(self, size: str) -> Mean:
        """Over the methods of default_rng, for calls of that size."""
        ratios = [row["ratio"] for row in self.rows("numpy") if row["case"].endswith(f", {size}")]
        if not ratios:
            raise NotMeasured("numpy", repr(size))
        return Mean.of(ratios)

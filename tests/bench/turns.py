"""Timing Python statements in turns with their peers."""

import math
import re
import time
import timeit
from collections.abc import Callable
from typing import Any

from report import Row, versus

Timer = Callable[[int], float]  # the seconds for so many repeats

SAMPLE_SECONDS = 0.002


def statement(text: str, /, **names: Any) -> Timer:
    return timeit.Timer(text, globals=names).timeit


class Race:
    def __init__(self, seconds: float, only: str) -> None:
        self.seconds, self.only = seconds, only

    def wants(self, case: str) -> bool:
        return bool(re.search(self.only, case))

    def race(
        self, case: str, ours: Timer, peers: dict[str, tuple[Timer, float | None]]
    ) -> list[Row]:
        """In turns, so that a change in the machine's speed touches all. Best times count."""
        if not self.wants(case):
            return []
        timers = [ours, *(timer for timer, _ in peers.values())]
        best = [timer(1) for timer in timers]
        end, rounds = time.perf_counter() + self.seconds, 0
        while rounds < 3 or time.perf_counter() < end:
            rounds += 1
            for i, timer in enumerate(timers):
                repeats = math.ceil(SAMPLE_SECONDS / best[i])
                best[i] = min(best[i], timer(repeats) / repeats)
        return [
            versus(case, peer, best[0], theirs, target)
            for (peer, (_, target)), theirs in zip(peers.items(), best[1:], strict=True)
        ]

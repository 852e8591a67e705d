"""Times contenders in turns, so that a change in the machine's speed touches them all."""

import math
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from work import Work

Repeat = Callable[[int], object]  # does the work so many times

SAMPLE_SECONDS = 0.0005  # the least that one reading of the clock covers
TURN_SECONDS = 0.003
TRIAL_COUNT = 1 << 19
SLOW_SECONDS = 1e-9  # for an element: past this, arithmetic bounds a peer, not memory
ONCE_SECONDS = 0.4  # a call this long evens out the noise by itself, and is not repeated
SPIN_SECONDS = 0.01  # how long a peer's idle OpenMP threads may keep a core busy


@dataclass(eq=False)
class Contender:
    library: str
    method: str
    threads: int
    bind: Callable[[Work], Repeat]
    is_own_op: bool = True  # false if we composed it from several of the library's ops
    seconds: float = math.inf  # its best time for one call

    @property
    def name(self) -> str:
        return f"{self.library} {self.method}".strip()

    def take_turn(self, work: Work) -> None:
        repeat = self.bind(work)
        end = time.perf_counter() + TURN_SECONDS
        repeats = math.ceil(SAMPLE_SECONDS / self.seconds) or 1
        while (start := time.perf_counter()) < end:
            repeat(repeats)
            self.seconds = min(self.seconds, (time.perf_counter() - start) / repeats)
            repeats = math.ceil(SAMPLE_SECONDS / self.seconds)


def fastest(contenders: Iterable[Contender], threads: int) -> Contender | None:
    """A contender may leave threads unused."""
    allowed = (c for c in contenders if c.threads <= threads)
    return min(allowed, key=lambda c: c.seconds, default=None)


def finalists(groups: list[list[Contender]], work: Work) -> list[Contender]:
    """Slow peers would take most of a run, so after a trial on the first elements only those that
    lead a group go on."""
    trial = work.part(0, TRIAL_COUNT)
    everyone = list(dict.fromkeys(c for group in groups for c in group))
    for contender in everyone:
        contender.take_turn(trial)
    leaders = [fastest(group, c.threads) for group in groups for c in group]
    slow = SLOW_SECONDS * len(trial.out)
    chosen = [c for c in everyone if c in leaders or c.seconds < slow]
    for contender in everyone:
        contender.seconds = math.inf
    return chosen


def race(ours: list[Contender], groups: list[list[Contender]], work: Work, rounds: int) -> None:
    """Leaves each contender's best time in it, or infinity if it fell out in the trial."""
    peers = sorted(finalists(groups, work), key=lambda c: c.threads)
    for _ in range(rounds):
        if peers[-1].threads > 1:
            time.sleep(SPIN_SECONDS)
        for contender in ours + peers:
            if not ONCE_SECONDS < contender.seconds < math.inf:
                contender.take_turn(work)

"""Times contenders in turns, so that a change in the machine's speed touches them all."""

import math
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

from cases import MEMORY, ONEMKL, PYTORCH
from work import Work

Repeat = Callable[[int], object]  # does the work so many times

SAMPLE_SECONDS = 0.0005  # the least that one reading of the clock covers
TURN_SECONDS = 0.003
TRIAL_COUNT = 1 << 19
TRIAL_ROUNDS = 2
SLOW_SECONDS = 2e-9  # for an element: past this, arithmetic bounds a peer, not memory
ONCE_SECONDS = 0.4  # a call this long evens out the noise by itself, and is not repeated
SPIN_SECONDS = 0.01  # how long a peer's idle OpenMP threads may keep a core busy


CORES = sorted(os.sched_getaffinity(0))


def separate_threads() -> None:
    """Gives the main thread a core to itself. Linux often wakes a worker on the core of the thread
    that woke it, and a turn is over before it would be moved."""
    for thread in map(int, os.listdir("/proc/self/task")):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(thread, CORES[:1] if thread == os.getpid() else CORES[1:] or CORES)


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
        separate_threads()
        end = time.perf_counter() + TURN_SECONDS
        repeats = math.ceil(SAMPLE_SECONDS / self.seconds) or 1
        while (start := time.perf_counter()) < end:
            repeat(repeats)
            self.seconds = min(self.seconds, (time.perf_counter() - start) / repeats)
            repeats = math.ceil(SAMPLE_SECONDS / self.seconds)


def play_round(contenders: list[Contender], work: Work) -> None:
    """OpenMP's threads spin after their work, so their users go last, and a pause follows."""
    spinners = [c for c in contenders if c.threads > 1 and c.library in (ONEMKL, PYTORCH, MEMORY)]
    for contender in sorted(contenders, key=spinners.__contains__):
        if not ONCE_SECONDS < contender.seconds < math.inf:
            contender.take_turn(work)
    if spinners:
        time.sleep(SPIN_SECONDS)


def fastest(contenders: Iterable[Contender], threads: int) -> Contender | None:
    """A contender may leave threads unused."""
    allowed = (c for c in contenders if c.threads <= threads)
    return min(allowed, key=lambda c: c.seconds, default=None)


def finalists(groups: list[list[Contender]], work: Work) -> list[Contender]:
    """Slow peers would take most of a long run, so after a trial on the first elements only those
    that lead a group go on."""
    everyone = list(dict.fromkeys(c for group in groups for c in group))
    if len(work.out) <= TRIAL_COUNT:
        return everyone
    for _ in range(TRIAL_ROUNDS):
        play_round(everyone, work.part(0, TRIAL_COUNT))
    leaders = [fastest(group, c.threads) for group in groups for c in group]
    chosen = [c for c in everyone if c in leaders or c.seconds < SLOW_SECONDS * TRIAL_COUNT]
    for contender in everyone:
        contender.seconds = math.inf
    return chosen


def race(ours: list[Contender], groups: list[list[Contender]], work: Work, rounds: int) -> None:
    """Leaves each contender's best time in it, or infinity if it fell out in the trial."""
    peers = finalists(groups, work)
    for played in range(rounds):  # whoever goes first warms the cache for the others
        play_round(peers + ours if played % 2 else ours + peers, work)

"""What coordination costs a job, as medians: a cursor's step, `exec`, and making a plan. Then
the commands whose work grows with their input, on large inputs."""

import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Any

from command_line import clean_environment
from daemons import Daemon
from report import BUILD, versus, within

SEEDWELL = str(BUILD / "seedwell")


def cursor_rows() -> list[dict[str, Any]]:
    output = subprocess.check_output([BUILD / "tests/bench/service/bench_cursor"], text=True)
    sequential, addressed = zip(
        *(map(float, line.split()) for line in output.splitlines()), strict=True
    )
    return [
        within("cursor step, sequential", median(sequential), 5, "ns"),
        within("cursor step, addressed", median(addressed), 5, "ns"),
    ]


def timer(folder: Path, daemon: Daemon) -> Callable[..., float]:
    """Gives a function that runs a command, and returns its milliseconds."""
    env = {**clean_environment(folder), **daemon.client_env}

    def ms(*words: str, code: int = 0) -> float:
        start = time.perf_counter()
        done = subprocess.run(words, cwd=folder, env=env, stdout=subprocess.DEVNULL)
        assert done.returncode == code, words
        return (time.perf_counter() - start) * 1e3

    return ms


def command_rows(folder: Path, daemon: Daemon, rounds: int) -> list[dict[str, Any]]:
    ms = timer(folder, daemon)

    def added_ms(*options: str, item: str = "999{:03}", seed: str = "{seed}") -> float:
        return median(
            ms(SEEDWELL, "exec", *options, "--item", item.format(i), "--", "/bin/true", seed)
            - ms("/bin/true")
            for i in range(10 * rounds)
        )

    planning = median(
        ms(SEEDWELL, "plan", f"p{i}", "--items", "1000000", "--out", f"p{i}.plan")
        for i in range(rounds)
    )
    (folder / "names").write_text("".join(f"T0.8_N4000_run{i:05}\n" for i in range(100_000)))
    shape = "--names", "names", "--seeds", "gen,sim,digi"
    naming = median(
        ms(SEEDWELL, "plan", f"n{i}", *shape, "--out", f"n{i}.plan") for i in range(min(rounds, 5))
    )
    by_name = added_ms("--plan", "n0.plan", item="T0.8_N4000_run99{:03}", seed="{seed:sim}")
    return [
        within("plan of 10^6 items", planning, 100, "ms"),
        within("exec --plan, added to a task", added_ms("--plan", "p0.plan"), 10, "ms"),
        within("plan of 10^5 names with three seeds", naming / 1e3, 2, "s"),
        within("exec --plan on that, added to a task", by_name, 10, "ms"),
        within("exec --key, added to a task", added_ms("--key", "k"), 10, "ms"),
    ]


def large_rows(folder: Path, daemon: Daemon, other: Daemon, rounds: int) -> list[dict[str, Any]]:
    ms = timer(folder, daemon)

    def seconds(*words: str, code: int = 0) -> float:
        return median(ms(*words, code=code) for _ in range(rounds)) / 1e3

    for run, name in (ms, "a"), (ms, "b"), (timer(folder, other), "foreign"):
        run(SEEDWELL, "plan", name, "--items", str(1 << 24), "--out", f"{name}.plan")
        run(SEEDWELL, "export", name, "--out", name)
    overlap = SEEDWELL, "overlap", "a"
    found = [
        within("overlap of plans of 2^24, one ledger", seconds(*overlap, "b"), 1, "s"),
        within("the same, two ledgers", seconds(*overlap, "foreign", code=1), 3, "s"),
        within("items of a plan of 2^24", seconds(SEEDWELL, "items", "a.plan"), 3, "s"),
    ]

    seeds = random.Random(1).sample(range(1 << 32), 10**6)
    (folder / "old").write_text("".join(f"{seed}\n" for seed in seeds))
    ours, theirs = (
        seconds(SEEDWELL, "check", "old"),
        seconds("sh", "-c", "LC_ALL=C sort old | uniq -d"),
    )
    found.append(versus("check of 10^6 seeds", "sort | uniq -d", ours, theirs, 1))

    (folder / "p.swl").write_text("steps 100000\nx = normal(shape=8)\noutput x\n")
    ms(SEEDWELL, "run", "p.swl", "--generator", "default", "--audit", "1", "--receipts", "noted")
    return [
        *found,
        within("sync of 10^5 receipts", ms(SEEDWELL, "sync", "noted") / 1e3, 10, "s"),
        within("log of those", seconds(SEEDWELL, "log"), 1, "s"),
    ]


def rows(quick: bool) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory(prefix="seedwell-bench-") as name, ExitStack() as stack:
        folder = Path(name)
        daemon, other = (Daemon(BUILD, folder / state) for state in ("state", "other"))
        for each in daemon, other:
            stack.callback(each.start().stop)
        return [
            *cursor_rows(),
            *command_rows(folder, daemon, 5 if quick else 21),
            *large_rows(folder, daemon, other, 1 if quick else 3),
        ]

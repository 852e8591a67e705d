"""What coordination costs a job, as medians: a cursor's step, `exec`, and making a plan."""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

from command_line import clean_environment
from daemons import Daemon
from report import BUILD, row

SEEDWELL = str(BUILD / "seedwell")


def within(case: str, took: float, limit: float | None, unit: str) -> dict[str, Any]:
    """A row whose peer is a time limit. Without one it is held against 10 ms, with no target."""
    peer = f"{limit or 10:g} {unit}"
    return row(case, peer, (limit or 10) / took, 1 if limit else None, f"{took:.2f} {unit}")


def cursor_rows() -> list[dict[str, Any]]:
    output = subprocess.check_output([BUILD / "tests/bench/service/bench_cursor"], text=True)
    sequential, addressed = zip(
        *(map(float, line.split()) for line in output.splitlines()), strict=True
    )
    return [
        within("cursor step, sequential", median(sequential), 5, "ns"),
        within("cursor step, addressed", median(addressed), 5, "ns"),
    ]


def command_rows(folder: Path, daemon: Daemon, rounds: int) -> list[dict[str, Any]]:
    env = {**clean_environment(folder), **daemon.client_env}

    def ms(*words: str) -> float:
        start = time.perf_counter()
        subprocess.run(words, cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True)
        return (time.perf_counter() - start) * 1e3

    def added_ms(*options: str) -> float:
        return median(
            ms(SEEDWELL, "exec", *options, "--item", str(999_000 + i), "--", "/bin/true", "{seed}")
            - ms("/bin/true")
            for i in range(10 * rounds)
        )

    planning = median(
        ms(SEEDWELL, "plan", f"p{i}", "--items", "1000000", "--out", f"p{i}.plan")
        for i in range(rounds)
    )
    return [
        within("plan of 10^6 items", planning, 100, "ms"),
        within("exec --plan, added to a task", added_ms("--plan", "p0.plan"), 10, "ms"),
        within("exec --key, added to a task", added_ms("--key", "k"), None, "ms"),
    ]


def rows(quick: bool) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory(prefix="seedwell-bench-") as folder:
        daemon = Daemon(BUILD, Path(folder) / "state").start()
        try:
            return cursor_rows() + command_rows(Path(folder), daemon, 5 if quick else 21)
        finally:
            daemon.stop()

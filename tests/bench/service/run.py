"""The daemon beside Redis, PostgreSQL and an idle libmicrohttpd, on loopback."""

import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[2] / "support"))

import audit
import coordination
import operations
import report
import servers
from daemons import Daemon
from report import row, within
from servers import Run, Server, load, server_of

Rows = list[dict[str, Any]]


def race(quick: bool, *loads: Callable[[float], Run]) -> list[Run]:
    """Runs the loads in turn, several times over, and gives each one's median run."""
    rounds = [[each(1 if quick else 2) for each in loads] for _ in range(1 if quick else 3)]
    return [
        sorted(runs, key=lambda run: run.rate)[len(runs) // 2] for runs in zip(*rounds, strict=True)
    ]


def against(
    server: Server, connections: int, batch: int = 1, job: str = ""
) -> Callable[[float], Run]:
    return lambda seconds: load(server, connections, seconds, batch, job)


def compare(case: str, target: float | None, ours: Run, *peers: Run) -> dict[str, Any]:
    best = max(peers, key=lambda run: run.rate)
    note, runs = "; ".join(map(str, (ours, *peers))), [asdict(run) for run in (ours, *peers)]
    return row(case, best.server, ours.rate / best.rate, target, note, runs=runs)


def sync_seconds() -> float:
    """The median time to overwrite a page and sync it, on the disk that the servers use."""
    times = []
    with tempfile.TemporaryFile() as file:
        for _ in range(201):
            started = time.perf_counter()
            os.pwrite(file.fileno(), os.urandom(4096), 0)
            os.fdatasync(file.fileno())
            times.append(time.perf_counter() - started)
    return statistics.median(times)


def grants(quick: bool) -> Rows:
    rows = []
    with (
        servers.seedwell() as daemon,
        servers.redis() as redis,
        servers.postgres() as (postgres, _),
        servers.nothing() as idle,
    ):
        ours = server_of(daemon)
        for server in (ours, redis, postgres):
            load(server, 8, 2)  # until its log files have their working size
        for connections, target in ((1, 1.2), (64, 2), (512, 1.6)):
            racers = [ours, redis, postgres] + [idle] * (connections > 1)
            found = race(quick, *(against(s, connections) for s in racers))
            runs, ceiling = found[:3], found[3:]
            case = f"keyed grants, {connections} connection{'s' * (connections > 1)}"
            rows.append(compare(case, target, *runs))
            if connections == 1:
                rows.append(
                    report.versus(case, "a bare sync", 1 / runs[0].rate, sync_seconds(), None)
                )
            if connections == 64:
                best = min(runs[1:], key=lambda run: run.p99_ms)
                rows.append(row(case + ", p99", best.server, best.p99_ms / runs[0].p99_ms, 1))
            if ceiling:
                rows.append(compare(case, None, runs[0], *ceiling))
        batches, lists, pipelined = race(
            quick, against(ours, 16, 64), against(ours, 16, 64, "list"), against(redis, 16, 64)
        )
        rows.append(compare("batches of 64, 16 connections", None, batches, pipelined))
        rows.append(compare("lists of 64 keys, 16 connections", 8, lists, pipelined))
        rows.append(
            compare(
                "state reads, 64 connections",
                0.8,
                *race(quick, *(against(s, 64, job="read") for s in (ours, idle))),
            )
        )
    return rows


def silence_after_pausing(paused: Daemon, standing: Daemon) -> float:
    """How long a grant takes through one daemon, once the other is stopped in mid-work."""
    path, is_over = "/v1/generators/g0/cpu/grants", threading.Event()

    def keep_busy() -> None:
        http = paused.client(validate=False)
        while not is_over.is_set():
            http.call("POST", path, {"increment": 4})

    busy = [threading.Thread(target=keep_busy) for _ in range(4)]
    for thread in busy:
        thread.start()
    time.sleep(0.6)
    paused.process.send_signal(signal.SIGSTOP)
    started = time.monotonic()
    while (
        standing.http.call("POST", path, {"increment": 4}).code != 200
        and time.monotonic() < started + 30
    ):
        time.sleep(0.01)
    silence = time.monotonic() - started
    is_over.set()
    paused.process.send_signal(signal.SIGCONT)
    for thread in busy:
        thread.join()
    return silence


def cluster(quick: bool) -> Rows:
    with servers.postgres() as (direct, database):
        options = ("--store", database.new_database())
        with servers.seedwell(1, *options) as one, servers.seedwell(1, *options) as other:
            ours = server_of(one)
            ours.pids += direct.pids
            rows = [
                compare(
                    "keyed grants on PostgreSQL, 64 connections",
                    3,
                    *race(quick, against(ours, 64), against(direct, 64)),
                )
            ]
            silences = []
            for _ in range(1 if quick else 10):  # only some pauses catch a commit
                silences.append(silence_after_pausing(one, other))
            return [*rows, within("grants resume after a daemon is paused", max(silences), 3, "s")]


def lookups(daemon: Daemon, size: int) -> Rows:
    http, rng, times = daemon.client(validate=False), random.Random(1), {}
    while len(times.get("whois", [])) < 200:
        number = rng.randrange(1, size)
        grant = http.get(f"/v1/records/{number}")
        if grant["kind"] != "grant":
            continue
        for name, path in {
            "inclusion proof": f"/v1/proofs/inclusion?record={number}",
            "consistency proof": f"/v1/proofs/consistency?old_size={number}",
            "whois": f"/v1/whois?seed={grant['seed']}&offset={grant['offset']}",
        }.items():
            started = time.perf_counter()
            answer = http.get(path)
            times.setdefault(name, []).append((time.perf_counter() - started) * 1000)
        assert answer["holders"][0]["grant"]["record"] == grant["record"]
    return [
        within(f"large store: {name}, p95", statistics.quantiles(ms, n=20)[-1], 5, "ms")
        for name, ms in times.items()
    ]


def during_backup(daemon: Daemon, ours: Server) -> Run:
    command = [daemon.program, "backup", "--state", daemon.state, "--out", daemon.state / "copy"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as backup:
        run = load(ours, 64, 2)
        backup.kill()
    return run


def large(quick: bool) -> Rows:
    records, generators = (200_000, 100_000) if quick else (10_000_000, 100_000)
    with servers.seedwell(generators) as daemon, servers.seedwell() as empty:
        ours = server_of(daemon, generators)
        load(ours, 8, 1200, batch=250, limit=records)
        small = server_of(empty)
        small.name = "empty store"
        # Long runs, so that each has its share of the rows' sweeps.
        runs = race(quick, *(lambda seconds, s=s: load(s, 64, 3 * seconds) for s in (ours, small)))
        rows = [compare(f"large store: {records:,} records, {generators:,} generators", 0.8, *runs)]
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        mib = int(status.split("VmHWM:")[1].split()[0]) / 1024
        case = "large store: peak resident memory"
        rows.append(row(case, "256 MiB", 256 / mib, 1, f"{mib:.0f} MiB", mib=mib))

        waits = []
        for _ in range(1 if quick else 5):
            load(
                server_of(daemon, generators),
                8,
                60,
                batch=250,
                limit=random.randrange(50_000, 300_000),
            )
            daemon.kill()
            started = time.monotonic()
            daemon.start().http.post("/v1/generators/g0/cpu/grants", increment=4)
            waits.append(time.monotonic() - started)
        rows.append(within("large store: ready after a crash, worst", max(waits), 1, "s"))
        rows += lookups(daemon, records)
        runs[0].server = "with no backup"
        rows.append(
            compare(
                "large store: grants during a backup",
                None,
                during_backup(daemon, server_of(daemon, generators)),
                runs[0],
            )
        )
        return rows + audit.rows(quick, daemon)


PARTS = {
    "grants": grants,
    "cluster": cluster,
    "operations": operations.rows,
    "large": large,
    "coordination": coordination.rows,
}

if __name__ == "__main__":
    parser = report.arguments(__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run just this part")
    arguments = parser.parse_args()
    report.publish(
        "service", [r for name in arguments.only or PARTS for r in PARTS[name](arguments.quick)]
    )

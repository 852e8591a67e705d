"""Audits: verifying a large bundle, the observer's cost, and replaying a slice of a huge draw."""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from campaigns import receipt
from daemons import Daemon
from report import BUILD, row, versus, within

Rows = list[dict[str, Any]]

OBSERVED = [
    ("normal", 1 << 20),
    ("normal", 1 << 16),
    ("bernoulli", 1 << 16),
    ("dropout", 1 << 16),
    ("normal", 1 << 13),
    ("normal", 1 << 10),
    ("normal", 1 << 4),
]


class Shell:
    """Runs `seedwell` in a folder, and keeps the last run's seconds and peak resident memory."""

    def __init__(self, daemon: Daemon, folder: Path) -> None:
        self.folder, self.env = folder, {**daemon.client_env, "HOME": str(folder)}

    def __call__(self, *words: object) -> str:
        # A child of this process would start with our own peak memory as its own.
        timer = ["/usr/bin/time", "-f", "%M", "-o", "peak"]
        command = [*timer, BUILD / "seedwell", *map(str, words)]
        start = time.perf_counter()
        text = subprocess.check_output(command, cwd=self.folder, env=self.env, text=True)
        self.seconds = time.perf_counter() - start
        self.peak_mib = int((self.folder / "peak").read_text()) / 1024
        return text


def verifying(seedwell: Shell, prefix: str = "g", case: str = "audit: verify") -> Rows:
    made = json.loads(seedwell("export", "--prefix", prefix, "--out", "all", "--json"))
    count, size_mb, export_s = int(made["records"]), int(made["bytes"]) / 1e6, seedwell.seconds
    (seedwell.folder / "key").write_text(seedwell("public-key"))
    seconds = []
    for _ in range(3):
        seedwell("verify", "all", "--public-key", "key")
        seconds.append(seedwell.seconds)
    rate = count / statistics.median(seconds)
    note = (
        f"{rate / 1e6:.2f} M/s over {count:,} records in {seedwell.peak_mib:.0f} MiB; "
        f"exporting its {size_mb:.0f} MB took {export_s:.1f} s"
    )
    figures = {"records": count, "mib": seedwell.peak_mib, "bundle_mb": size_mb}
    figures |= {"seconds": count / rate, "export_seconds": export_s}
    return [row(case, "1 million records/s", rate / 1e6, 1, note, **figures)]


def campaign(quick: bool, daemon: Daemon, seedwell: Shell) -> Rows:
    """Named items with three seeds each, and a receipt with an output for each seed."""
    count, stages = 20_000 if quick else 100_000, ["gen", "sim", "digi"]
    http = daemon.client(validate=False)
    (seedwell.folder / "names").write_text("".join(f"T{i}_N100\n" for i in range(count)))
    seedwell("plan", "named", "--names", "names", "--seeds", ",".join(stages), "--out", "n.plan")
    items = [json.loads(line) for line in seedwell("items", "n.plan", "--json").splitlines()]
    for first in range(0, count, 300):
        batch = [
            receipt(
                "named", each["item"], each[f"seed:{stage}"], 0, stage, [f"{each['item']}/{stage}"]
            )
            for each in items[first : first + 300]
            for stage in stages
        ]
        http.post("/v1/batch", operations=batch)
    found = verifying(seedwell, "named", "audit: verify named items")
    seedwell("verify", "all", "--public-key", "key", "--report", "report.html")
    size_mb = (seedwell.folder / "report.html").stat().st_size / 1e6
    found[0]["note"] += f"; with a report of {size_mb:.0f} MB, {seedwell.seconds:.1f} s"
    return found


def memory(quick: bool, daemon: Daemon, seedwell: Shell) -> Rows:
    """One generator's bundle, before and after it has ten times the grants."""
    http = daemon.client(validate=False)
    http.put("/v1/generators/audited/cpu")
    batch = [{"op": "grant", "name": "audited", "device": "cpu", "increment": 4}] * 1000
    unit, peaks = 10 if quick else 100, []
    for batches in unit, 9 * unit:
        for _ in range(batches):
            http.post("/v1/batch", operations=batch)
        seedwell("export", "audited", "--out", "one")
        seedwell("verify", "one", "--public-key", "key")
        peaks.append(seedwell.peak_mib)
    note = f"{peaks[0]:.1f} MiB for {unit:,},000 grants, {peaks[1]:.1f} MiB for ten times that"
    return [row("audit: verify's memory", "a tenth of the grants", peaks[0] / peaks[1], 0.8, note)]


def replaying(daemon: Daemon, seedwell: Shell) -> Rows:
    daemon.client().put("/v1/generators/huge/cpu")
    seedwell("draw", "normal", "--shape", "2^40", "--slice", "0:1000", "--generator", "huge")
    record = daemon.client().records("generator=huge")[-1]["record"]
    seedwell("export", "huge", "--out", "huge")
    seconds = []
    for start in range(10**11, 10**12, 10**11):
        where = "--record", record, "--slice", f"{start}:{start + 100}"
        seedwell("replay", "huge", *where, "--out", "slice.npy")
        seconds.append(seedwell.seconds)
    ms = 1000 * statistics.median(seconds)
    return [within("audit: replay 100 of 2^40 elements", ms, 50, "ms")]


def observing(quick: bool, folder: Path) -> Rows:
    found = []
    for op, count in OBSERVED:
        command = [BUILD / "tests/bench/service/bench_auditor", folder / "receipts", op, str(count)]
        seconds = "0.3" if quick else "1"
        runs = [subprocess.check_output([*command, seconds]).split() for _ in range(3)]
        plain, audited = sorted(([*map(float, r)] for r in runs), key=lambda r: r[1] / r[0])[1]
        case = f"audit: observed {op} of 2^{count.bit_length() - 1}"
        found.append(versus(case, "no observer", audited / 1e9, plain / 1e9, 0.98))
    return found


def rows(quick: bool, daemon: Daemon) -> Rows:
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        seedwell = Shell(daemon, Path(name))
        return [
            *verifying(seedwell),
            *campaign(quick, daemon, seedwell),
            *memory(quick, daemon, seedwell),
            *replaying(daemon, seedwell),
            *observing(quick, Path(name)),
        ]

"""Times every CPU kernel beside oneMKL, PyTorch, NumPy, randompack and libstdc++.

See docs/performance.md."""

import argparse
import ctypes
import json
import math
import os
import re
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import report

# oneMKL, and the copy of it inside PyTorch, must find this library first: see any_vendor.c.
for library in (report.BUILD / "tests/bench/kernels").glob("libbench_any_vendor.so"):
    ctypes.CDLL(library, ctypes.RTLD_GLOBAL)

import awkward  # noqa: E402
import compiled  # noqa: E402
import interpreted  # noqa: E402
import numpy as np  # noqa: E402
from cases import CASES, COUNT_CASES, FASTEST, LAW_CASES, MEMORY, Case  # noqa: E402
from race import CORES, Contender, fastest, race  # noqa: E402
from work import prepare  # noqa: E402

Row = dict[str, Any]

SIZES = {"2^4": 2**4, "1001": 1001, "2^16": 2**16, "1000003": 1000003, "2^26": 2**26}
PYTHON_FROM = 2**16  # below this, the interpreter would be most of a Python peer's time
LAW_SIZES = ("2^4", "2^16")  # arithmetic bounds the laws at any larger size too
BEYOND_CACHE = 2**26
MEAN_TARGET = 2.0
MEMORY_TARGET = 0.9
FAMILIES = {
    "random": [case for case in CASES if case.is_random],
    "tensor": [case for case in CASES if not case.is_random],
    "laws": LAW_CASES,
    "counts": COUNT_CASES,
}
AVX2_ONLY = {
    "SEEDWELL_ISA": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def rate(contender: Contender, size: int) -> str:
    if size < PYTHON_FROM:
        return f"{contender.seconds * 1e9:.0f} ns"
    return f"{size / contender.seconds / 1e9:.3g} G/s"


def figures(case: Case, us: Contender, libraries: dict[str, list[Contender]]) -> dict[str, Any]:
    """The case's family, and the best seconds of each library that finished the race."""
    leaders = [us, *(fastest(group, us.threads) for group in libraries.values())]
    return {
        "family": next(name for name, cases in FAMILIES.items() if case in cases),
        "libraries": {c.library: c.seconds for c in leaders if c and c.seconds < math.inf},
    }


def measure(case: Case, label: str, thread_counts: list[int], rounds: int) -> Iterator[Row]:
    """For each thread count: a row against the fastest peer, and one for the case's own goal."""
    size = SIZES[label]
    if size < PYTHON_FROM:
        thread_counts = [t for t in thread_counts if t == 1]
    libraries = defaultdict(list)
    for threads in range(1, max(thread_counts, default=0) + 1):
        for module in (compiled, interpreted) if size >= PYTHON_FROM else (compiled,):
            for contender in module.peers(case, threads):
                libraries[contender.library].append(contender)
        if size >= BEYOND_CACHE and case.op != "bernoulli_packed":
            libraries[MEMORY].append(compiled.memory(threads))
    beside = {n: libraries[n] for n in (*compiled.GENERATORS[1:], MEMORY) if n in libraries}
    rivals = [c for name, group in libraries.items() if name not in beside for c in group]
    if not rivals:
        return

    goal_library, goal = case.goal if case.goal and size >= PYTHON_FROM else (None, None)
    if case.op == "logical_not" and size >= BEYOND_CACHE:
        goal_library, goal = MEMORY, MEMORY_TARGET
    elif case.op == "logical_not" and label != "2^16":
        goal_library = None
    goal_peers = [c for c in libraries.get(goal_library, []) if c.is_own_op]

    ours = {threads: compiled.ours(case, threads) for threads in thread_counts}
    race(list(ours.values()), [rivals, goal_peers, *beside.values()], prepare(case, size), rounds)

    for threads, us in ours.items():
        name = f"{case.name}, {label}, {threads}t"
        others = [f"{n.split()[-1]} {rate(fastest(g, threads), size)}" for n, g in beside.items()
                  if threads == 1 or n == MEMORY]  # fmt: skip
        best, named = fastest(rivals, threads), fastest(goal_peers, threads)
        named = best if goal_library == FASTEST else named
        for peer in dict.fromkeys(filter(None, (best, named))):
            notes = [f"{rate(us, size)} against {rate(peer, size)}", *others * (peer is best)]
            target = goal if peer is named else 1.0
            row = report.row(name, peer.name, peer.seconds / us.seconds, target, "; ".join(notes))
            yield row | figures(case, us, libraries) if peer is best else row


def means(rows: list[Row]) -> Iterator[Row]:
    """Geometric means of the rows against the fastest peer, which is each case's first."""
    ratios = {r["case"]: r["ratio"] for r in reversed(rows)}
    for label in ("2^16", "2^26"):
        for threads in (1, 2):
            for part, cases in ({"all": CASES} | FAMILIES).items():
                names = (f"{case.name}, {label}, {threads}t" for case in cases)
                found = [ratios[name] for name in names if name in ratios]
                if len(found) > 1:
                    yield report.row(
                        f"geometric mean of {part}, {label}, {threads}t",
                        FASTEST,
                        statistics.geometric_mean(found),
                        MEAN_TARGET if part == "all" else None,
                        f"{len(found)} rows",
                    )


def avx2_rows(only: str) -> list[Row]:
    """Libraries choose their code once, so holding them all to AVX2 takes another process."""
    command = [sys.executable, __file__, "--only", only, "--sizes", "2^16", "--threads", "1"]
    os.sched_setaffinity(0, CORES)
    subprocess.run(command, env=os.environ | AVX2_ONLY, check=True, stdout=subprocess.DEVNULL)
    return [r | {"case": f"{r['case']}, AVX2"} for r in published()]


def published() -> list[Row]:
    return json.loads(Path(report.BUILD, "bench", "kernels.json").read_text())


def parse_arguments() -> argparse.Namespace:
    parser = report.arguments(__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="such as '^normal (f32|bf16)'")
    parser.add_argument("--sizes", nargs="+", choices=SIZES)
    parser.add_argument("--threads", nargs="+", type=int, choices=(1, 2))
    parser.add_argument("--keep", action="store_true", help="keep the last run's other rows")
    options = parser.parse_args()
    options.sizes = options.sizes or (["2^4", "2^16"] if options.quick else list(SIZES))
    options.threads = options.threads or ([1] if options.quick else [1, 2])
    return options


def main() -> None:
    options = parse_arguments()
    np.seterr(divide="ignore")  # the logarithm of a uniform that came out as 0
    rows = []
    for label in options.sizes:
        print(f"timing {label} elements", file=sys.stderr)
        rounds = 2 if SIZES[label] >= BEYOND_CACHE else 5
        for case in CASES + (LAW_CASES + COUNT_CASES) * (label in LAW_SIZES):
            if re.search(options.only, case.name):
                rows += measure(case, label, options.threads, rounds)
    if "2^16" in options.sizes and not options.quick:
        rows += (awkward.measure(c) for c in awkward.cases() if re.search(options.only, c.name))
    if not rows:
        sys.exit("no case with a peer matches those options")
    if options.keep:
        fresh = {r["case"] for r in rows}
        rows[:0] = [r for r in published() if r["case"] not in fresh and r["peer"] != FASTEST]
    rows += means(rows)
    paths = compiled.code_paths()
    if "Seedwell avx512" in paths:
        rows += avx2_rows(options.only)
    report.publish("kernels", rows)
    print(f"\nCode in use: {paths}. G/s is 10^9 elements a second.")
    print("oneMKL's f64 has only 32 random bits, so f64 rows are against the other peers.")


if __name__ == "__main__":
    main()

"""Estimates pi on Dask, with the same digits for any number of workers and through retries.

python dask_pi.py --workers 4 --fail-once 3
"""

import argparse
import tempfile
from pathlib import Path

import seedwell
from dask.distributed import Client, LocalCluster

TASKS, POINTS = 16, 250_000


def count_hits(cursor: seedwell.Cursor, task: int, trap: Path | None) -> int:
    # The numbers belong to the task, not to the worker that runs it or to the attempt.
    own = cursor.child(task)
    x = own.uniform(POINTS, dtype="f64")
    if trap and not trap.exists():
        trap.touch()
        print(f"task {task} fails half-way", flush=True)
        raise RuntimeError("a lost node")
    y = own.uniform(POINTS, dtype="f64")
    return int((x * x + y * y < 1).sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--key", default="pi-1", help="the same key gives the same numbers")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--fail-once", type=int, metavar="TASK", help="show a retry")
    args = parser.parse_args()

    # One request in all. The workers need neither the daemon nor a token.
    cursor = seedwell.local("seeds").cursor(key=args.key).split(TASKS)
    cluster = LocalCluster(n_workers=args.workers, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as dask, tempfile.TemporaryDirectory() as folder:
        traps = [
            Path(folder, "sprung") if task == args.fail_once else None for task in range(TASKS)
        ]
        hits = dask.gather(dask.map(count_hits, [cursor] * TASKS, range(TASKS), traps, retries=1))
    print(f"pi is about {4 * sum(hits) / (TASKS * POINTS)}")


if __name__ == "__main__":
    main()

"""Each kind of request on each store, beside a grant, which is what the daemon is tuned for."""

import json
import random
import time
from collections.abc import Iterable, Iterator
from typing import Any

import servers
from daemons import Daemon, Http
from report import versus

Json = dict[str, Any]
Timings = Iterator[tuple[str, float]]
BATCH = 500


def in_batches(http: Http, operations: Iterable[Json]) -> tuple[float, list[Json]]:
    """Seconds for each operation, and their results."""
    listed = list(operations)
    bodies = [
        json.dumps({"operations": listed[first : first + BATCH]}).encode()
        for first in range(0, len(listed), BATCH)
    ]
    started = time.perf_counter()
    answers = [http.expect("POST", "/v1/batch", body) for body in bodies]
    seconds = time.perf_counter() - started
    return seconds / len(listed), [result for answer in answers for result in answer["results"]]


def on_generator(op: str, number: int, **fields: Any) -> Json:
    return {"op": op, "name": f"n{number}", "device": "cpu", **fields}


def generators(daemon: Daemon, count: int, rng: random.Random) -> Timings:
    http = daemon.client(validate=False)
    seconds, _ = in_batches(http, (on_generator("create", i) for i in range(count)))
    grants = [
        on_generator("grant", rng.randrange(count), increment=4 * count, key=f"k{i}")
        for i in range(count)
    ]
    each, granted = in_batches(http, grants)
    yield "grant", each
    yield "grant under a known key", in_batches(http, rng.sample(grants, count))[0]
    yield "new generator", seconds
    yield "reseed", in_batches(http, (on_generator("seed", i) for i in range(count)))[0]

    first = granted[0]
    receipt = {"op": "receipt", "grant": first["record"], "address": "a", "digest": "d" * 24}
    receipt |= {name: first[name] for name in ("name", "device", "seed")}
    receipts = ({**receipt, "offset": 4 * i, "increment": 4} for i in range(count))
    yield "receipt of a draw", in_batches(http, receipts)[0]

    daemon.stop()
    http, page = daemon.start().client(validate=False), {"next": ""}
    started = time.perf_counter()
    while "next" in page:
        page = http.get(f"/v1/generators?limit=1000&after={page['next']}")
    yield "generator in a list", (time.perf_counter() - started) / count


def pools(daemon: Daemon, count: int, rng: random.Random) -> Timings:
    http, size = daemon.client(validate=False), 900_000_000
    http.put("/v1/pools/p", low=0, high=size)
    seeds = sorted(rng.sample(range(size), 5 * count))
    started = time.perf_counter()
    for first in range(0, len(seeds), 10_000):
        http.post("/v1/pools/p/exclusions", seeds=seeds[first : first + 10_000], reason="old")
    yield "excluded seed", (time.perf_counter() - started) / len(seeds)

    plans = ({"op": "plan", "name": f"c{i}", "items": 1, "pool": "p"} for i in range(count))
    yield "claim", in_batches(http, plans)[0]
    http.put("/v1/plans/many", items=10**6, pool="p")
    rerolls = ({"op": "reroll", "name": "many", "item": i, "reason": "r"} for i in range(count))
    seconds, runs = in_batches(http, rerolls)
    yield "reroll", seconds
    receipt = {"op": "receipt", "name": "many", "exit_status": 0}
    receipts = ({**receipt, "item": run["item"], "seed": run["seed"]} for run in runs)
    yield "receipt of an item", in_batches(http, receipts)[0]


def on_store(store: str, count: int, *options: str) -> list[Json]:
    rng = random.Random(1)
    with servers.seedwell(1, *options) as daemon:
        seconds = dict([*generators(daemon, count, rng), *pools(daemon, count, rng)])
    return [
        versus(f"{case}, on {store}", "our grant", each, seconds["grant"], None)
        for case, each in seconds.items()
    ]


def rows(quick: bool) -> list[Json]:
    count = 2_000 if quick else 20_000
    with servers.postgres() as (_, database):
        url = database.new_database()
        return on_store("SQLite", count) + on_store("PostgreSQL", count, "--store", url)

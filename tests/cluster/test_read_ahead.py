"""On PostgreSQL the daemon reads ahead, which saves round trips and changes no answer."""

import contextlib
import random

import pytest
from cable import Cable

COUNT = 200


def on(name, op, **fields):
    return {"op": op, "name": name, "device": "cpu", **fields}


@pytest.fixture
def measure(postgres, make_daemon):
    """Sends a batch to a daemon with cold caches, and insists on few round trips."""
    with contextlib.closing(Cable(postgres.port)) as cable:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{cable.port}/")
        daemon = make_daemon("--store", url).start()

        def send(case, operations):
            http = daemon.restart().client(validate=False)
            http.get("/v1/checkpoint")
            before = cable.round_trips
            results = http.post("/v1/batch", operations=operations)["results"]
            print(case, cable.round_trips - before)
            assert cable.round_trips - before < COUNT / 4, case
            return results

        yield send
        daemon.stop()


def test_a_batch_takes_few_round_trips(measure):
    rng, names = random.Random(1), [f"g{i}" for i in range(COUNT)]
    measure("new generators", [on(name, "create") for name in names])
    grants = [on(name, "grant", increment=4096, key=name * 40) for name in names]
    granted = measure("grants", grants)
    order = rng.sample(range(COUNT), COUNT)
    assert measure("known keys", [grants[i] for i in order]) == [granted[i] for i in order]
    (listed,) = measure("a list", [on("g0", "grant", increment=4, keys=names)])
    assert measure("a known list", [on("g0", "grant", increment=4, keys=names)]) == [listed]

    def receipt(grant, offset):
        fields = {"grant": grant["record"], "seed": grant["seed"], "offset": offset}
        return on(grant["name"], "receipt", **fields, increment=4, address="a", digest="d")

    kept = measure("receipts of many grants", [receipt(granted[i], 0) for i in order])
    kept += measure("receipts of one grant", [receipt(granted[0], 4 * i) for i in order])

    claims = [{"op": "plan", "name": f"c{i}", "items": 1} for i in range(COUNT)]
    claimed = measure("claims", claims)
    measure("known claims", [claims[i] for i in order])
    done = {"op": "receipt", "item": 0, "exit_status": 0}
    receipts = [done | {"name": f"c{i}", "seed": claimed[i]["seed"]} for i in order]
    kept += measure("receipts of claims", receipts)

    rerolls = [{"op": "reroll", "name": "p", "item": i, "reason": "r"} for i in order]
    runs = measure("rerolls", [{"op": "plan", "name": "p", "items": COUNT}, *rerolls])[1:]
    rng.shuffle(runs)
    receipts = [done | {name: run[name] for name in ("name", "item", "seed")} for run in runs]
    kept += measure("receipts of rerolled items", receipts)
    assert not any("flag" in receipt for receipt in kept)


def test_receipts_see_those_before_them_through_refusals_and_other_daemons(
    postgres, make_daemon, seedwelld
):
    rng, options = random.Random(2), ("--store", postgres.new_database())
    first, other = make_daemon(*options).start(), make_daemon(*options).start()
    clients = [daemon.client(first.token, validate=False) for daemon in (first, other)]
    grant = clients[0].post("/v1/generators/default/cpu/grants", increment=4000)
    clients[0].put("/v1/plans/p", items=300)
    seeds = [clients[0].get(f"/v1/plans/p/items/{i}")["seed"] for i in range(300)]
    digests, statuses, http = {}, {}, clients[0]
    for _ in range(60):
        http = rng.choice(clients) if rng.random() < 0.3 else http
        draws = [(4 * rng.randrange(700), rng.choice("ab")) for _ in range(rng.randint(1, 40))]
        exits = [(rng.randrange(300), rng.randrange(3)) for _ in range(rng.randint(0, 20))]
        fields = {"grant": grant["record"], "seed": grant["seed"], "increment": 4, "address": "a"}
        operations = [on("default", "receipt", **fields, offset=o, digest=d) for o, d in draws]
        operations += [
            {"op": "receipt", "name": "p", "item": item, "seed": seeds[item], "exit_status": status}
            for item, status in exits
        ]
        if rng.random() < 0.2:
            operations.append(on("absent", "grant", increment=4))
            assert http.call("POST", "/v1/batch", {"operations": operations}).code == 404
            continue
        results = http.post("/v1/batch", operations=operations)["results"]
        for (offset, digest), result in zip(draws, results, strict=False):
            assert ("flag" in result) == (digests.setdefault(offset, digest) != digest)
        for item, status in exits:
            statuses[item] = status if statuses.get(item, 1) else 0
    progress = http.get("/v1/plans/p/progress")
    assert progress["done"] == list(statuses.values()).count(0)
    assert progress["failed"] == len(statuses) - progress["done"]
    seedwelld("check", *options)

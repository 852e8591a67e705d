"""A plan's seeds from its records, as docs/formats.md specifies them."""

import numpy as np


def pool_seeds(run, count):
    size, skips = run["high"] - run["low"], run.get("skips", [])
    values = np.setdiff1d(np.arange(count + len(skips)) + run["position"], skips).astype(np.uint64)
    bits = np.uint64(max(1, ((size - 1).bit_length() + 1) // 2))
    mask, pending = np.uint64(2 ** int(bits) - 1), np.ones(len(values), bool)
    while pending.any():
        half = [values[pending] & mask, values[pending] >> bits]
        for number in range(8):
            z = (half[1 - number % 2] | np.uint64(number << 32)) * np.uint64(0x9E3779B97F4A7C15)
            z += np.uint64(run["pool_key"])
            z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
            z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
            half[number % 2] ^= (z ^ z >> np.uint64(31)) & mask
        values[pending] = half[1] << bits | half[0]
        pending &= values >= size
    return (values + np.uint64(run["low"] + (run["high_bits"] << 32))).tolist()


def seed_names(run):
    return [run["seed_name"]] if "seed_name" in run else run.get("seed_names", [None])


def run_seeds(run):
    if "replayed" in run:
        return np.frombuffer(bytes.fromhex(run["replayed"]), "<u8").tolist()
    return pool_seeds(run, int(run["count"]) * len(seed_names(run)))


def plan_table(http, name):
    """Each present seed, by its item's name or number and its own name."""
    table, names = {}, {}
    plan = http.get(f"/v1/plans/{name}")
    for run in plan.get("named_runs") or plan["runs"]:
        items = range(run["item"], run["item"] + int(run["count"]))
        names.update(zip(items, run.get("names", []), strict=False))
        keys = [(names.get(item, item), seed) for seed in seed_names(run) for item in items]
        table.update(zip(keys, run_seeds(run), strict=True))
    return table


def plan_seeds(http, name):
    return list(plan_table(http, name).values())

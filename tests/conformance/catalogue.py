"""The draws whose bits are frozen: every op and dtype, through each branch of the specification."""

import hashlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from . import count_catalogue, law_catalogue
from .driver import Draw, Tensor
from .dtypes import FLOATS, INTEGERS, STORAGE, narrow

FROZEN = Path(__file__).with_name("digests.txt")
INF = float("inf")

# The second parameters are in no way round, and the later ones reach subnormals and overflow.
FLOAT_ARGS = {
    "uniform": [(0, 1), (-0.3, 77.7), (-1, 0), (-3e-7, 2e-7), (-6e4, 6e4)],
    "normal": [(0, 1), (0.3, 1.7), (0, 1e-6), (0, 3e4), (5, 0)],
    "lognormal": [(0, 1), (0.3, 1.7), (0, 60), (-300, 400)],
    "exponential": [(1,), (0.37,), (1e6,)],
    "gumbel": [(0, 1), (0.3, 1.7)],
    "truncated_normal": [
        *((0, 1, *ends) for ends in [(-2, 2), (3, 4), (-1, 1), (-INF, -0.1), (-0.3, INF)]),
        *((0.3, 1.7, *ends) for ends in [(-0.9, 30.1), (-2.2, -1.9), (0.7, 1.1), (50.1, INF)]),
    ],
    "gamma": [(2.5, 1), (0.37, 1.7), (1, 1), (0.004, 1), (300.3, 0.01), (6e4, 1e-3), (1e9, 1e-5)],
}
WIDE_ARGS = {
    "f32": {
        "uniform": [(-3e38, 3e38), (0, 1e-40)],
        "normal": [(0, 1e-40), (0, 2e38)],
        "exponential": [(1e38,)],
    },
    "f64": {
        "uniform": [(-1e308, 1e308), (0, 1e-310)],
        "normal": [(0, 1e-310), (0, 1e308)],
        "exponential": [(1e308,)],
    },
}
WIDE_ARGS["bf16"] = WIDE_ARGS["f32"]
RANGES = [(0, 1), (0, 100), (-7, 8), (0, 256), (-128, 128), (0, 1000), (0, 50257), (0, 2**16)]
RANGES += [(-(10**9), 10**9), (0, 3 * 10**9), (0, 2**32), (-(10**18), 10**12), (0, 3 * 2**62)]
RANGES += [(-(2**63), 2**63), (0, 2**63 + 1), (0, 2**64)]
PROBABILITIES = [0, 1, 0.5, 0.3, 1e-4, 1.5 / 256, 1 - 2.0**-30, 5e-324]
SEED, OFFSET = 0x0123456789ABCDEF, 2**34 + 12
# Poisson's retries are too rare to meet by chance. At each of these rates, that element has one.
POISSON_RETRIES = {7.7: 40083313, 39.9: 40083313, 100.3: 280636, 1e9: 124910}


def noise(dtype, count):
    """Arbitrary bit patterns, led by the special ones."""
    data = hashlib.shake_128(dtype.encode()).digest(count * STORAGE[dtype].itemsize)
    stored = np.frombuffer(data, STORAGE[dtype]).copy()
    special = [0.0, -0.0, INF, -INF, 1e-310, -1e-40, 1e-7, 65504, 3.38e38, 1.7e308] * 4
    stored[: len(special)] = narrow(special, dtype)
    stored.view(f"u{stored.itemsize}")[len(special) :][:8] = 2 ** (8 * stored.itemsize) - 1  # NaN
    return Tensor(dtype, stored)


def fractions(dtype, *shape):
    """Numbers from 0 to 1 of many magnitudes, with both ends among them."""
    units = noise("f64", max(100, np.prod(shape))).stored.view(np.uint64)[::-1][: np.prod(shape)]
    values = np.ldexp((units >> 11) * 2.0**-53, -((units & 3) ** 2).astype(int))
    values[1::17], values[2::19], values[5::23] = 0, 1, 1e-42
    return Tensor(dtype, narrow(values, dtype).reshape(shape))


def float_calls():
    for op, common in FLOAT_ARGS.items():
        for dtype in FLOATS:
            for place, args in enumerate(common + WIDE_ARGS.get(dtype, {}).get(op, [])):
                # The first is long enough to hold the rarest retries, 1 in 2048 pairs.
                yield op, dtype, 601 if dtype == "f64" else 2001 if place else 40001, args


def integer_calls():
    for dtype in INTEGERS:
        yield "bits", dtype, 2001, ()
        limits = np.iinfo(STORAGE[dtype])
        for low, high in RANGES:
            if limits.min <= low and high - 1 <= limits.max:
                yield "randint", dtype, 3001, (low, high)
    for dtype in ("i32", "i64"):
        for rate in (0, 1e-3, 0.37, 4, 23.9, 39.9, 40, 100.3, 2**12, 2**12 + 0.5, 1e9):
            yield "poisson", dtype, 601 if rate > 2**12 else 10001, (rate,)
        for weights in FLOATS:
            for count in (1, 3, 16, 17, 1000):
                yield "categorical", dtype, 1001, (fractions(weights, count),)
            yield "categorical", dtype, (7, 33), (fractions(weights, 7, 50),)
            yield "categorical", dtype, (300, 1), (fractions(weights, 300, 9),)
    for dtype in ("i32", "u32", "i64", "u64"):
        for count in (1, 2, 6, 256, 257, 1000, 4096, 4097, 70001):
            yield "randperm", dtype, count, ()
    yield "poisson", "i64", 601, (1e15,)


def mask_calls():
    for p in PROBABILITIES:
        yield "bernoulli", "bool", 200001 if p == 0.3 else 5001, (p,)  # long enough to tie twice
        yield "bernoulli_packed", "u8", 2001, (p,)
    for dtype in (*INTEGERS, *FLOATS):
        yield "bernoulli", dtype, 5001, (0.3,)
    for dtype in FLOATS:
        yield "bernoulli", "bool", 30001, (fractions(dtype, 30001),)
        for op in ("dropout", "dropout_backward"):
            for p in (0, 0.1, 1):
                yield op, dtype, 5001, (noise(dtype, 5001), p)
    yield "stochastic_round", "bf16", 20001, (noise("f32", 20001),)


def by_op_and_dtype():
    """Each group ends with its second call again, as two slices far into a huge draw."""
    groups = defaultdict(list)
    for op, dtype, shape, args in (*float_calls(), *integer_calls(), *mask_calls()):
        groups[f"{op} {dtype}"].append(Draw(op, dtype, shape, args, SEED, OFFSET))
    for dtype in ("i32", "i64"):
        for rate, at in POISSON_RETRIES.items():
            draw = Draw("poisson", dtype, 99, (rate,), SEED, OFFSET, 2**30, at - 50)
            groups[f"poisson {dtype}"].append(draw)
    for draws in groups.values():
        model = draws[min(1, len(draws) - 1)]
        whole = 2**31 - 1 if model.op == "randperm" and "32" in model.dtype else 2**52 + 3
        count = 601 if model.op == "randperm" else model.shape
        # A block number that carries out of 32 bits lies at a multiple of 2^36 for every field.
        for start in (min(2**36, whole // 2) - 301, whole - count):
            draws.append(
                Draw(model.op, model.dtype, count, model.args, 2**64 - 1, 2**64 - 8, whole, start)
            )
    return dict(groups)


GROUPS = by_op_and_dtype() | law_catalogue.GROUPS | count_catalogue.GROUPS


def digest(stored, name):
    return hashlib.sha256(b"".join(stored(d).tobytes() for d in GROUPS[name])).hexdigest()[:32]


def frozen():
    return dict(line.rsplit(maxsplit=1) for line in FROZEN.read_text().splitlines())


def departures(stored):
    """The groups for which `stored(draw)` does not give the frozen digest."""
    digests = frozen()
    return [name for name in GROUPS if digest(stored, name) != digests[name]]

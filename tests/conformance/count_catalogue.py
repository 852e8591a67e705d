"""The frozen draws of the discrete laws, and of choosing and ordering."""

import hashlib
from collections import defaultdict

import numpy as np

from .driver import Draw, Tensor
from .dtypes import FLOATS, INTEGERS, STORAGE, narrow
from .law_catalogue import HUGE, INF, OFFSET, SEED, TINY, crossed

MOST = 2**63 - 1
FAR = (2**64 - 1, 2**64 - 8, 2**56)  # a seed, an offset and the size of a huge draw

RATES = [3.7, 0, TINY, 1e-3, 0.37, 10.99, 11, 23.9, 39.99, 40, 100.3, 4097.5, 1e9]
TRIALS = [100, 0, 1, 7, 39, 40, 41, 999, 10**8, 6 * 10**16 + 1, MOST]
CHANCES = [0.3, 0, 1, 0.5, 0.51, 0.97, 1e-3, 6e-17, 1e-17, TINY, 1 - 2.0**-53]
URNS = [(50, 70, 30), (0, 0, 0), (0, 5, 3), (5, 0, 3), (5, 7, 0), (5, 7, 12), (1, 1, 1)]
URNS += [(40, 40, 40), (41, 41, 41), (700, 300, 900), (700, 300, 200), (300, 700, 900)]
URNS += [(10**9, 10**9, 10**9), (7, 2**62, 2**61), (50, 2**62, 2**61), (2**33, 2**62, 2**33)]
URNS += [(2**62, 2**62 - 1, 2**62 + 5)]

# The dtypes of each law's parameters, and rows of them. The first row is the ordinary one.
ROWS = {
    "poisson": (["f64"], crossed([*RATES, 1e16, 9.223372006484771e18])),
    "binomial": (["i64", "f64"], crossed(TRIALS, CHANCES)),
    "negative_binomial": (
        ["f64", "f64"],
        crossed([5, TINY, 0.37, 1e6], [0.3, 0.1, 1, 0.999, 1e-12]),
    ),
    "hypergeometric": (["i64"] * 3, URNS),
    "geometric": (["f64"], crossed([0.3, 1, 0.999, 1e-5, 1e-11, 1e-14, 2.0**-57])),
    "logseries": (["f64"], crossed([0.6, 0, TINY, 1e-9, 0.999, 1 - 1e-13, 1 - 2.0**-53])),
    "zipf": (["f64"], crossed([2, 1 + 2.0**-52, 1.001, 1.05, 1.5, 7.7, 1e4, INF])),
}


def tensor(dtype, values):
    stored = narrow(values, dtype) if dtype in FLOATS else np.array(values, STORAGE[dtype])
    return Tensor(dtype, stored)


def columns(dtypes, rows):
    return tuple(map(tensor, dtypes, zip(*rows, strict=True)))


def noise(dtype, *shape):
    size = int(np.prod(shape)) * STORAGE[dtype].itemsize
    stored = np.frombuffer(hashlib.shake_128(dtype.encode()).digest(size), STORAGE[dtype])
    return Tensor(dtype, (stored & 1 if dtype == "bool" else stored).reshape(shape))


def weights(dtype, *shape):
    """Of many magnitudes, with zeros among them."""
    units = noise("u64", int(np.prod(shape))).stored
    values = np.ldexp(1 + (units >> 11) * 2.0**-53, -((units & 3) ** 2).astype(int))
    values[2::7] = 0
    return tensor(dtype, values.reshape(shape))


def here(op, dtype, shape, *args):
    return Draw(op, dtype, shape, args, SEED, OFFSET)


def law_draws():
    for op, (dtypes, rows) in ROWS.items():
        yield here(op, "i64", (-(-900 // len(rows)), len(rows)), *columns(dtypes, rows))
        args = columns(["f32"], rows[:1]) if op == "poisson" else rows[0]
        for start in (2**33 - 21, 2**56 - 143):
            yield Draw(op, "i64", 143, args, *FAR, start)
    yield here("poisson", "i64", 51, 9e18)
    yield here("poisson", "i32", (20, len(RATES)), tensor("f32", RATES))
    yield here("binomial", "i64", (50, 2), tensor("u8", [9, 200]), tensor("bf16", [0.3, 0.6]))
    yield here("binomial", "i64", (50, 2), tensor("f64", [9, 1e18]), 0.3)
    yield here("geometric", "i64", (50, 3), tensor("f64", [1e-19, 1e-30, TINY]), 1)


def integer_draws():
    for dtype in INTEGERS:
        least, most = (int(x) for x in (np.iinfo(STORAGE[dtype]).min, np.iinfo(STORAGE[dtype]).max))
        rows = [(0, 1), (3, 100), (least, most), (least, most // 2), (most - 1, most)]
        for op in ("randint", "randint_closed"):
            yield here(op, dtype, (40, len(rows)), *columns([dtype] * 2, rows))
        yield here("randint", dtype, (20, 3), tensor("f64", [least, 0, 99]))
        yield here("randint", dtype, (20, 2), tensor(dtype, [least, most]), most + 1)
        yield Draw("randint_closed", dtype, 43, (least + 1, most), *FAR, 2**56 - 43)
    yield here("randint", "i64", (20, 2), tensor("i8", [-9, 0]), tensor("u64", [2**63, 1]))
    yield here("randint_closed", "bool", (40, 3), *columns(["bool"] * 2, [(0, 0), (0, 1), (1, 1)]))


def split_draws():
    op = "multinomial"
    for count in (1, 2, 3, 6, 17):
        yield here(op, "i64", (30, count), weights("f64", count), 200)
    yield here(op, "i64", (len(TRIALS), 9), weights("f32", len(TRIALS), 9), tensor("i64", TRIALS))
    yield here(op, "i64", (300, 3), tensor("f64", [6e-17, 1, TINY]), 6 * 10**16)
    yield here(op, "i64", (9, 5), tensor("f64", [0, 0, 1e290, 1e290, 0]), 9)
    yield Draw(op, "i64", (4, 8), (weights("bf16", 8), 50), *FAR, 2**56 - 32)
    op = "multivariate_hypergeometric"
    colors = tensor("i64", [5, 0, 300, 70, 1, 0, 900])
    yield here(op, "i64", (60, 7), colors, tensor("u16", [0, 1, 30, 600, 1275, 1276] * 10))
    yield here(op, "i64", (20, 3), tensor("u64", [2**62, 7, 2**61]), 2**62)
    yield here(op, "i64", (30, 5), tensor("u8", noise("u8", 30, 5).stored | 16), 80)
    yield Draw(op, "i64", (4, 2), (tensor("f32", [90, 70]), 80), *FAR, 2**56 - 8)


def choice_draws(dtype):
    for floats in FLOATS:
        logits = noise("u16", 3, 300).stored / 2**12 - 8
        logits[:, 1::5] = -INF
        yield here("categorical_logits", dtype, (3, 101), tensor(floats, logits))
        yield here("choose_weighted", dtype, (3, 5), weights(floats, 3, 9))
    yield here("categorical_logits", dtype, (2, 99), tensor("f64", [[-HUGE, HUGE], [-900, -901]]))
    yield here("choose_weighted", dtype, (9, 6), tensor("f64", [TINY, 1e-310, HUGE, 0, 1, 2, TINY]))
    yield here("choose_weighted", dtype, (2, 40), weights("f32", 1001))
    yield here("choose_weighted", dtype, 600, weights("f64", 700))
    yield Draw(
        "choose_weighted", dtype, (2, 4), (weights("f64", 4 + 1),), *FAR[:2], 2**55, 2**55 - 8
    )
    # At 2^24 items and at 3 * 2^61, many steps read a second field.
    most = 2**31 if dtype == "i32" else 3 * 2**61
    for shape, n in [(1, 1), ((70, 3), 3), ((3, 601), 601), ((9, 5), 52), ((2, 400), 1000)]:
        yield here("choose", dtype, shape, n)
    for n in (7000, 2**24, 2**24 + 1, most):
        yield here("choose", dtype, (2, 600), n)
    yield Draw("choose", dtype, (5, 4), (9,), *FAR, 2**56 - 20)


def shuffle_draws():
    for op in ("shuffle", "shuffle_each"):
        for dtype in STORAGE:
            for axis in (0, -1):
                yield here(op, dtype, (19, 7), noise(dtype, 19, 7), axis)
        yield here(op, "i64", 1201, noise("i64", 1201), 0)


def grouped():
    groups = defaultdict(list)
    for draw in (
        *(*law_draws(), *integer_draws(), *split_draws()),
        *(*choice_draws("i32"), *choice_draws("i64"), *shuffle_draws()),
    ):
        suffix = " tensors" if draw.op in ("poisson", "randint") else ""
        groups[f"{draw.op} {draw.dtype}{suffix}"].append(draw)
    return dict(groups)


GROUPS = grouped()

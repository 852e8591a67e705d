"""Calls of the tensor ops on awkward values, for comparing one build with another."""

import numpy as np

from .catalogue import noise
from .driver import Draw, Tensor
from .dtypes import FLOATS, STORAGE, narrow

COUNT = 777
PARTS = {"complex64": "f32", "complex128": "f64"}
COMPARISONS = ("less", "less_equal", "greater", "greater_equal")


def operand(dtype, seed):
    """Arbitrary bit patterns and special floats, mixed with small numbers that often tie."""
    rng, part = np.random.default_rng(seed), PARTS.get(dtype, dtype)
    count = COUNT * STORAGE[dtype].itemsize // STORAGE[part].itemsize
    small = rng.integers(-2, 3, count)
    if part in FLOATS:
        wild, small = rng.permutation(noise(part, count).stored), narrow(small * 0.75, part)
    else:
        wild = np.frombuffer(rng.bytes(count * STORAGE[part].itemsize), STORAGE[part])
    mixed = np.where(rng.random(count) < 0.5, wild, small.astype(STORAGE[part]))
    return Tensor(dtype, mixed.view(STORAGE[dtype]))


def calls():
    for dtype in STORAGE:
        x, y = operand(dtype, 1), operand(dtype, 2)
        for out in STORAGE:
            yield "cast", out, (x,)
            yield "logical_not", out, (x,)
        for other in (y,) if dtype == "bool" else (y, 1):
            for op in ("logical_and", "logical_or", "equal", "not_equal"):
                yield op, "bool", (x, other)
            for op in () if dtype in PARTS else COMPARISONS:
                yield op, "bool", (x, other)
            for op in ("add", "mul"):
                yield op, dtype, (x, other)
            yield "where", dtype, (operand("bool", 3), x, other)


def results(driver):
    return {
        f"{op} of {[getattr(arg, 'dtype', arg) for arg in args]} as {dtype}": driver.stored(
            Draw(op, dtype, COUNT, args)
        ).tobytes()
        for op, dtype, args in calls()
    }

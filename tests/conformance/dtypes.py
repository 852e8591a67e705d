"""Seedwell's dtypes in NumPy, which has no bf16: those values travel as 16-bit patterns."""

import numpy as np

FLOATS = ("f16", "bf16", "f32", "f64")
INTEGERS = tuple(f"{sign}{bits}" for bits in (8, 16, 32, 64) for sign in "ui")

STORAGE = {
    "bool": np.dtype(np.uint8),
    "bf16": np.dtype(np.uint16),
    "complex64": np.dtype(np.complex64),
    "complex128": np.dtype(np.complex128),
    **{
        name: np.dtype(f"{name[0]}{int(name[1:]) // 8}")
        for name in (*INTEGERS, "f16", "f32", "f64")
    },
}

# Bits in the significand, the exponent of the least subnormal, and the greatest finite value.
FORMATS = {
    "f16": (11, -24, 65504.0),
    "bf16": (8, -133, float.fromhex("0x1.fep127")),
    "f32": (24, -149, float(np.finfo(np.float32).max)),
    "f64": (53, -1074, float(np.finfo(np.float64).max)),
}


def widen(stored, dtype):
    """Floats as f64; anything else as it is."""
    if dtype == "bf16":
        stored = (stored.astype(np.uint32) << 16).view(np.float32)
    with np.errstate(invalid="ignore"):
        return stored.astype(np.float64) if dtype in FLOATS else stored


def spacing(values, dtype):
    """The gap between the dtype's values in the binade of each."""
    digits, least, _ = FORMATS[dtype]
    exponent = np.where(values == 0, least, np.frexp(values)[1] - digits)
    return np.ldexp(1.0, np.maximum(exponent, least))


def rounded(values, dtype, how=np.rint):
    """The f64 values rounded once to the dtype's precision, but still held as f64."""
    values = np.asarray(values, np.float64)
    step = spacing(values, dtype)
    result = how(values / step) * step
    return np.where(np.abs(result) > FORMATS[dtype][2], np.copysign(np.inf, result), result)


def narrow(values, dtype):
    """The stored form of the nearest values, ties to even."""
    exact = rounded(values, dtype)
    if dtype == "bf16":
        return (exact.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return exact.astype(STORAGE[dtype])

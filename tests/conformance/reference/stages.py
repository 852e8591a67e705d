"""What the laws share, from docs/laws.md: stages, parameters and functions."""

import math
from dataclasses import replace

import numpy as np

from ..dtypes import widen
from . import page
from .reals import LN2, Reals

ATTEMPTS = 64
MAX = np.finfo(np.float64).max
m = Reals("f64")
fma, poly, exp, log, E = m.fma, m.poly, m.exp, m.log, m.E


def is_tensor(arg):
    return hasattr(arg, "stored")


def column(arg, shape):
    """A parameter's f64 value for each element of the output."""
    values = widen(arg.stored, arg.dtype) if is_tensor(arg) else arg
    return np.broadcast_to(np.asarray(values, np.float64), shape).ravel() + 0.0


def only(stream, chosen):
    return replace(stream, indices=stream.indices[chosen])


def words(stream, numbers):
    return stream.blocks(numbers).copy().view("<u8").T


def shared_words(stream, stage, t):
    return words(stream, (stream.indices >> 1) + np.uint64((ATTEMPTS * stage + t) << 56))


def word(stream, stage, t=0):
    a, b = shared_words(stream, stage, t)
    return np.where(stream.indices & 1, b, a)


def normal(stream, stage, t=0):
    first, second = m.normals(*shared_words(stream, stage, t))
    return np.where(stream.indices & 1, second, first)


def settle(stream, stage, attempt, *columns):
    """`attempt(a, b, *columns)` gives its values and then which are pending."""
    at, settled = np.arange(len(stream.indices)), None
    for t in range(ATTEMPTS):
        numbers = stream.indices[at] + np.uint64((ATTEMPTS * stage + t) << 56)
        *values, pending = attempt(*words(stream, numbers), *(c[at] for c in columns))
        settled = settled or [np.empty_like(v) for v in values]
        for kept, new in zip(settled, values, strict=True):
            kept[at] = new
        at = at[np.broadcast_to(pending, at.shape)]
        if not len(at):
            break
    return settled


def hold(x, least, greatest):
    return m.min(m.max(x, least), greatest)


def flip(x, condition):
    return np.where(condition, -x, x)


def unit(w):
    return (m.real(w >> 1) + 0.5) * 2.0**-63


def power_of_two(n):
    return np.ldexp(1.0, np.asarray(n).astype(np.int64))


def wide_log(x):
    finite = np.where(x < 2.0**-1022, log(x * 2.0**64) - 64 * LN2, log(x))
    return np.where(x == 0, -np.inf, np.where(x == np.inf, x, finite))


def wide_log1p(t):
    k = m.real(m.octave(t + 1)) - m.B
    scale = power_of_two(-k)
    return np.where(t == -1, -np.inf, fma(k, LN2, m.log1p(fma(t, scale, scale - 1))))


def expm1(x):
    x = hold(x, -64, 1023)
    magic = 1.5 * 2**52
    n = fma(x, float.fromhex("0x1.71547652b82fep+0"), magic) - magic
    r = fma(n, page.LOW[64][0], fma(n, -LN2, x))
    h = np.floor(n / 2)
    p = r * poly(r, *(1 / math.factorial(k) for k in range(1, 14)))
    return fma(p, power_of_two(h), power_of_two(h) - power_of_two(h - n)) * power_of_two(n - h)


def atan(x):
    size = np.abs(x)
    ranges = [size < 0.4142, size > 2.4142]
    t = np.select(ranges, [size, -1 / size], (size - 1) / (size + 1))
    base = np.select(ranges, [0, np.pi / 2], np.pi / 4)
    q = t * t
    odd, even = (poly(q * q, *(1 / k for k in range(first, 40, 4))) for first in (3, 1))
    return np.copysign(fma(t, fma(-q, odd, even), base), x)


def tangent(w):
    x = m.real((w | 1).view(np.int64)) * 2.0**-63
    s, c = x * poly(x * x, *page.SIN[64]), poly(x * x, *page.COS[64])
    return np.where(w & 1, c / s, s / c)


def split(a, b):
    z = m.polar(E((a >> 20 | 1) << 20), (b >> 20 | 1) << 20, b & 2**20, a & 2**20)
    return *z, a << 44 | b << 44 >> 20 | 2**23

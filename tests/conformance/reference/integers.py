"""The samplers of integers. Python's own integers do the exact products."""

import math
from dataclasses import replace

import numpy as np

from ..dtypes import STORAGE, widen
from .page import POISSON_SERIES
from .reals import LN2, Reals


def bits(stream, dtype):
    return stream.sample(lambda _, field: (field, False), STORAGE[dtype].itemsize)


def lemire(stream, n, ranges):
    def sampler(attempt, field):
        span = ranges[attempt.at]
        product = field.astype(object) * span
        return product >> n, product % 2**n < 2**n % span

    return stream.sample(sampler, n // 8)


def randint(stream, _, low, high):
    span = high - low
    if span <= 2**16 and 2**16 % span <= 2**8:
        n = 16
    elif span <= 2**32 and 2**32 % span <= 2**28:
        n = 32
    else:
        n = 64
    return low + lemire(stream, n, np.full(len(stream.indices), span, object))


def poisson_from_masses(stream, rate):
    masses = [float(Reals("f64").exp(-rate)) * 2**32]
    while (mass := masses[-1] * (rate / len(masses))) >= 2**-32:
        masses.append(mass)
    totals = np.cumsum(np.floor(masses))
    spare = 2**32 - int(totals[-1])

    def from_fractions(field):
        left = float(int(field) * spare)
        for k, mass in enumerate(masses):
            if (left := left - mass % 1 * 2**32) < 0:
                return k
        return len(masses)

    def sampler(attempt, field):
        if attempt.t == 0:
            return np.searchsorted(totals, field, "right"), field >= totals[-1]
        counts = np.array([from_fractions(word) for word in field])
        return counts, counts == len(masses)

    return stream.sample(sampler, 4)


def poisson_coefficients(rate):
    inverse, step, power, c = 1 / rate, 1 / math.sqrt(rate), rate, []
    for row in POISSON_SERIES:
        total = 0
        for term in reversed(row):
            total = total * inverse + term
        c.append(total * power)
        power *= step
    c[0] += rate - math.floor(rate)
    return c


def poisson(stream, _, rate):
    if rate < 40:
        return poisson_from_masses(stream, rate)
    m = Reals("f32" if rate <= 2**12 else "f64")

    def sampler(attempt, a, b):
        e = m.fma(m.real(16 * attempt.t), LN2, m.E(a))
        return [(z, a < 2 ** (m.W - 16)) for z in m.polar(e, b | 1, b & 1, a & 1)]

    z, whole = stream.sample(sampler, m.size, 2, pairs=True), math.floor(rate)
    return whole + np.floor(m.max(m.poly(z, *poisson_coefficients(rate)), -whole)).astype(np.int64)


def categorical(stream, _, weights):
    rows = np.atleast_2d(widen(weights.stored, weights.dtype))
    scale = 2.0 ** (62 - (rows.shape[1].bit_length() - 1))
    out = []
    for w, fields in zip(rows, bits(stream, "u64").reshape(len(rows), -1), strict=True):
        sums = np.cumsum(np.floor(w / w.max() * scale).astype(np.uint64))
        targets = fields.astype(object) * int(sums[-1]) >> 64
        out.append(np.searchsorted(sums, targets.astype(np.uint64), "right"))
    return np.array(out)


def shuffle(stream, n):
    everything = replace(stream, indices=np.arange(n, dtype=np.uint64))
    item = list(range(n))
    for i, j in enumerate(lemire(everything, 32, np.arange(1, n + 1).astype(object))):
        item[i], item[j] = item[j], i
    return np.array(item)[stream.indices]


def randperm(stream, _):
    n = stream.whole
    if n <= 256:
        return shuffle(stream, n)
    k = (n - 1).bit_length() // 2
    highs, rounds = -(-n // 2**k), max(4, 11 - k)
    keys = bits(replace(stream, indices=np.arange(2 * rounds, dtype=np.uint64)), "u32")

    def hashed(x, key):
        x = (x.astype(np.uint32) + key) * 0xD2511F53
        return ((x ^ x >> 16) * 0xCD9E8D57).astype(np.uint64)

    def mapped(i):
        low, high = i % 2**k, i >> k
        for first, second in keys.reshape(rounds, 2):
            low = (low + (hashed(high, first) >> (32 - k))) % 2**k
            high = (high + (hashed(low, second) * highs >> 32)) % highs
        return high * 2**k + low

    out = mapped(stream.indices)
    while (outside := out >= n).any():
        out[outside] = mapped(out[outside])
    return out


OPS = {op.__name__: op for op in (bits, randint, poisson, categorical, randperm)}

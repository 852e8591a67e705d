"""The discrete laws of docs/counts.md. Counts are arrays of Python's own integers."""

import itertools
from dataclasses import replace

import numpy as np

from ..dtypes import STORAGE, widen
from . import page, stages
from .laws import variate
from .reals import LN2
from .stages import E, exp, expm1, fma, log, m, only, poly, settle, wide_log1p, word

[STIRLING] = page.lists("STIRLING", page.text_of("counts.md"))
END = 2.0**63 - 2.0**31


def integers(values):
    return np.array([int(x) for x in values], object)


def fraction(w):
    return m.real(w >> 12) * 2.0**-52


def inside(w):
    return fraction(w) + 2.0**-53


def stirling(x):
    r = 1 / x
    return r * poly(r * r, *STIRLING)


def deviance(x, d):
    y = m.max(x + d, 1)
    e = m.real((m.bits(y) - m.bits(x) + m.bits(1.5)) >> 52) - m.B
    near = x * stages.power_of_two(e)
    gap = x - near
    top = d + gap
    s = top / (y + near)
    q = s * s
    logarithm = fma(s * q, poly(q, *(2 / k for k in range(3, 20, 2))), e * LN2)
    return fma(y - 0.5, logarithm, fma(s, top - 1, gap)) + stirling(y)


def invert(stream, series, end):
    u, totals = fraction(word(stream, 0)), []
    for total in series:
        totals.append(total)
        if len(totals) == end or (u < total).all():
            break
    return integers(np.argmax(np.where(u < totals[-1], u, 0.5) < np.array(totals), axis=0))


def search(stream, first, ratio):
    def series(chance, total):
        for k in itertools.count(1):
            yield total
            chance = chance * ratio(k)
            total = total + chance

    return invert(stream, series(first, first), 256)


def either(stream, condition, if_so, if_not, *columns):
    out = np.empty(len(condition), object)
    for chosen, law in ((condition, if_so), (~condition, if_not)):
        if chosen.any():
            out[chosen] = law(only(stream, chosen), *(c[chosen] for c in columns))
    return out


def poisson_small(stream, rate):
    def series(power, f, total):
        for k in itertools.count(1):
            yield total
            power, f = power * rate, f * (1 / k)
            total = fma(power, f, total)

    return invert(stream, series(exp(-rate), 1, exp(-rate)), 128)


def poisson_large(stream, rate):
    v, whole = 1 / rate, np.floor(rate)
    x = stages.normal(stream, 1) * np.sqrt(v)
    total = poly(x, *(poly(v, *row) for row in page.POISSON_SERIES))
    return integers(whole) + integers(np.floor(m.max(fma(total, rate, rate - whole), -whole)))


def poisson(stream, rate):
    return either(stream, rate < 40, poisson_small, poisson_large, rate)


def negative_binomial_short(stream, n, p):
    q = 1 - p
    return search(stream, exp(n * log(p)), lambda k: m.max(fma((n - 1) * q, 1 / k, q), 0))


def negative_binomial_long(stream, n, p):
    return poisson(stream, variate(stream, 2, n, (1 - p) / p))


def negative_binomial(stream, n, p):
    is_short = (p >= 0.2) & (n * ((1 - p) / p) < 20)
    return either(stream, is_short, negative_binomial_short, negative_binomial_long, n, p)


def binomial_small(stream, n, p):
    odds = p / (1 - p)
    return search(
        stream, exp(n * wide_log1p(-p)), lambda k: m.max(fma((n + 1) * odds, 1 / k, -odds), 0)
    )


def btrs(a, b, n, p):
    q, mode = 1 - p, np.floor(fma(n, p, p))
    lead, sd = fma(n, p, -mode), np.sqrt(n * p * q)
    hb = fma(sd, 2.53, 1.15)
    ha = fma(hb, 0.0248, fma(p, 0.01, -0.0873))
    x1, x2 = mode + 1, n - mode + 1
    tilt = wide_log1p((lead + fma(p, 2, -1)) / (q * x1))
    u = inside(a) - 0.5
    edge = 0.5 - np.abs(u)
    pull = ha * (1 / edge)
    d, height = np.floor(fma(fma(pull, 2, hb), u, lead + 0.5)), inside(b) * hb
    accepted = (edge >= 0.07) & (height <= fma(hb, 0.92, -4.2))
    level = height * fma(hb, 2.83, 5.1) * sd / (hb * hb * fma(pull, 1 / edge, hb))
    limit = fma(d, tilt, stirling(x1) + stirling(x2)) - (deviance(x1, d) + deviance(x2, -d))
    return mode, d, ~accepted & ((d <= -x1) | (d >= x2) | (log(level) > limit))


def binomial_large(stream, n, p):
    mode, d, pending = btrs(*stages.words(stream, stream.indices + np.uint64(1 << 62)), n, p)
    _, d[pending] = settle(only(stream, pending), 2, btrs, n[pending], p[pending])
    return integers(mode) + integers(d)


def binomial(stream, n, p, flip=None):
    if flip is None:
        flip, p = p > 0.5, np.where(p > 0.5, 1 - p, p)
    real = n.astype(float)
    count = np.minimum(n, either(stream, real * p < 20, binomial_small, binomial_large, real, p))
    return np.where(flip, n - count, count)


def urn_small(stream, s, g, N):
    x, y = N + 1, N - g + 1
    curve = (deviance(x, -s) - stirling(x)) - (deviance(y, -s) - stirling(y))
    return search(
        stream,
        exp(fma(s, wide_log1p(-g / x), curve)),
        lambda k: (s + 1 - k) * (g + 1 - k) / (k * (N - g - s + k)),
    )


def urn_attempt(a, b, s, g, N):
    mode, mean = np.floor((s + 1) * (g + 1) / (N + 2)), s * g / N
    variance = mean * (N - g) * (N - s) / (N * (N - 1))
    width = fma(np.sqrt(variance + 0.5), 1.7155277699214135, 0.8989161620588988)
    x1, x2, x3 = mode + 1, s - mode + 1, g - mode + 1
    x4 = N - g - s + x1
    tilt = log(x2 * x3 / (x1 * x4))
    base = (stirling(x1) + stirling(x2)) + (stirling(x3) + stirling(x4))
    u = inside(a)
    d = np.floor(fma(width, (inside(b) - 0.5) / u, mean - mode + 0.5))
    curve = (deviance(x1, d) + deviance(x2, -d)) + (deviance(x3, -d) + deviance(x4, d))
    return mode, d, (d <= -x1) | (d >= x2) | (2 * log(u) > fma(d, tilt, base) - curve)


def urn_large(stream, *sizes):
    mode, d = settle(stream, 1, urn_attempt, *sizes)
    return integers(mode) + integers(d)


def hypergeometric(stream, good, bad, sample):
    taken, rare = np.minimum(sample, good + bad - sample), np.minimum(good, bad)
    s, g, N = (
        x.astype(float) for x in (np.minimum(taken, rare), np.maximum(taken, rare), good + bad)
    )
    k = either(stream, s * g <= 20 * N, urn_small, urn_large, s, g, N)
    k = np.where(good > bad, taken - k, k)
    return np.where(taken < sample, good - k, k)


def whole(x, w):
    floors = integers(np.floor(np.minimum(x, END)))
    spoilt = np.array([2 ** max(k.bit_length() - 36, 0) for k in floors], object)
    return floors - floors % spoilt + w.astype(object) % spoilt


def geometric(stream, p, _saturate=0):
    w = word(stream, 0)
    x = E(w) * (1 / np.abs(wide_log1p(-p)))
    return np.where(x < END, whole(x, w) + 1, 2**63 - 1)


def logseries(stream, p):
    return geometric(stream, exp(inside(word(stream, 1)) * wide_log1p(-p)))


def zipf_attempt(a, b, c):
    x = exp(wide_log1p(inside(a) * expm1(c * (63 * LN2))) * (1 / c))
    k = np.floor(x)
    refused = fraction(b) * k * expm1(wide_log1p(1 / k) * c) < expm1(c * LN2)
    return whole(x, b), (x >= END) | refused


def zipf(stream, a):
    return settle(stream, 0, zipf_attempt, m.max(1 - a, -1024))[0]


def randint(stream, low, high):
    a, b = stages.words(stream, stream.indices + np.uint64(1 << 62)).astype(object)
    return low + ((high - low) * (word(stream, 0).astype(object) << 128 | a << 64 | b) >> 192)


def randint_closed(stream, low, high):
    return randint(stream, low, high + 1)


def split_rows(stream, table, totals, draw_left):
    K = table.shape[1]
    out = np.zeros(table.shape, object)

    def weight(first, size):
        if first >= K:
            return 0
        if size == 1:
            return table[:, first]
        return weight(first, size // 2) + weight(first + size // 2, size // 2)

    def split(total, first, half):
        middle = first + half
        if half < 1:
            out[:, first] = total
        elif middle >= K:
            split(total, first, half // 2)
        else:
            node = replace(stream, indices=stream.indices[middle::K])
            x = draw_left(node, total, weight(first, half), weight(middle, half))
            split(x, first, half // 2)
            split(total - x, middle, half // 2)

    split(totals, 0, 2 ** (K - 1).bit_length() // 2)
    return out


def multinomial(stream, weights, n):
    def draw_left(node, total, left, right):
        p = np.where(total == 0, 0, np.minimum(left, right) / (left + right))
        return binomial(node, total, p, left > right)

    return split_rows(stream, weights, n, draw_left)


def multivariate_hypergeometric(stream, colors, sample):
    return split_rows(
        stream, colors, sample, lambda node, total, *sides: hypergeometric(node, *sides, total)
    )


# Which of each law's parameters are exact integers.
LAWS = {
    law.__name__: (law, wholes)
    for law, wholes in [
        (poisson, ()),
        (negative_binomial, ()),
        (binomial, (0,)),
        (hypergeometric, (0, 1, 2)),
        (geometric, ()),
        (logseries, ()),
        (zipf, ()),
        (randint, (0, 1)),
        (randint_closed, (0, 1)),
        (multinomial, (1,)),
        (multivariate_hypergeometric, (0, 1)),
    ]
}


def defines(draw):
    """Whether a draw belongs to this page."""
    if draw.op in ("poisson", "randint") and not any(map(stages.is_tensor, draw.args)):
        return draw.op == "poisson" and draw.args[0] > 2**62
    return draw.op in LAWS


def parameter(arg, shape, is_whole):
    if not is_whole:
        return stages.column(arg, shape)
    values = widen(arg.stored, arg.dtype) if stages.is_tensor(arg) else np.array(arg, object)
    return integers(np.broadcast_to(values, shape).ravel())


def values(stream, draw):
    (law, wholes), args, shape = LAWS[draw.op], draw.args, tuple(np.atleast_1d(draw.shape))
    if law is randint and len(args) == 1:
        args = (*args, np.iinfo(STORAGE[draw.dtype]).max + 1)
    if law in (multinomial, multivariate_hypergeometric):
        table = parameter(args[0], shape, 0 in wholes).reshape(-1, shape[-1])
        return law(stream, table, parameter(args[1], shape[:-1], True))
    return law(stream, *(parameter(arg, shape, i in wholes) for i, arg in enumerate(args)))

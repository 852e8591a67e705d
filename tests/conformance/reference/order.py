"""Choosing and ordering, from docs/choosing.md."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from ..dtypes import widen
from .integers import categorical
from .reals import Reals

M = Reals("f64")
DIGITS = 4  # of each fraction; a fifth would matter once in 2^100 steps


def categorical_logits(stream, dtype, logits):
    x = widen(logits.stored, logits.dtype)
    weights = M.exp(M.max(x - x.max(axis=-1, keepdims=True), -64))
    return categorical(stream, dtype, replace(logits, dtype="f64", stored=weights))


def fractions(stream, elements, size):
    """Each element's U, as the numerator over 2 ** (8 * size * DIGITS)."""
    total = stream.fields(elements, size).copy().view(f"<u{size}").ravel().astype(object)
    for t in range(1, DIGITS):
        fields = stream.blocks(elements + np.uint64(t << 56))[:, :size]
        total = total << 8 * size | fields.copy().view(f"<u{size}").ravel().astype(object)
    return total


def choose_row(stream, n, k, r):
    size = 4 if n <= 2**24 else 8
    moved = {}
    for s, u in enumerate(fractions(stream, np.arange(r * k, r * k + k, dtype=np.uint64), size)):
        target = s + ((n - s) * u >> 8 * size * DIGITS)
        moved[s], moved[target] = moved.get(target, target), moved.get(s, s)
    return [moved[s] for s in range(k)]


def row_numbers(stream):
    k = stream.shape[-1]
    return k, [int(i) // k for i in stream.indices[::k]]


def choose(stream, _, n):
    k, rows = row_numbers(stream)
    return np.array([choose_row(stream, n, k, r) for r in rows])


def choose_weighted(stream, _, weights):
    k, rows = row_numbers(stream)
    w = widen(weights.stored, weights.dtype)
    count = w.shape[-1]
    table = np.broadcast_to(w, (*stream.shape[:-1], count)).reshape(-1, count)
    out = []
    for r, row in zip(rows, table, strict=True):
        fields = stream.fields(np.arange(r * count, (r + 1) * count, dtype=np.uint64), 8)
        half, e = np.frexp(row)
        quotients = M.E(fields.copy().view("<u8").ravel()) / (2 * half)
        keys = [
            (Fraction(quotients[c]) / Fraction(2) ** int(e[c] - 1), c) for c in np.flatnonzero(row)
        ]
        out.append([c for _, c in sorted(keys)[:k]])
    return np.array(out)


def shuffle(stream, _, x, axis):
    n = x.stored.shape[axis]
    return np.take(x.stored, choose_row(stream, n, n, 0), axis)


def shuffle_each(stream, _, x, axis):
    lines = np.moveaxis(x.stored, axis, -1)
    n = lines.shape[-1]
    orders = np.array([choose_row(stream, n, n, r) for r in range(lines.size // n)])
    return np.moveaxis(np.take_along_axis(lines, orders.reshape(lines.shape), -1), -1, axis)


OPS = {
    op.__name__: op for op in (categorical_logits, choose, choose_weighted, shuffle, shuffle_each)
}

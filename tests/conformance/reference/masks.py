"""Bernoulli masks, dropout and stochastic rounding."""

from dataclasses import replace

import numpy as np

from ..driver import Tensor
from ..dtypes import STORAGE, narrow, widen
from .integers import bits
from .reals import Reals

QUIET_NAN = {"f16": 0x7E00, "bf16": 0x7FC0, "f32": 0x7FC00000, "f64": 0x7FF8000000000000}


def bernoulli(stream, _, p):
    p = widen(p.stored, p.dtype) if isinstance(p, Tensor) else np.full(len(stream.indices), p)
    rest = p.astype(np.float64)

    def sampler(attempt, field):
        rest[attempt.at], digit = np.modf(rest[attempt.at] * 256)  # p = 1 has the digit 256
        return field < digit, (field == digit) & (rest[attempt.at] != 0)

    return stream.sample(sampler, 1)


def bernoulli_packed(stream, dtype, p):
    elements = (8 * stream.indices[:, None] + np.arange(8, dtype=np.uint64)).ravel()
    return np.packbits(bernoulli(replace(stream, indices=elements), dtype, p), bitorder="little")


def dropout(stream, dtype, x, p):
    m = Reals(dtype)
    scaled = m.real(widen(x.stored, dtype)) * m.real(np.float64(1) / (1 - p))
    values = np.where(bernoulli(stream, dtype, p), 0, scaled)
    encoded = narrow(values, dtype).view(f"u{STORAGE[dtype].itemsize}")
    encoded[np.isnan(values)] = QUIET_NAN[dtype]
    return encoded.view(STORAGE[dtype])


def stochastic_round(stream, _, x):
    rounded = (x.stored.view(np.uint32) + bits(stream, "u16")) >> 16
    return np.where(np.isnan(x.stored), QUIET_NAN["bf16"], rounded).astype(np.uint16)


OPS = {op.__name__: op for op in (bernoulli, bernoulli_packed, dropout, stochastic_round)}
OPS["dropout_backward"] = dropout

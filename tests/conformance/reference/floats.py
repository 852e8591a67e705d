"""The samplers of floats."""

import math

import numpy as np

from ..dtypes import FORMATS, rounded, spacing
from . import page
from .reals import LN2, Reals

HALVES = ("f16", "bf16")


def held(dtype, x):
    return min(max(x, -FORMATS[dtype][2]), FORMATS[dtype][2])


def up(dtype, x):
    return float(rounded(held(dtype, x), dtype, np.ceil)) + 0.0


def down(dtype, x):
    return float(rounded(held(dtype, x), dtype, np.floor)) + 0.0


def below(dtype, x):
    return down(dtype, math.nextafter(x, -math.inf))


def uniform(stream, dtype, low, high):
    m, is_half = Reals(dtype), dtype in HALVES
    least, greatest = up(dtype, low), below(dtype, high)
    start, end = up(m.name, low), up(m.name, high)
    width, unit = end - start, 2.0 ** -(16 if is_half else m.F + 1)
    if width > FORMATS[m.name][2]:
        width, unit = end / 2 - start / 2, 2 * unit

    def full(_, field):
        return m.min(m.fma(m.U(field) * unit, width, start), greatest), False

    def half(_, field):
        value = m.fma((m.real(field) + 0.5) * unit, width, start)
        return m.min(m.max(value, least), greatest), False

    return stream.sample(half, 2) if is_half else stream.sample(full, m.size)


def normal(stream, dtype, mean, std):
    m = Reals(dtype)

    def full(_, a, b):
        return [(m.fma(z, std, mean), False) for z in m.normals(a, b)]

    def half(attempt, w):
        odd = w & 0xFFFF | 1
        fraction = (m.bits(odd) & 0x7FFFFF | 0x3F800000).view(m.float) - 2
        octaves = m.real(142 + 11 * attempt.t - (m.bits(odd) >> 23))
        e = m.fma(fraction, m.poly(fraction, *page.LOG16), octaves * m.real(LN2))
        r = np.sqrt(e) * m.real(np.where(w & 1, -std, std))
        x = m.real(w.view(m.signed)) * 2.0**-31
        directions = m.poly(x * x, *page.COS16), x * m.poly(x * x, *page.SIN16)
        return [(m.fma(r, direction, mean), odd < 32) for direction in directions]

    sampler, words = (half, 1) if dtype in HALVES else (full, 2)
    return stream.sample(sampler, m.size, words, pairs=True)


def lognormal(stream, dtype, mean, std):
    return Reals(dtype).exp(normal(stream, dtype, mean, std))


def exponential(stream, dtype, rate, scale=1):
    m = Reals(dtype)
    return stream.sample(lambda _, field: (m.E(field) * m.real(scale / rate), False), m.size)


def gumbel(stream, dtype, loc, scale):
    m = Reals(dtype)
    return m.fma(-m.log(exponential(stream, dtype, 1)), scale, loc)


def truncated_normal(stream, dtype, mean, std, low, high):
    m = Reals(dtype)
    A, Z, width = (low - mean) / std, (high - mean) / std, (high - low) / std
    mirrored = -A > Z
    near, far = (-Z, -A) if mirrored else (A, Z)
    fall = far * far / 2 if near < 0 else width * (near + width / 2)

    def hold(x):
        return m.min(m.max(x, up(dtype, low)), down(dtype, high))

    def from_normals(_, a, b):
        return [
            (hold(m.fma(z, std, mean)), (z < m.real(A)) | (z > m.real(Z))) for z in m.normals(a, b)
        ]

    if fall > 1.25 and near < -0.375:
        return stream.sample(from_normals, m.size, 2, pairs=True)

    is_uniform = fall <= 1.25
    if is_uniform:
        stride, limit = width, 1
        c0, c1 = near * near / 2 if near < 0 else 0, near * stride
    else:
        stride = 2 / (near + np.sqrt(near * near + 4))
        limit, c0, c1 = width / stride, stride * stride / 2, -(stride * stride)
    c2 = stride * stride / 2
    edge, step = (high, -stride * std) if mirrored else (low, stride * std)

    def from_edge(_, a, b):
        z = m.U(a) * 2.0 ** -(m.F + 1) if is_uniform else m.E(a)
        return hold(m.fma(z, step, edge)), (m.E(b) < m.poly(z, c0, c1, c2)) | (z > m.real(limit))

    return stream.sample(from_edge, m.size, 2)


def gamma(stream, dtype, alpha, scale):
    m = Reals(dtype)
    d = (alpha + 1 if alpha < 1 else alpha) - 1 / 3
    c = 1 / (3 * math.sqrt(d))

    def attempt(z, w):
        root = m.max(m.fma(z, c, 1), 2.0**-30)
        y = root - 1
        q = y * y
        near = q < 2.0 ** (-10 if m.W == 32 else -24)
        h = np.where(
            near,
            q * q * m.poly(y, 1 / 4, -1 / 5, 1 / 6),
            m.fma(y, m.poly(y, 1, -1 / 2, 1 / 3), -m.log(root)),
        )
        debt = m.fma(h * m.real(d), 3, -m.E(w))
        x = root * root * root * m.real(d)
        if alpha < 1:
            x = x * m.exp(m.min(debt, 0) * m.real(1 / alpha))
        x = x * m.real(scale)
        if alpha >= 1:
            s, centre = z * m.real(c), d * scale
            centre_low = centre - float(m.real(centre))
            close = m.fma(s * m.poly(s, 3, 3, 1), centre, centre_low) + m.real(centre)
            x = np.where(near, close, x)
        return m.max(x, spacing(0.0, dtype)), debt > 0

    def pair(_, w0, w1, w2, w3):
        z0, z1 = m.normals(w0, w1)
        return attempt(z0, w2), attempt(z1, w3)

    def single(_, a, b):
        z, _ = m.polar(m.E((a >> 20 | 1) << 20), (b >> 20 | 1) << 20, b & 2**20, a & 2**20)
        return attempt(z, a << 44 | b << 44 >> 20 | 2**23)

    return stream.sample(pair, 4, 4, pairs=True) if m.W == 32 else stream.sample(single, 8, 2)


OPS = {
    op.__name__: op
    for op in (uniform, normal, lognormal, exponential, gumbel, truncated_normal, gamma)
}

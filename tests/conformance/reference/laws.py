"""The continuous laws of docs/laws.md. Each takes a column for every parameter."""

import itertools
from dataclasses import replace

import numpy as np

from ..dtypes import FORMATS, rounded, spacing
from . import stages
from .stages import MAX, E, exp, expm1, flip, fma, hold, log, m, poly, settle, unit, word

LOG_UNIT = 2.0**128


def bounds(dtype, low, high):
    greatest = FORMATS[dtype][2]
    ends = ((low, np.ceil), (high, np.floor))
    return [rounded(np.clip(x, -greatest, greatest), dtype, how) + 0.0 for x, how in ends]


def uniform(stream, dtype, low, high):
    too_wide = high - low > MAX
    width = np.where(too_wide, high / 2 - low / 2, high - low)
    x = fma(m.U(word(stream, 0)) * np.where(too_wide, 2.0**-52, 2.0**-53), width, low)
    return np.where(low == high, low, hold(x, *bounds(dtype, low, np.nextafter(high, -np.inf))))


def normal(stream, _, mean, std):
    return fma(stages.normal(stream, 0), std, mean)


def lognormal(stream, _, mean, std):
    return exp(normal(stream, _, mean, std))


def exponential(stream, _, rate, scale=1):
    return E(word(stream, 0)) * (scale / rate)


def gumbel(stream, _, loc, scale):
    return fma(-log(E(word(stream, 0))), scale, loc)


def laplace(stream, _, loc, scale):
    w = word(stream, 0)
    return fma(flip(E(w), w & 1), scale, loc)


def logistic(stream, _, loc, scale):
    w = word(stream, 0)
    return fma(flip(stages.wide_log1p(2 * unit(~w) / unit(w)), w & 1), scale, loc)


def cauchy(stream, _, loc, scale):
    return fma(stages.tangent(word(stream, 0)), scale, loc)


def rayleigh(stream, _, scale):
    return np.sqrt(2 * E(word(stream, 0))) * scale


def weibull(stream, _, alpha, scale):
    return np.where(alpha == 0, 0, exp(log(E(word(stream, 0))) / alpha) * scale)


def pareto(stream, _, alpha, scale):
    return expm1(E(word(stream, 0)) / alpha) * scale


def power(stream, _, alpha):
    return exp(-E(word(stream, 0)) / alpha)


def triangular(stream, _, low, mode, high):
    w, width = word(stream, 0), high - low
    rise, fall = (mode - low) / width, (high - mode) / width
    rising = fma(np.sqrt(unit(w) * rise), width, low)
    falling = fma(np.sqrt(unit(~w) * fall), -width, high)
    return hold(np.where(unit(w) <= rise, rising, falling), low, high)


def wald(stream, _, mean, scale):
    z = stages.normal(stream, 0)
    q = z * z * 0.5 * (mean / scale)
    r = q + np.where(q > 2.0**500, q, np.sqrt(q * (q + 2))) + 1
    return np.where(unit(word(stream, 1)) * (r + 1) < 1, mean * r, mean / r)


def student_t(stream, _, df):
    def attempt(a, b):
        return E(a), m.polar(1.0, b | 1, b & 1, a & 1)[0], False

    e, direction = settle(stream, 0, attempt)
    df = m.min(df, 2.0**200)
    h = expm1(e / df)
    radius = np.where(h > 2.0**500, h * np.sqrt(df), np.sqrt(h * df * (h + 2)))
    return radius * (direction * float.fromhex("0x1.6a09e667f3bcdp-1"))


def debt(root, d, w):
    y = root - 1
    q = y * y
    far = fma(y, poly(y, 1, -1 / 2, 1 / 3), -log(root))
    return fma(np.where(q < 2.0**-24, q * q * poly(y, 1 / 4, -1 / 5, 1 / 6), far) * d, 3, -E(w))


def parts(stream, stage, alpha):
    d = np.where(alpha < 1, alpha + 1, alpha) - 1 / 3
    c = 1 / (3 * np.sqrt(d))
    z, u = stages.normal(stream, stage, 63), word(stream, stage, 63) >> 1 & 0xFFFFF
    root = m.max(fma(z, c, 1), 2.0**-30)
    p = z * z * c
    doubtful = m.real(u ^ 0xFFFFF) * (12 * 2.0**-20) * m.min(root, 1) <= p * p
    attempts = itertools.count()

    def attempt(a, b, d, c, first, u):
        fresh, _, w = stages.split(a, b)
        stands = (debt(first, d, u << 44 | w & 2**44 - 1) <= 0) & (next(attempts) == 0)
        other = m.max(fma(fresh, c, 1), 2.0**-30)
        return np.where(stands, first, other), ~stands & (debt(other, d, w) > 0)

    if doubtful.any():
        columns = (column[doubtful] for column in (d, c, root, u))
        [root[doubtful]] = settle(stages.only(stream, doubtful), stage, attempt, *columns)
    boost = m.max(E(word(stream, stage, 62)) * -(2.0**-128) / alpha, -MAX)
    return root * root * root * d, np.where(alpha < 1, boost, 0)


def variate(stream, stage, alpha, scale):
    x, logarithm = parts(stream, stage, alpha)
    return x * exp(logarithm * LOG_UNIT) * scale


def noncentral(stream, df, noncentrality):
    z0, z1, w = settle(stream, 3, lambda a, b: (*stages.split(a, b), False))
    left = noncentrality - 2 * E(w)
    y, shifted = z0 + np.sqrt(left), stages.normal(stream, 2) + np.sqrt(noncentrality)
    rest = np.where(df > 1, shifted * shifted, np.where(left > 0, fma(y, y, z1 * z1), 0))
    return np.where(df > 1, df - 1, df) * 0.5, rest


def gamma(stream, dtype, alpha, scale):
    x = m.max(variate(stream, 0, alpha, scale), spacing(0.0, dtype))
    return np.where((alpha == 0) | (scale == 0), 0, x)


def chi_square(stream, _, df, scale=1):
    return variate(stream, 0, df * 0.5, scale * 2)


def noncentral_chi_square(stream, _, df, noncentrality):
    alpha, rest = noncentral(stream, df, noncentrality)
    return variate(stream, 0, alpha, 2) + rest


def beta(stream, _, alpha, beta):
    (x, lx), (y, ly) = parts(stream, 0, alpha), parts(stream, 1, beta)
    lead, x, y = (lx - ly) * LOG_UNIT, x * 0.5, y * 0.5
    x, y = np.where(lead < 0, x * exp(lead), x), np.where(lead > 0, y * exp(-lead), y)
    return np.where(x < y, x / (x + y), 1 - y / (x + y))


def f_ratio(stream, df1, df2, x, lx):
    first, second = (m.min(df, 2.0**200) * 0.5 for df in (df1, df2))
    y, ly = parts(stream, 1, second)
    return m.min(x / y * (second / first), MAX) * exp((lx - ly) * LOG_UNIT)


def f(stream, _, df1, df2):
    return f_ratio(stream, df1, df2, *parts(stream, 0, m.min(df1, 2.0**200) * 0.5))


def noncentral_f(stream, _, df1, df2, noncentrality):
    alpha, rest = noncentral(stream, m.min(df1, 2.0**200), noncentrality)
    x, lx = parts(stream, 0, alpha)
    x = np.where(rest > 0, x * exp(lx * LOG_UNIT) + rest * 0.5, x)
    return f_ratio(stream, df1, df2, x, np.where(rest > 0, 0, lx))


def von_mises(stream, _, loc, kappa):
    def attempt(a, b, k, c0, spread):
        v = spread * stages.tangent(a)
        c = c0 + 2 * k * (v * v / (v * v + 1))
        return v, unit(b) > c * exp(1 - c)

    k = m.min(kappa, 2.0**1000)
    c0 = 0.5 + 0.25 / (k + np.sqrt(k * k + 0.25))
    [v] = settle(stream, 0, attempt, k, c0, np.sqrt(c0 * 0.5) / np.sqrt(c0 * 0.5 + kappa))
    turn = 2 * np.pi
    turns = np.rint(loc / turn)
    centre = fma(turns, -float.fromhex("0x1.1a62633145c07p-52"), fma(turns, -turn, loc))
    x = fma(stages.atan(v), 2, centre)
    return np.select([x > np.pi, x < -np.pi], [x - turn, x + turn], x)


def truncated_normal(stream, dtype, mean, std, low, high):
    A, Z, width = (low - mean) / std, (high - mean) / std, (high - low) / std
    mirrored = -A > Z
    near, far = m.min(np.where(mirrored, -Z, A), 2.0**500), np.where(mirrored, -A, Z)
    fall = np.where(near < 0, far * far / 2, width * (near + width / 2))
    steep = fall > 1.25
    stride = np.where(steep, 2 / (near + np.sqrt(near * near + 4)), width)
    c2 = stride * stride / 2
    c0 = np.where(steep, c2, np.where(near < 0, near * near / 2, 0))
    c1 = np.where(steep, -(stride * stride), near * stride)
    limit = np.where(steep, width / stride, 1)
    edge, step = np.where(mirrored, high, low), flip(m.min(stride * std, MAX), mirrored)

    def attempt(a, b, at):
        is_normal = steep[at] & (near[at] < -0.375)
        n = m.normals(a, b)[0]
        z = np.where(steep[at], E(a), m.U(a) * 2.0**-53)
        refused = (E(b) < poly(z, c0[at], c1[at], c2[at])) | (z > limit[at])
        return (
            np.where(is_normal, fma(n, std[at], mean[at]), fma(z, step[at], edge[at])),
            np.where(is_normal, (n < A[at]) | (n > Z[at]), refused),
        )

    [x] = settle(stream, 0, attempt, np.arange(len(mean)))
    return hold(x, *bounds(dtype, low, high))


def dirichlet(stream, shape, alpha):
    x, logs = (part.reshape(shape) for part in parts(stream, 0, stages.column(alpha, shape)))
    top = logs.max(axis=-1, keepdims=True)
    g = np.where(logs == -MAX, 0, x * exp((logs - top) * LOG_UNIT))
    total = np.cumsum(g, axis=-1)[..., -1:]
    return np.where(total > 0, g / total, 0)


def multivariate_normal(stream, shape, mean, factor):
    length, normals = factor.stored.shape[-2:]
    rows = stream.indices[::length] // length
    numbers = rows[:, None] * normals + np.arange(normals, dtype=np.uint64)
    z = stages.normal(replace(stream, indices=numbers.ravel()), 0).reshape(-1, normals)
    matrices = stages.column(factor, (*shape, normals)).reshape(-1, length, normals)
    x = stages.column(mean, shape).reshape(-1, length)
    for column in range(normals):
        x = fma(matrices[..., column], z[:, column, None], x)
    return x


def bartlett(stream, shape, param, alpha_of):
    """The factor's rows, each one's place in its matrix, and the square of its diagonal."""
    size = shape[-1]
    rows = replace(stream, indices=stream.indices[::size] // size)
    i, k = (rows.indices % size).astype(int)[:, None], np.arange(size)
    square = variate(rows, 1, alpha_of(stages.column(param, shape[:-1]), i[:, 0]), 2)[:, None]
    z = stages.normal(stream, 0).reshape(-1, size)
    return np.select([k < i, k == i], [z, np.sqrt(square)], 0), i, square


def wishart_factor(stream, shape, df):
    return bartlett(stream, shape, df, lambda df, i: (df - i) * 0.5)[0]


def lkj_cholesky(stream, shape, concentration):
    k = np.arange(shape[-1])
    x, i, square = bartlett(stream, shape, concentration, lambda c, i: c + (k[-1] - i) * 0.5)
    total = np.cumsum(np.hstack([square, np.where(k < i, x * x, 0)]), axis=1)[:, -1:]
    return np.where(i == 0, k == 0, x / np.sqrt(total))


def covariance_factor(C):
    size = len(C)
    F, left, unused = np.zeros((size, size)), C.diagonal().copy(), list(range(size))
    for n in range(size):
        shares = [left[i] / C[i, i] if left[i] > 0 else 0 for i in unused]
        if max(shares) <= size * 2.0**-50:
            break
        p = unused.pop(np.argmax(shares))
        F[p, n] = np.sqrt(left[p])
        for i in unused:
            s = [np.cumsum([0, *(F[i, q:n:4] * F[p, q:n:4])])[-1] for q in range(4)]
            x = (C[max(i, p), min(i, p)] - ((s[0] + s[1]) + (s[2] + s[3]))) / F[p, n]
            F[i, n] = x if np.isfinite(x) else 0
            left[i] -= F[i, n] * F[i, n]
    return F


VECTORS = {
    law.__name__: law for law in (dirichlet, multivariate_normal, wishart_factor, lkj_cholesky)
}
LAWS = VECTORS | {
    law.__name__: law
    for law in (
        *(uniform, normal, lognormal, exponential, gumbel, gamma, truncated_normal),
        *(laplace, logistic, cauchy, rayleigh, weibull, pareto, power, triangular, wald),
        *(student_t, chi_square, noncentral_chi_square, beta, f, noncentral_f, von_mises),
    )
}


def replaces_scalar_op(op, args):
    """Whether a call of an op that both pages define belongs to this one."""
    return (
        any(map(stages.is_tensor, args))
        or (op == "uniform" and args[0] == args[1])
        or (op == "gamma" and 0 in args)
    )


def values(stream, draw):
    if draw.op in VECTORS:
        return VECTORS[draw.op](stream, np.atleast_1d(draw.shape).tolist(), *draw.args)
    columns = (stages.column(arg, draw.shape) for arg in draw.args)
    return LAWS[draw.op](stream, draw.dtype, *columns)

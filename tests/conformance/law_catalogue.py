"""The frozen draws of the continuous laws. Their groups have names of their own where the op
already has some for numbers."""

import itertools
from dataclasses import replace

import numpy as np

from .driver import Draw, Tensor
from .dtypes import FLOATS, narrow

INF, TINY, HUGE = float("inf"), 5e-324, 1.7e308
SEED, OFFSET = 0x0123456789ABCDEF, 2**34 + 12

PLACES = [0, 0.3, -77.7, 1e-310, -HUGE]
SCALES = [1, 1.7, 0, 1e-6, 3e4, TINY, HUGE]
SHAPES = [2.5, 0.37, 1, 0.001, 2, 300.3, 1e9, 1e30, 1e-310, TINY, HUGE]
DEGREES = [5, 0.37, 2, 0.004, 1e9, 1e-150, INF]
NONCENTRALITIES = [1.7, 0, 1e-9, 300.3, 1e30, HUGE]
ENDS = [(0, 1), (-0.3, 77.7), (-1, 0), (-3e-7, 2e-7), (-6e4, 6e4), (0.3, 0.3), (0, 0), (1, 1.01)]
CUTS = [(-2, 2), (3, 4), (-1, 1), (-INF, -0.1), (-0.3, INF), (-2.2, -1.9), (50.1, INF), (-INF, INF)]


def crossed(*choices):
    return list(itertools.product(*choices))


# Every row of parameters is valid in every dtype. The first is the ordinary one.
ROWS = {
    "uniform": ENDS,
    "normal": crossed(PLACES, SCALES),
    "lognormal": crossed(PLACES, SCALES),
    "exponential": crossed([0.37, 1, 1e6, TINY, HUGE], SCALES),
    "gumbel": crossed(PLACES, SCALES),
    "gamma": crossed([*SHAPES, 0], SCALES),
    "truncated_normal": [
        (*placed, *cut) for placed in [(0, 1), (0.3, 1.7), (0, TINY), (9, HUGE)] for cut in CUTS
    ],
    "laplace": crossed(PLACES, SCALES),
    "logistic": crossed(PLACES, SCALES),
    "cauchy": crossed(PLACES, SCALES),
    "rayleigh": crossed(SCALES),
    "weibull": crossed([*SHAPES, 0, INF], [1.7, TINY, HUGE]),
    "pareto": crossed([*SHAPES, INF], [1.7, TINY, HUGE]),
    "power": crossed([*SHAPES, INF]),
    "triangular": [(-0.3, 1.1, 7.7), (0, 0, 1), (0, 1, 1), (0, TINY, 1), (-8e307, 0, 8e307)],
    "wald": crossed([0.37, 1e9, TINY, HUGE], [1.7, 1e-9, TINY, HUGE, INF]),
    "student_t": crossed([*SHAPES, INF]),
    "chi_square": crossed(SHAPES, [1.7, 0, 8e307]),
    "noncentral_chi_square": crossed(SHAPES, NONCENTRALITIES),
    "beta": crossed(SHAPES, SHAPES),
    "f": crossed(DEGREES, DEGREES),
    "noncentral_f": crossed(DEGREES, DEGREES, NONCENTRALITIES),
    "von_mises": crossed([0.3, 0, -7, np.pi, 1e15], [1.7, 0, TINY, 1e-9, 300.3, 1e30, HUGE, INF]),
}
HAVE_SCALAR_KERNELS = list(ROWS)[:7]


def tensors(rows, dtype="f64"):
    return tuple(Tensor(dtype, narrow(column, dtype)) for column in np.array(rows, float).T)


def draws(op, dtype):
    """Every row several times, broadcast, and two slices far into a huge draw."""
    rows = ROWS[op]
    repeats = -(-(601 if dtype == "f64" else 101) // len(rows))
    yield Draw(op, dtype, (repeats, len(rows)), tensors(rows), SEED, OFFSET)
    first, *rest = rows[0]
    for start in (2**33 - 21, 2**56 - 43):
        args = (tensors([[first]], "f32")[0], *rest) if op in HAVE_SCALAR_KERNELS else rows[0]
        yield Draw(op, dtype, 43, args, 2**64 - 1, 2**64 - 8, 2**56, start)


def ramp(dtype, *shape):
    """Numbers of both signs that are in no way round."""
    steps = np.arange(np.prod(shape)).reshape(shape)
    return Tensor(dtype, narrow((steps * 7919 % 101 - 40) / 37, dtype))


def dirichlet_calls():
    alphas = [[2.5, 1, 7], [0.37, 2, 0.001], [0.001] * 3, [0, 1, 0], [0] * 3, [TINY, 1e-310, 0]]
    yield (7, 3), Tensor("f64", np.array([*alphas, [1e290, 1e30, 1e290]]))
    for alpha in alphas[:2]:
        yield (90, 3), Tensor("f32", narrow(alpha, "f32"))
    yield (2, 300), Tensor("f64", np.arange(300) / 100)
    yield (3, 1), Tensor("u8", np.array([2], np.uint8))


def multivariate_normal_calls():
    yield (90, 3), ramp("f64", 3), ramp("f64", 3, 3)
    yield (7, 19), ramp("f32", 7, 19), ramp("f16", 19, 5)
    yield (5, 2), ramp("bf16", 2), ramp("f64", 2, 301)


def wishart_calls():
    yield (3, 3), 4.7
    yield (17, 17), Tensor("f64", np.array([16.001, 1e9, HUGE, *[17.5] * 14]))
    yield (1, 1), TINY


def lkj_calls():
    yield (3, 3), 1
    yield (17, 17), Tensor("f64", np.array([*[0.37] * 14, 1e9, 1e290, TINY]))
    yield (1, 1), TINY


def vector_draws(op, dtype, calls):
    """Then the first again, as rows far into a huge draw."""
    draws = [Draw(op, dtype, shape, tuple(args), SEED, OFFSET) for shape, *args in calls]
    whole = 9 * 2**50 if draws[0].shape == (3, 3) else 3 * 2**50
    return [*draws, replace(draws[0], whole=whole, start=3 * (2**33 - 2))]


VECTOR_CALLS = {
    "dirichlet": dirichlet_calls,
    "multivariate_normal": multivariate_normal_calls,
    "wishart_factor": wishart_calls,
    "lkj_cholesky": lkj_calls,
}

GROUPS = {
    f"{op} {dtype}{' tensors' * (op in HAVE_SCALAR_KERNELS)}": list(draws(op, dtype))
    for op in ROWS
    for dtype in FLOATS
}
GROUPS |= {
    f"{op} {dtype}": vector_draws(op, dtype, calls())
    for op, calls in VECTOR_CALLS.items()
    for dtype in FLOATS
}

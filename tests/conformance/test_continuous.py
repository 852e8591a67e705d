"""Every continuous distribution follows its law, in every dtype and at extreme parameters."""

import numpy as np
import pytest
from scipy import stats

from .dtypes import FLOATS, rounded
from .fit import floats_fit, independent, rate_fits

COUNT = 1 << 20
WIDE = ("f32", "f64")
INF = float("inf")

LAWS = {
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "normal": stats.norm,
    "truncated_normal": lambda mean, std, low, high: stats.truncnorm(
        (low - mean) / std, (high - mean) / std, mean, std
    ),
    "lognormal": lambda mean, std: stats.lognorm(std, scale=np.exp(mean)),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gumbel": stats.gumbel_r,
    "gamma": lambda alpha, scale: stats.gamma(alpha, scale=scale),
}

STANDARD = {
    "uniform": (0, 1),
    "normal": (0, 1),
    "truncated_normal": (0, 1, -2, 2),
    "lognormal": (0, 1),
    "exponential": (1,),
    "gumbel": (0, 1),
    "gamma": (2.5, 1),
}

CASES = [
    *((op, args, FLOATS) for op, args in STANDARD.items()),
    ("uniform", (-3, 5), FLOATS),
    ("uniform", (1000, 1008), FLOATS),
    ("uniform", (-(2.0**127), 2.0**127), ("bf16", "f32")),
    ("uniform", (0, 2.0**-140), WIDE),
    ("uniform", (1, 1 + 2.0**-20), WIDE),
    ("uniform", (1, 1 + 2.0**-30), ("f64",)),
    ("normal", (3, 0.02), FLOATS),
    ("normal", (0, 1e-6), FLOATS),
    ("normal", (0, 1e-41), WIDE),
    ("normal", (-1e30, 1e29), ("bf16", *WIDE)),
    ("normal", (0, 1e300), ("f64",)),
    ("truncated_normal", (0, 1, 3, 4), FLOATS),
    ("truncated_normal", (0, 0.02, -2, 2), FLOATS),
    ("truncated_normal", (0, 1, 0, INF), FLOATS),
    ("truncated_normal", (0, 1, -INF, INF), WIDE),
    ("truncated_normal", (0, 1, -INF, -5), WIDE),
    ("truncated_normal", (0, 1, -0.125, 3), WIDE),
    ("truncated_normal", (0, 1, -1, 1), WIDE),
    ("truncated_normal", (0, 1, 0.25, 1.5), WIDE),
    ("truncated_normal", (5, 2, 4.5, 4.5 + 2.0**-8), WIDE),
    ("truncated_normal", (0, 1, 30, 31), WIDE),
    ("truncated_normal", (-100, 1, 0, INF), WIDE),
    ("truncated_normal", (0, 1e6, 0, 1), WIDE),
    ("lognormal", (2, 0.01), FLOATS),
    ("lognormal", (0, 4), FLOATS),
    ("lognormal", (0, 25), WIDE),
    ("lognormal", (-600, 30), ("f64",)),
    ("exponential", (1e4,), FLOATS),
    ("exponential", (1e-30,), ("bf16", *WIDE)),
    ("exponential", (1e30,), WIDE),
    ("gumbel", (-4, 0.125), FLOATS),
    ("gumbel", (0, 1e30), WIDE),
    *(("gamma", (alpha, 1), WIDE) for alpha in (0.001, 0.05, 0.999, 1, 1.001, 30, 1e4, 1e5)),
    ("gamma", (0.5, 3), FLOATS),
    *(("gamma", (alpha, 0.3), WIDE) for alpha in (2000, 1e7, 1e9, 1e12)),
    ("gamma", (1e12, 1e-12), ("f64",)),
]


@pytest.mark.parametrize(
    ("op", "args", "dtype"), [(o, a, d) for o, a, dtypes in CASES for d in dtypes], ids=str
)
def test_values_follow_the_law(native, op, args, dtype):
    sample = native.values(op, dtype, COUNT, *args)
    assert floats_fit(sample, LAWS[op](*args), dtype)


@pytest.mark.parametrize("dtype", ["bf16", *WIDE])
@pytest.mark.parametrize("op", STANDARD)
def test_values_are_independent_of_their_neighbours(native, op, dtype):
    def draw(**where):
        return native.values(op, dtype, COUNT // 4, *STANDARD[op], **where)

    sample = draw(seed=7, offset=8)
    for lag in (1, 2, 3, 4, 8, 16):
        assert independent(sample[:-lag], sample[lag:]), lag
    assert independent(sample, draw(seed=7, offset=12))
    assert independent(sample, draw(seed=8, offset=8))
    assert independent(sample, draw(seed=7 + 2**32, offset=8))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "ends", [(0, 1), (-1, 1), (-1, 0), (0.1, 0.3), (255, 256), (-3, -2.9)], ids=str
)
def test_uniforms_never_reach_high(native, dtype, ends):
    sample = native.values("uniform", dtype, 2 * COUNT, *ends)
    assert sample.min() >= ends[0]
    assert sample.max() < ends[1]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("ends", [(-2, 2), (0.1, 0.3), (3, 3.1), (-7.3, -7.1)], ids=str)
def test_truncated_normals_stay_within_their_bounds(native, dtype, ends):
    sample = native.values("truncated_normal", dtype, COUNT // 4, 0, 1, *ends)
    assert ends[0] <= sample.min() <= sample.max() <= ends[1]


@pytest.mark.parametrize("dtype", ["bf16", "f32"])
def test_normal_tails_have_the_right_weight(native, dtype):
    count, pieces = 1 << 22, 8
    samples = (native.values("normal", dtype, count, 0, 1, offset=4 * i) for i in range(pieces))
    tails = np.concatenate([sample[np.abs(sample) > 3] for sample in samples])
    for sigmas in (3.5, 4.25, 4.5, 4.75, 5):
        threshold = (sigmas + rounded(np.nextafter(sigmas, 0), dtype, np.floor)) / 2
        for side in (tails, -tails):
            assert rate_fits((side >= sigmas).sum(), count * pieces, stats.norm.sf(threshold))


def test_the_checks_reject_a_slightly_wrong_law(native):
    normal = native.values("normal", "f32", COUNT, 0, 1)
    assert not floats_fit(normal, stats.norm(0.01, 1), "f32")
    assert not floats_fit(normal, stats.norm(0, 1.01), "f32")
    assert not floats_fit(normal[np.abs(normal) < 3.9], stats.norm(), "f32")
    assert not independent(normal[1:], normal[:-1] + 0.01 * normal[1:])

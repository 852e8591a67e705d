"""The continuous laws against SciPy, with parameters that differ from element to element."""

import re

import numpy as np
import pytest
from scipy import stats

from . import reference
from .driver import Draw, Refused, Tensor
from .dtypes import FLOATS, INTEGERS, STORAGE, narrow, widen
from .fit import bins_fit, floats_fit, independent, rate_fits
from .law_catalogue import HAVE_SCALAR_KERNELS, INF, ROWS, tensors

pytestmark = pytest.mark.quick

COUNT = 60_000

SCIPY = {
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "normal": stats.norm,
    "lognormal": lambda mean, std: stats.lognorm(std, scale=np.exp(mean)),
    "exponential": lambda rate, scale: stats.expon(scale=scale / rate),
    "gumbel": stats.gumbel_r,
    "gamma": lambda alpha, scale: stats.gamma(alpha, scale=scale),
    "truncated_normal": lambda mean, std, low, high: stats.truncnorm(
        (low - mean) / std, (high - mean) / std, mean, std
    ),
    "laplace": stats.laplace,
    "logistic": stats.logistic,
    "cauchy": stats.cauchy,
    "rayleigh": lambda scale: stats.rayleigh(scale=scale),
    "weibull": lambda alpha, scale: stats.weibull_min(alpha, scale=scale),
    "pareto": lambda alpha, scale: stats.lomax(alpha, scale=scale),
    "power": stats.powerlaw,
    "triangular": lambda low, mode, high: stats.triang(
        (mode - low) / (high - low), low, high - low
    ),
    "wald": lambda mean, scale: stats.invgauss(mean / scale, scale=scale),
    "student_t": stats.t,
    "chi_square": lambda df, scale=1: stats.chi2(df, scale=scale),
    "noncentral_chi_square": stats.ncx2,
    "beta": stats.beta,
    "f": stats.f,
    "noncentral_f": stats.ncf,
    "von_mises": lambda loc, kappa: stats.vonmises(kappa, loc),
}


def f64(values):
    return Tensor("f64", np.ascontiguousarray(values, np.float64))


def spread_parameters(op, rng):
    def sizes(least, greatest):
        return 10 ** rng.uniform(least, greatest, COUNT)

    scale = sizes(-100, 100)
    loc = scale * rng.normal(size=COUNT)
    high = loc + scale * sizes(-3, 3)
    return {
        "uniform": lambda: (loc, high),
        "lognormal": lambda: (rng.normal(size=COUNT), sizes(-6, 2)),
        "exponential": lambda: (sizes(-100, 100), scale),
        "gamma": lambda: (sizes(-1, 5), scale),
        "truncated_normal": lambda: (loc * sizes(-1, 1.3), scale, loc, high),
        "rayleigh": lambda: (scale,),
        "weibull": lambda: (sizes(-1, 8), scale),
        "pareto": lambda: (sizes(-1, 20), scale),
        "power": lambda: (sizes(-1.5, 8),),
        "triangular": lambda: (loc, loc + (high - loc) * rng.random(COUNT), high),
        "wald": lambda: (scale, scale * sizes(-8, 3)),
        "student_t": lambda: (sizes(-1, 12),),
        "chi_square": lambda: (sizes(-1, 5), scale),
        "noncentral_chi_square": lambda: (sizes(-1, 3), sizes(-4, 4)),
        "beta": lambda: (sizes(-1, 5), sizes(-0.3, 5)),
        "f": lambda: (sizes(-1, 5), sizes(-1, 5)),
        "noncentral_f": lambda: (sizes(-1, 3), sizes(0, 3), sizes(-3, 3)),
        "von_mises": lambda: (np.zeros(COUNT), sizes(-12, 12)),
    }.get(op, lambda: (loc, scale))()


@pytest.mark.parametrize("op", SCIPY)
def test_parameters_spread_over_many_magnitudes_in_one_tensor(native, op):
    columns = spread_parameters(op, np.random.default_rng(7))
    sample = native.values(op, "f64", COUNT, *map(f64, columns))
    ranks = SCIPY[op](*columns).cdf(sample)
    assert floats_fit(ranks, stats.uniform, "f64")
    assert independent(ranks[::2], ranks[1::2])
    for column in columns:
        assert np.ptp(column) == 0 or independent(ranks, column)


def fits_at_its_own_quantiles(sample, cdf):
    """Part of the sample chooses the bins for the rest, which suits laws with no usable inverse.
    Bins stop short of the ends of f64, where rounding gathers the values."""
    edges = np.quantile(sample[:2000], np.arange(1, 50) / 50, method="lower")
    edges = np.unique([*edges, 1e-290, 1e-100, 0.5, 1e100])
    edges = edges[(abs(edges) >= 1e-290) & (abs(edges) <= 1e100) & (abs(edges - 1) > 1e-13)]
    below = np.maximum.accumulate(cdf(edges))
    return not np.isnan(sample).any() and bins_fit(sample[2000:], edges, below)


EXTREMES = [
    *(("beta", pair) for pair in [(0.001, 0.001), (0.001, 3), (3, 0.01), (0.002, 0.005), (1, 1)]),
    ("beta", (1e7, 2e7)),
    *(("chi_square", (df,)) for df in (0.002, 2, 2.5, 200)),
    *(("noncentral_chi_square", pair) for pair in [(0.002, 1), (1.001, 3), (1, 1e6), (0.5, 0.001)]),
    *(("f", pair) for pair in [(0.004, 0.01), (0.002, 5), (7, 0.01)]),
    ("noncentral_f", (0.01, 3, 2)),
    *(("student_t", (df,)) for df in (0.01, 1, 2, 30)),
    *(("von_mises", (0, kappa)) for kappa in (1e-300, 0.5, 5, 1e6)),
    ("wald", (1e9, 1)),
    ("weibull", (0.002, 1)),
    ("pareto", (0.01, 1)),
    ("power", (0.001,)),
    *(("triangular", ends) for ends in [(2, 2, 5), (2, 5, 5)]),
]
LIMITS = [
    ("student_t", (INF,), stats.norm()),
    ("f", (3, INF), stats.chi2(3, scale=1 / 3)),
    ("f", (INF, 3), stats.invgamma(1.5, scale=1.5)),
    ("noncentral_f", (3, INF, 2), stats.ncx2(3, 2, scale=1 / 3)),
    ("noncentral_chi_square", (3, 0), stats.chi2(3)),
    ("von_mises", (1, 0), stats.uniform(-np.pi, 2 * np.pi)),
    ("von_mises", (0, 1e100), stats.norm(0, 1e-50)),
    ("pareto", (1e50, 1), stats.expon(scale=1e-50)),
    ("wald", (2, 8e20), stats.norm(2, 1e-10)),
    ("chi_square", (2e20,), stats.norm(2e20, 2e10)),
    ("beta", (2, 1e200), stats.gamma(2, scale=1e-200)),
]


@pytest.mark.parametrize(
    ("op", "args", "law"), [*((op, args, SCIPY[op](*args)) for op, args in EXTREMES), *LIMITS]
)
def test_extreme_parameters(native, op, args, law):
    def cdf(x):
        return law.cdf(np.clip(x, -np.pi, np.pi) if op == "von_mises" else x)

    assert fits_at_its_own_quantiles(native.values(op, "f64", 3 * COUNT, *args), cdf)


@pytest.mark.parametrize("alpha", [1, 1.7, 20])
def test_the_shortcut_in_the_gamma_test_leaves_no_trace(native, alpha):
    """The proposals that it leaves in doubt are a few in a hundred, so this needs many values."""
    sample = native.values("gamma", "f64", 4_000_000, f64([alpha]))
    assert floats_fit(sample, stats.gamma(alpha), "f64")
    assert independent(sample[::2], sample[1::2])


def test_a_beta_made_from_gammas_that_underflow_would_not_fit(native):
    x, y = native.values("gamma", "f64", (2, COUNT), 0.001)
    assert not fits_at_its_own_quantiles(x / (x + y), stats.beta(0.001, 0.001).cdf)


@pytest.mark.parametrize("least", [1e-20, 1e-310])
def test_a_beta_of_tiny_parameters_is_a_coin(native, least):
    sample = native.values("beta", "f64", COUNT, least, 3 * least)
    assert set(sample) == {0, 1} and rate_fits(sample.sum(), COUNT, 0.25)


def test_von_mises_wraps_around_its_centre(native):
    sample = native.values("von_mises", "f64", COUNT, 1000.0, 2)
    assert abs(sample).max() <= np.pi
    assert floats_fit((sample - 1000 + np.pi) % (2 * np.pi) - np.pi, stats.vonmises(2), "f64")


@pytest.mark.parametrize(
    ("op", "args", "value"),
    [
        *((op, (3, 0), 3) for op in ("laplace", "logistic", "cauchy")),
        *(("gamma", args, 0) for args in [(0, 1), (2, 0), (-0.0, 1)]),
        ("uniform", (3, 3), 3),
        ("exponential", (1, 0), 0),
        ("rayleigh", (0,), 0),
        ("weibull", (0, 2), 0),
        ("weibull", (INF, 2), 2),
        ("power", (INF,), 1),
        ("wald", (3, INF), 3),
        ("von_mises", (3, INF), 3),
        ("f", (INF, INF), 1),
    ],
)
def test_degenerate_laws_are_constant(native, op, args, value):
    for given in (args, tensors([args])):
        assert set(native.values(op, "f64", 99, *given)) == {value}


@pytest.mark.parametrize("op", ROWS)
def test_no_valid_parameters_give_nan_and_numbers_equal_tensors(native, op):
    rows = ROWS[op]
    together = native.values(op, "f64", (300, len(rows)), *tensors(rows))
    assert not np.isnan(together).any()
    compared = 0
    for place, row in enumerate(rows):
        try:
            alone = native.values(op, "f64", (20, len(rows)), *row)
        except Refused:  # the kernels for numbers refuse a mean that overflows
            assert op in HAVE_SCALAR_KERNELS
            continue
        compared += 1
        is_same = (alone[:, place] == together[:20, place]).all()
        assert is_same or op in ("gamma", "truncated_normal"), row
    assert compared > len(rows) / 2


@pytest.mark.parametrize("dtype", FLOATS)
def test_bounds_hold_in_every_dtype(native, dtype):
    rng = np.random.default_rng(1)
    low = rng.normal(size=COUNT) * 10 ** rng.uniform(-3, 3, COUNT)
    high = low + abs(low) * rng.uniform(0.01, 0.03, COUNT) + 2e-7
    sample = native.values("uniform", dtype, COUNT, f64(low), f64(high))
    assert (low <= sample).all() and (sample < high).all()
    sample = native.values("truncated_normal", dtype, COUNT, 0, 1, f64(low), f64(high))
    assert (low <= sample).all() and (sample <= high).all()
    assert native.values("gamma", dtype, COUNT, f64([0.001])).min() > 0


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS, *FLOATS])
def test_a_parameter_may_have_any_real_dtype(native, dtype):
    values = np.arange(301) % 2 if dtype == "bool" else np.arange(301) % 100
    values = values if dtype[0] in "u" or dtype == "bool" else values - 50
    stored = narrow(values, dtype) if dtype in FLOATS else values.astype(STORAGE[dtype])
    assert (native.values("laplace", "f64", 301, Tensor(dtype, stored), 0) == values).all()


def test_random_tensors_and_slices_give_the_specified_bits(native):
    rng = np.random.default_rng(3)
    for op in SCIPY:
        columns = [f64(column[:333]) for column in spread_parameters(op, rng)]
        draw = Draw(op, "f64", 333, tuple(columns), 5, 8, 2**56, int(rng.integers(2**55)))
        assert native.stored(draw).tobytes() == reference.stored(draw).tobytes(), op


def spoiled(value, good=1.0):
    values = np.full((3, 200), good)
    values[1, 150] = values[2, 7] = value
    return f64(values)


@pytest.mark.parametrize(
    ("op", "args", "message"),
    [
        ("beta", (1, spoiled(0)), "beta: beta must be finite and above 0, but beta[1, 150] is 0"),
        ("beta", (spoiled(np.nan), spoiled(-1)), "but alpha[1, 150] is nan"),
        ("beta", (spoiled(1), -2), "beta: beta must be finite and above 0, not -2"),
        ("normal", (spoiled(INF), 1), "normal: mean must be finite, but mean[1, 150] is inf"),
        ("gamma", (Tensor("i8", np.int8([[1], [1], [-3]])),), "but alpha[2, 0] is -3"),
        ("student_t", (Tensor("complex64", np.complex64([1])),), "df must be real"),
        ("chi_square", (f64([1, 2]),), "the shape [2] of df does not broadcast to [3, 200]"),
        ("uniform", (spoiled(5), 2), "high must be low or more, but at element [1, 150] it is 2"),
        ("uniform", (spoiled(5), f64([[2], [2], [9]])), "low or more, but high[1, 0] is 2"),
        ("uniform", (0, spoiled(1e39)), "high must be within the dtype's range"),
        ("uniform", (spoiled(1 + 1e-9), 1 + 2e-9), "above a value of it"),
        ("triangular", (0, spoiled(3), 2), "mode must be from low to high, but mode[1, 150] is 3"),
        ("triangular", (0, 3, 2), "mode must be from low to high, not 3"),
        ("triangular", (1, 1, 1), "high must be above low"),
        ("truncated_normal", (0, 1, spoiled(2), 2), "high must be above low"),
        ("truncated_normal", (0, 1, spoiled(1e39), INF), "the dtype has a value"),
        ("von_mises", (0, -1), "kappa must be 0 or more, not -1"),
        ("dirichlet", (spoiled(-1),), "alpha must be from 0 to 1e290, but alpha[1, 150] is -1"),
        ("dirichlet", (f64([1, 2]),), "last axis must have the length 2"),
        ("dirichlet", (f64(np.ones((2, 200))),), "leading axes [2] of alpha do not broadcast"),
        ("multivariate_normal", (spoiled(1), f64([1])), "factor must have at least two axes"),
        ("multivariate_normal", (spoiled(1), spoiled(1)), "a row for each of the 200 means"),
        ("multivariate_normal", (spoiled(1), f64(spoiled(INF).stored.T)), "factor[7, 2] is inf"),
    ],
)
def test_a_bad_parameter_is_named_on_both_devices(native, stepped, op, args, message):
    for driver in (native, stepped):
        with pytest.raises(Refused, match=re.escape(message)):
            driver.values(op, "f32", (3, 200), *args)


def test_a_shard_may_not_cut_a_row(native):
    with pytest.raises(Refused, match="whole rows"):
        native.values("dirichlet", "f32", (2, 3), f64([1, 2, 3]), whole=30, start=4)


@pytest.mark.parametrize(
    "alpha", [[2.5, 1, 7], [0.001] * 4, [0.001, 0.3, 50, 0], np.geomspace(0.01, 10, 300)]
)
def test_dirichlet_shares_and_their_sums_are_betas(native, alpha):
    alpha = np.array(alpha)
    sample = native.values("dirichlet", "f64", (COUNT // 3, len(alpha)), f64(alpha))
    assert abs(sample.sum(axis=1) - 1).max() < 1e-14 and not sample[:, alpha == 0].any()
    for chosen in ([0], [1], [0, 1]):
        part = alpha[chosen].sum()
        law = stats.beta(part, alpha.sum() - part)
        assert fits_at_its_own_quantiles(sample[:, chosen].sum(axis=1), law.cdf), chosen


def test_each_row_of_a_dirichlet_has_its_own_parameters(native):
    alpha = 10 ** np.random.default_rng(1).uniform(-0.5, 5, (COUNT, 3))
    sample = native.values("dirichlet", "f64", alpha.shape, f64(alpha))
    ranks = stats.beta.cdf(sample[:, 2], alpha[:, 2], alpha[:, :2].sum(axis=1))
    assert floats_fit(ranks, stats.uniform, "f64")


@pytest.mark.parametrize(("length", "normals"), [(3, 3), (21, 2), (2, 35)])
def test_every_projection_of_a_multivariate_normal_is_normal(native, length, normals):
    rng = np.random.default_rng(2)
    mean, factor = rng.normal(size=length), rng.normal(size=(length, normals))
    stored = native.stored(
        Draw("multivariate_normal", "f32", (COUNT, length), (f64(mean), f64(factor)))
    )
    for direction in rng.normal(size=(4, length)):
        projected = widen(stored, "f32") @ direction
        law = stats.norm(mean @ direction, np.linalg.norm(direction @ factor))
        assert floats_fit(projected, law, "f64")
        assert independent(projected[::2], projected[1::2])


def matrices(native, op, size, param):
    """The driver's shapes have two axes, so the matrices come as the rows of a flat shard."""
    factors = native.values(op, "f64", (COUNT * size, size), param, whole=COUNT * size**2)
    factors = factors.reshape(COUNT, size, size)
    assert not np.triu(factors, 1).any()
    return factors @ factors.transpose(0, 2, 1)


@pytest.mark.parametrize("df", [3.2, 50])
def test_every_quadratic_form_of_a_wishart_matrix_is_a_chi_square(native, df):
    sample = matrices(native, "wishart_factor", 4, df)
    for direction in np.random.default_rng(1).normal(size=(4, 4)):
        assert floats_fit(
            sample @ direction @ direction, stats.chi2(df, 0, direction @ direction), "f64"
        )


@pytest.mark.parametrize(("size", "concentration"), [(2, 0.7), (4, 1), (5, 30)])
def test_every_lkj_correlation_is_the_same_beta(native, size, concentration):
    sample, shape = (
        matrices(native, "lkj_cholesky", size, concentration),
        concentration - 1 + size / 2,
    )
    assert abs(sample.diagonal(axis1=1, axis2=2) - 1).max() < 1e-15 * size
    for i, j in zip(*np.tril_indices(size, -1), strict=True):
        assert floats_fit(sample[:, i, j], stats.beta(shape, shape, -1, 2), "f64")


@pytest.mark.parametrize(
    ("op", "shape", "param", "message"),
    [
        (
            "wishart_factor",
            (3, 3),
            2,
            "df must be finite and above the matrix's size less 1, not 2",
        ),
        ("wishart_factor", (3, 3), f64([3, 3, 1.5]), "but df[2] is 1.5"),
        ("lkj_cholesky", (3, 3), f64([0]), "but concentration[0] is 0"),
        ("lkj_cholesky", (6, 3), 1, "last two axes must have one length"),
        ("lkj_cholesky", 3, 1, "last two axes must have one length"),
    ],
)
def test_bad_matrices_are_refused_on_both_devices(native, stepped, op, shape, param, message):
    for driver in (native, stepped):
        with pytest.raises(Refused, match=re.escape(message)):
            driver.values(op, "f32", shape, param)

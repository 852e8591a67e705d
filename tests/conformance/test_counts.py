"""The discrete laws against exact masses, with parameters that differ from element to element."""

import decimal
import itertools
import math
import re

import numpy as np
import pytest
from scipy import special, stats

from . import reference
from .count_catalogue import MOST, ROWS, columns, tensor
from .driver import Draw, Refused
from .fit import bins_fit, counts_fit, independent, integers_fit, rate_fits
from .reference import counts

pytestmark = pytest.mark.quick

COUNT = 40_000
MANY = 1_000_000
PERCENTILES = np.arange(1, 50) / 50


def draw(native, op, shape, *args, dtype="i64"):
    kinds = {"f": "f64", "i": "i64", "u": "u64"}
    given = [tensor(kinds[a.dtype.kind], a) if isinstance(a, np.ndarray) else a for a in args]
    return native.values(op, dtype, shape, *given)


def is_uniform(below, up_to):
    """A count's place within its own step of the distribution function, at random, is uniform."""
    places = below + np.random.default_rng(1).random(len(below)) * (up_to - below)
    return bins_fit(places, PERCENTILES, PERCENTILES)


def sizes(rng, least, greatest, count=COUNT):
    return 10 ** rng.uniform(least, greatest, count)


def chances(rng, least):
    small = sizes(rng, least, 0)
    return np.where(rng.random(COUNT) < 0.7, small, 1 - small)


def urn(rng):
    good, bad = (sizes(rng, 0, 3.5, COUNT // 8).astype(int) for _ in range(2))
    return good, bad, rng.integers(0, good + bad + 1)


def zipf_cdf(k, a):
    end = special.zeta(a, 2.0**63)
    return 1 - (special.zeta(a, k + 1.0) - end) / (special.zeta(a) - end)


def logseries_cdf(k, p):
    terms = np.arange(1, k.max() + 1)
    return (p[:, None] ** terms / terms * (terms <= k[:, None])).sum(axis=1) / -np.log1p(-p)


SPREAD = {
    "poisson": (lambda r: [sizes(r, -3, 5)], stats.poisson.cdf),
    "binomial": (lambda r: [sizes(r, 0, 8).astype(int), chances(r, -7)], stats.binom.cdf),
    "negative_binomial": (lambda r: [sizes(r, -2, 4), chances(r, -4)], stats.nbinom.cdf),
    "geometric": (lambda r: [sizes(r, -17, 0)], lambda k, p: -np.expm1(k * np.log1p(-p))),
    "hypergeometric": (urn, lambda k, g, b, s: stats.hypergeom.cdf(k, g + b, g, s)),
    "zipf": (lambda r: [1 + sizes(r, -4, 1)], zipf_cdf),
    "logseries": (lambda r: [1 - sizes(r, -2, 0, COUNT // 8)], logseries_cdf),
}


@pytest.mark.parametrize("op", SPREAD)
def test_parameters_of_many_magnitudes_in_one_tensor(native, op):
    make, cdf = SPREAD[op]
    params = make(np.random.default_rng(7))
    x = draw(native, op, len(params[0]), *params)
    assert is_uniform(cdf(x - 1, *params), cdf(x, *params))
    assert not is_uniform(cdf(x, *params), cdf(x + 1, *params))


# On both sides of each change of method, and where a hat is tightest.
FIXED = [
    *(
        ("poisson", [np.array([rate])], stats.poisson(rate))
        for rate in (0.1, 10.9, 39.9, 40, 700.5)
    ),
    *(
        ("binomial", [n, p], stats.binom(n, p))
        for n, p in [(1, 0.3), (39, 0.5), (40, 0.5), (67, 0.7), (20001, 0.001), (10**8, 0.3)]
    ),
    ("binomial", [6 * 10**16, 6e-17], stats.poisson(3.6)),
    ("binomial", [9 * 10**18, 1e-17], stats.poisson(90)),
    *(
        ("hypergeometric", [g, b, s], stats.hypergeom(g + b, g, s))
        for g, b, s in [(3, 4, 5), (40, 40, 40), (41, 41, 41), (900, 70, 600), (25, 4000, 3500)]
    ),
    ("hypergeometric", [30, 2**62, 2**61], stats.binom(30, 0.5)),
    ("hypergeometric", [2**60, 3 * 2**60, 400], stats.binom(400, 0.25)),
    ("hypergeometric", [2**33, 2**62, 2**33], stats.poisson(16)),
    ("hypergeometric", [2**34, 2**62, 2**34], stats.poisson(64)),
    *(
        ("negative_binomial", [n, p], stats.nbinom(n, p))
        for n, p in [(0.01, 0.002), (0.01, 0.2), (4.9, 0.2), (5.1, 0.2)]
    ),
    ("geometric", [0.3], stats.geom(0.3)),
]


@pytest.mark.parametrize(
    ("op", "params", "law"), FIXED, ids=[f"{op} {params}" for op, params, _ in FIXED]
)
def test_a_million_counts_fit_into_the_tails(native, op, params, law):
    x = draw(native, op, MANY, *params)
    assert integers_fit(x, law)
    assert independent(x[:-1:2], x[1::2])


@pytest.mark.parametrize(
    ("op", "param", "law"),
    [("zipf", 1.3, stats.zipf), ("zipf", 6, stats.zipf), ("logseries", 0.98, stats.logser)],
)
def test_the_first_masses_of_long_tails(native, op, param, law):
    masses = law.pmf(np.arange(200), param)
    x = np.minimum(draw(native, op, MANY, param), 200)
    assert counts_fit(np.bincount(x, minlength=201), np.append(masses, 1 - masses.sum()))


@pytest.mark.parametrize(
    ("op", "params", "mean", "variance"),
    [
        ("poisson", [np.array([1e16])], 10**16, 1e16),
        ("poisson", [9.223372006484771e18], int(9.223372006484771e18), 9.223372e18),
        ("binomial", [MOST, 0.5], 2**62, 2.0**61),
        ("binomial", [2**60 + 1, 1 - 2.0**-10], 2**60 - 2**50, 2.0**50 * (1 - 2**-10)),
        ("hypergeometric", [2**62, 2**62 - 1, 2**62], 2**61, 2.0**59),
        ("negative_binomial", [2.0**60, 0.5], 2**60, 2.0**61),
    ],
)
def test_huge_means_are_normal_and_reach_every_count(native, op, params, mean, variance):
    x = draw(native, op, MANY // 4, *params)
    assert bins_fit((x - mean) / np.sqrt(variance), stats.norm.ppf(PERCENTILES), PERCENTILES)
    assert counts_fit(np.bincount(x % 1024), 1 / 1024)


@pytest.mark.parametrize(("op", "param"), [("geometric", 1e-17), ("zipf", 1 + 1e-13)])
def test_counts_past_2_to_the_53_have_random_last_bits(native, op, param):
    x = draw(native, op, MANY // 4, param)
    assert x.min() >= 1
    assert counts_fit(np.bincount(x[x > 2**53] % 256), 1 / 256)


def test_neighbours_in_different_regimes_are_independent(native):
    """Element i reads a block of its own in one regime, and 2i shares one in another."""
    n = np.where(np.arange(2 * COUNT) < COUNT, 900, 30)
    x = draw(native, "binomial", 2 * COUNT, n, 0.4)
    assert independent(x[COUNT // 2 : COUNT], x[COUNT::2])


def log_gamma(x):
    """Less a constant, to 1e-20: Stirling's series from 200 further on."""
    far = decimal.Decimal(x + 200)
    series = 1 / (12 * far) - 1 / (360 * far**3) + 1 / (1260 * far**5) - 1 / (1680 * far**7)
    steps = decimal.Decimal(math.prod(range(x, x + 200))).ln()
    return (2 * far - 1) * far.ln() / 2 - far + series - steps


def test_the_deviance_is_precise_at_every_size():
    rng = np.random.default_rng(3)
    x = np.floor(sizes(rng, 0, 18.9, 600))
    d = np.maximum(np.round(np.sqrt(x) * rng.uniform(-9, 9, 600)), 1 - x)
    ours = counts.deviance(x, d) - counts.stirling(x)
    with decimal.localcontext(decimal.Context(prec=50)):
        for got, a, b in zip(ours, map(int, x), map(int, d), strict=True):
            exact = log_gamma(a + b) - log_gamma(a) - b * decimal.Decimal(a).ln()
            assert abs(got - float(exact)) < 1e-13


@pytest.mark.parametrize(("n", "p"), [(40, 0.5), (57, 0.36), (10**4, 0.002), (10**6, 0.3)])
def test_the_binomial_hat_covers_the_masses(n, p):
    """It does if the highest point is rejected at every offset."""
    a = np.arange(1, 4000, dtype=np.uint64) * np.uint64(2**64 // 4000)
    _, _, pending = counts.btrs(a, np.full_like(a, 2**64 - 1), *np.float64([[n], [p]]))
    assert pending.all()


EDGES = [
    ("poisson", [np.zeros(1)], 0),
    ("binomial", [0, 0.3], 0),
    ("binomial", [MOST, 0], 0),
    ("binomial", [MOST, 1], MOST),
    ("binomial", [np.array([2**53 + 1]), 1], 2**53 + 1),
    ("negative_binomial", [3.5, 1], 0),
    ("geometric", [1], 1),
    ("geometric", [1e-30, 1], MOST),
    ("logseries", [0], 1),
    ("zipf", ["inf"], 1),
    ("hypergeometric", [0, 0, 0], 0),
    ("hypergeometric", [7, 0, 3], 3),
    ("hypergeometric", [2**62 + 1, 5, 2**62 + 6], 2**62 + 1),
    ("randint_closed", [-(2**63), -(2**63)], -(2**63)),
]


@pytest.mark.parametrize(("op", "params", "value"), EDGES)
def test_certain_outcomes(native, op, params, value):
    assert (draw(native, op, 1000, *params) == value).all()


@pytest.mark.parametrize("op", [op for op in ROWS if op != "poisson"])
def test_a_tensor_of_equal_values_gives_the_bits_of_the_number(native, op):
    dtypes, rows = ROWS[op]
    for row in rows:
        full = native.stored(Draw(op, "i64", 301, columns(dtypes, [row] * 301)))
        assert np.array_equal(full, native.stored(Draw(op, "i64", 301, row))), row


@pytest.mark.parametrize("op", SPREAD)
def test_random_parameters_give_the_specified_bits(native, op):
    params = [p[:1500] for p in SPREAD[op][0](np.random.default_rng(11))]
    args = tuple(tensor("f64" if p.dtype.kind == "f" else "i64", p) for p in params)
    call = Draw(op, "i64", 1500, args, 5, 8, 2**40, 2**33 - 777)
    assert np.array_equal(native.stored(call), reference.stored(call))


def test_integer_bounds_of_every_size(native):
    rng = np.random.default_rng(5)
    span = rng.integers(1, 2**64, COUNT, np.uint64) >> rng.integers(0, 64, COUNT, np.uint64)
    low = rng.integers(0, ~span, endpoint=True, dtype=np.uint64)
    x = draw(native, "randint_closed", COUNT, low, low + span, dtype="u64")
    assert ((low <= x) & (x <= low + span)).all()
    assert is_uniform((x - low) / (span + 1.0), (x - low + 1.0) / (span + 1.0))


def test_a_wide_range_favours_no_residue(native):
    x = draw(native, "randint", MANY // 4, np.zeros(1, int), 3 * 2**62, dtype="u64")
    assert counts_fit(np.bincount((x % 3).astype(int)), 1 / 3)


def compositions(total, parts):
    return [c for c in itertools.product(range(total + 1), repeat=parts) if sum(c) == total]


@pytest.mark.parametrize(
    ("op", "table", "pmf"),
    [
        ("multinomial", [3, 0, 1, 0.2, 2], lambda c, w: stats.multinomial.pmf(c, 5, w / w.sum())),
        (
            "multivariate_hypergeometric",
            [3, 0, 1, 6, 2],
            lambda c, colors: stats.multivariate_hypergeom.pmf(c, colors, 5),
        ),
    ],
)
def test_rows_have_the_joint_masses(native, op, table, pmf):
    rows, cells = draw(native, op, (200_000, 5), np.array(table), 5), compositions(5, 5)
    observed = np.bincount(rows @ 6 ** np.arange(5), minlength=6**5)[cells @ 6 ** np.arange(5)]
    assert observed.sum() == len(rows)
    assert counts_fit(observed, pmf(cells, np.array(table)))


def test_each_multinomial_row_has_its_own_weights_and_trials(native):
    rng = np.random.default_rng(9)
    weights = sizes(rng, -4, 0, (3000, 13)) * sizes(rng, -250, 250, (3000, 1))
    n = sizes(rng, 0, 8, 3000).astype(int)
    x = draw(native, "multinomial", weights.shape, weights, n)
    assert np.array_equal(x.sum(axis=1), n)
    for k in (0, 7, 12):
        p = weights[:, k] / weights.sum(axis=1)
        assert is_uniform(stats.binom.cdf(x[:, k] - 1, n, p), stats.binom.cdf(x[:, k], n, p))


@pytest.mark.parametrize("rare", [0, 2])
def test_a_tiny_weight_keeps_its_share_of_many_trials(native, rare):
    weights = np.where(np.arange(3) == rare, 6e-17, 0.5)
    x = draw(native, "multinomial", (COUNT, 3), weights, 6 * 10**16)
    assert integers_fit(x[:, rare], stats.poisson(3.6))


def test_one_long_row(native):
    colors = np.random.default_rng(2).integers(0, 400, 30_001)
    x = draw(native, "multivariate_hypergeometric", len(colors), colors, int(colors.sum()) // 3)
    assert x.sum() == colors.sum() // 3
    assert is_uniform(stats.binom.cdf(x - 1, colors, 1 / 3), stats.binom.cdf(x, colors, 1 / 3))
    assert rate_fits(x[:15_000].sum(), int(x.sum()), colors[:15_000].sum() / colors.sum())


def ending(value, first=1):
    return np.array([first, first, value], type(value))


REFUSALS = [
    ("poisson", [ending(9.3e18)], "rate[2] is 9.3e+18"),
    ("poisson", [9.3e18], "rate must be from 0"),
    ("binomial", [ending(-1), 0.5], "n[2] is -1"),
    ("binomial", [ending(2.5), 0.5], "n[2] is 2.5"),
    ("binomial", [ending(np.uint64(2**63)), 0.5], "n[2] is 9.2"),
    ("binomial", [2**63, 0.5], "n must be a whole number"),
    ("binomial", [3, ending(np.nan)], "p[2] is nan"),
    ("negative_binomial", [1, ending(1e-18)], "overflows an i64, but p[2]"),
    ("negative_binomial", [2**62, 0.1], "overflows"),
    ("negative_binomial", [0, 0.1], "n must be"),
    ("geometric", [ending(1e-18)], "saturate=1, but p[2]"),
    ("geometric", [0, 1], "p must be above 0"),
    ("geometric", [0.5, 2], "saturate must be 0 or 1"),
    ("hypergeometric", [1, 1, ending(3)], "at most good + bad, but sample[2] is 3"),
    ("hypergeometric", [2**62, ending(2**62), 1], "bad[2]"),
    ("hypergeometric", [2**63, 2**63, 0], "bad must be below 2^63 - good"),
    ("hypergeometric", [2**60, 0, 2**60 + 1], "sample must be"),
    ("zipf", [ending(1.0, 2)], "a[2] is 1"),
    ("logseries", [ending(1.0, 0)], "p[2] is 1"),
    ("randint", [ending(2**60), 2**60], "high must be above low, but at element [2]"),
    ("randint", [0, ending(np.uint64(2**63 + 1))], "within the dtype's range, but high[2]"),
    ("randint", [-(2**63), ending(-(2**63))], "above low, but high[2]"),
    ("randint_closed", [0, 2**63], "high must be within the dtype's range"),
    ("randint_closed", [2**60 + 1, 2**60], "high must be low or more"),
    ("multinomial", [ending(-1.0), 3], "weights[2] is -1"),
    ("multinomial", [np.zeros(3), 3], "not all zero"),
    ("multinomial", [np.ones(4), 3], "must have 4 elements"),
    ("multinomial", [np.ones(3), 0.5], "n must be a whole number"),
    ("multivariate_hypergeometric", [ending(2), 5], "colors must sum to sample or more"),
    ("multivariate_hypergeometric", [ending(MOST), 1], "less than 2^63"),
]


@pytest.mark.parametrize(("op", "params", "message"), REFUSALS)
def test_a_bad_parameter_is_named_alike_on_both_devices(native, stepped, op, params, message):
    for driver in (native, stepped):
        with pytest.raises(Refused, match=f"^{op}: .*{re.escape(message)}"):
            draw(driver, op, 3, *params)


@pytest.mark.parametrize(
    ("op", "dtype", "params"),
    [
        ("poisson", "i32", [ending(2.0**31)]),
        ("randint", "u8", [ending(-1), 9]),
        ("randint", "u8", [0, ending(257)]),
        ("randint", "u64", [0, ending(0)]),
        ("randint_closed", "i8", [0, ending(128)]),
        ("randint_closed", "bool", [0, ending(2)]),
        ("randint_closed", "u64", [0, ending(2.0**64)]),
    ],
)
def test_what_the_dtype_cannot_hold_is_refused(native, op, dtype, params):
    with pytest.raises(Refused, match=r"\[2\]"):
        draw(native, op, 3, *params, dtype=dtype)

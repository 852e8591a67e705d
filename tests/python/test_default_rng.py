"""seedwell.default_rng against its specification, and against NumPy's Generator."""

import hashlib
import inspect
import itertools
import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
import seedwell
from seedwell import Draw, default_rng

pytestmark = pytest.mark.quick

# A method's arguments, the op that the manual names for it, and that op's arguments.
ELEMENTWISE = {
    "beta": ((2, 5), "beta", "alpha beta"),
    "binomial": ((90, 0.3), "binomial", "n p"),
    "chisquare": ((3,), "chi_square", "df"),
    "exponential": ((3,), "exponential", "scale"),
    "f": ((3, 9), "f", "df1 df2"),
    "gamma": ((2.5, 3), "gamma", "alpha scale"),
    "geometric": ((0.2,), "geometric", "p"),
    "gumbel": ((1, 3), "gumbel", "loc scale"),
    "hypergeometric": ((30, 70, 20), "hypergeometric", "good bad sample"),
    "integers": ((-3, 1000), "randint", "low high"),
    "laplace": ((1, 3), "laplace", "loc scale"),
    "logistic": ((1, 3), "logistic", "loc scale"),
    "lognormal": ((1, 0.5), "lognormal", "mean std"),
    "logseries": ((0.8,), "logseries", "p"),
    "negative_binomial": ((4.5, 0.3), "negative_binomial", "n p"),
    "noncentral_chisquare": ((3, 7), "noncentral_chi_square", "df noncentrality"),
    "noncentral_f": ((3, 9, 5), "noncentral_f", "df1 df2 noncentrality"),
    "normal": ((1, 3), "normal", "mean std"),
    "pareto": ((3,), "pareto", "alpha"),
    "poisson": ((6,), "poisson", "rate"),
    "power": ((3,), "power", "alpha"),
    "random": ((), "uniform", ""),
    "rayleigh": ((3,), "rayleigh", "scale"),
    "standard_cauchy": ((), "cauchy", ""),
    "standard_exponential": ((), "exponential", ""),
    "standard_gamma": ((0.4,), "gamma", "alpha"),
    "standard_normal": ((), "normal", ""),
    "standard_t": ((3,), "student_t", "df"),
    "triangular": ((1, 2, 7), "triangular", "low mode high"),
    "uniform": ((1, 3), "uniform", "low high"),
    "vonmises": ((1, 3), "von_mises", "loc kappa"),
    "wald": ((1, 3), "wald", "mean scale"),
    "weibull": ((3,), "weibull", "alpha"),
    "zipf": ((2.5,), "zipf", "a"),
}
P, COV = np.array([0.125, 0.5, 0.375]), np.array([[4.0, 1.0], [1.0, 9.0]])


def shuffled(rng, x, **options):
    rng.shuffle(x, **options)
    return x


# Each gives about `n` values. The second function is what the manual says that it is.
OTHERS = {
    "bytes": (
        lambda g, n: np.frombuffer(g.bytes(n), "u1"),
        lambda d, n: d.bits(n, dtype="u8"),
    ),
    "choice": (lambda g, n: g.choice(50, n), lambda d, n: d.randint(n, high=50)),
    "choice p": (lambda g, n: g.choice(3, n, p=P), lambda d, n: d.categorical(n, weights=P)),
    "choice once": (lambda g, n: g.choice(9 * n, n, False), lambda d, n: d.choose(n, n=9 * n)),
    "choice once p": (
        lambda g, n: g.choice(4 * n, n, False, np.tile([1, 3, 5, 7], n) / (16 * n)),
        lambda d, n: d.choose_weighted(n, weights=np.tile([1, 3, 5, 7], n) / (16 * n)),
    ),
    "dirichlet": (
        lambda g, n: g.dirichlet([0.5, 2, 7], n),
        lambda d, n: d.dirichlet((n, 3), alpha=[0.5, 2, 7], dtype="f64"),
    ),
    "multinomial": (
        lambda g, n: g.multinomial(40, [0.125, 0.5, 0.0], n),
        lambda d, n: d.multinomial((n, 3), weights=P, n=40),
    ),
    "multivariate_hypergeometric": (
        lambda g, n: g.multivariate_hypergeometric([9, 30, 20], 25, n),
        lambda d, n: d.multivariate_hypergeometric((n, 3), colors=np.array([9, 30, 20]), sample=25),
    ),
    "multivariate_normal": (lambda g, n: g.multivariate_normal([1, -5], COV, n), None),
    "permutation": (lambda g, n: g.permutation(n), lambda d, n: d.choose(n, n=n)),
    "permutation text": (
        lambda g, n: g.permutation(np.arange(n).astype(str)).astype(int),
        lambda d, n: d.choose(n, n=n),
    ),
    "permuted": (
        lambda g, n: g.permuted(np.tile(np.arange(5), (n, 1)), axis=1),
        lambda d, n: d.choose((n, 5), n=5),
    ),
    "permuted objects": (
        lambda g, n: g.permuted(np.tile(np.arange(5), (n, 1)).T.astype(object), axis=0).T.astype(
            int
        ),
        lambda d, n: d.choose((n, 5), n=5),
    ),
    "shuffle": (lambda g, n: shuffled(g, np.arange(n)), lambda d, n: d.choose(n, n=n)),
    "shuffle list": (
        lambda g, n: np.array(shuffled(g, list(range(n)))),
        lambda d, n: d.choose(n, n=n),
    ),
}


def draw(rng, case, size):
    if case in OTHERS:
        return OTHERS[case][0](rng, size or 1)
    return getattr(rng, case)(*ELEMENTWISE[case][0], size=size)


def op_call(case, source, size, **options):
    arguments, op, names = ELEMENTWISE[case]
    dtype = np.asarray(draw(np.random.default_rng(0), case, 1)).dtype
    named = dict(zip(names.split(), arguments, strict=True))
    return getattr(source, op)(size, dtype=dtype, **named, **options)


def test_every_method_is_ours_and_has_numpys_signature():
    methods = {name for name in dir(np.random.Generator) if name[0] != "_"}
    methods -= {"bit_generator", "spawn"}
    assert methods == {case.split()[0] for case in ELEMENTWISE | OTHERS} and len(methods) == 43
    assert methods <= vars(seedwell.random.Generator).keys()
    for name in methods:
        ours, numpys = (
            [(p.name, p.kind, p.default) for p in inspect.signature(method).parameters.values()]
            for method in (getattr(default_rng(0), name), getattr(np.random.default_rng(0), name))
        )
        assert ours == numpys, name


@pytest.mark.parametrize("case", [*ELEMENTWISE, *(case for case in OTHERS if OTHERS[case][1])])
def test_a_call_is_its_op_on_the_next_draw(case, cursor):
    rng = default_rng(cursor())
    for offset in 404, 408:
        source = Draw(42, offset)
        expected = OTHERS[case][1](source, 50) if case in OTHERS else op_call(case, source, 50)
        assert np.array_equal(draw(rng, case, 50), expected)
    assert rng.bit_generator.state["state"]["position"] == 0


def test_a_plain_seed_names_a_seed_and_an_offset():
    seed, word = np.random.SeedSequence(2024).generate_state(2, np.uint64).tolist()
    expected = Draw(seed, word // 8 * 4 + 4).normal(99, dtype="f64")
    for source in 2024, [2024], np.random.SeedSequence(2024), seedwell.BitGenerator(2024):
        assert np.array_equal(default_rng(source).normal(size=99), expected)
    assert default_rng().random() != default_rng().random()


def test_small_calls_are_shards_of_a_shared_draw_in_any_order(cursor):
    """Runs of equal calls come from the lookahead, and the others do not."""
    rng, chance = default_rng(cursor()), np.random.default_rng(1)
    next_offset, used = 404, 1024
    for _ in range(250):
        cases = chance.choice(list(ELEMENTWISE), chance.integers(1, 4))
        size = chance.choice([None, None, 1, 2, 7, 16, 17])
        for case in np.tile(cases, chance.choice([1, 3, 20])):
            count = size or 1
            if count > 16:
                expected, next_offset = op_call(case, Draw(42, next_offset), count), next_offset + 4
            else:
                if used + count > 1024:
                    shared, next_offset, used = Draw(42, next_offset), next_offset + 4, 0
                expected = op_call(case, shared, count, shard=((2**56,), (2**48 + used,)))
                used += count + count % 2
            assert np.array_equal(np.ravel(draw(rng, case, size)), expected), case


def test_neighbouring_small_calls_are_independent():
    """Ops with fields of every size take turns. Shared bits would show as a correlation."""
    rng = default_rng(5)
    calls = [
        rng.random,
        lambda: rng.random(dtype=np.float32),
        lambda: rng.integers(256),
        lambda: rng.integers(2**31),
        lambda: abs(rng.normal()),
        lambda: abs(rng.standard_normal(dtype=np.float32)),
        rng.exponential,
        lambda: rng.gamma(2),
        lambda: rng.beta(2, 3),
        lambda: rng.poisson(5),
        lambda: rng.binomial(500, 0.5),
    ]
    rows = np.array([[call() for call in calls] for _ in range(8000)], float)
    for lag in 0, 1:
        pairs = scipy.stats.spearmanr(
            np.hstack([rows[1:], np.roll(rows, 1, 0)[1:]]) if lag else rows
        )
        assert np.abs(np.triu(pairs.statistic, 1)).max() < 5 / np.sqrt(len(rows))


@pytest.mark.parametrize("case", [*ELEMENTWISE, *OTHERS])
def test_the_law_is_numpys(case):
    ours, numpys = (draw(make(7), case, 20_000) for make in (default_rng, np.random.default_rng))
    assert (ours.shape, ours.dtype) == (numpys.shape, numpys.dtype)
    weights = np.arange(1, 1 + ours[0].size) ** 2
    for project in (lambda x: x[:, 0], lambda x: x @ weights):
        a, b = (project(x.reshape(20_000, -1)) for x in (ours, numpys))
        assert scipy.stats.ks_2samp(a, b, method="asymp").pvalue > 1e-5


def digests():
    for case in ELEMENTWISE | OTHERS:
        rng = default_rng(20270102)
        results = [draw(rng, case, size) for size in [None] * 20 + [3, 10, 16, 17, 1001, None]]
        if case in ELEMENTWISE and ELEMENTWISE[case][0]:
            *others, last = ELEMENTWISE[case][0]
            step = 1 if isinstance(last, int) else 1 / 64
            results += [
                getattr(rng, case)(*others, last + np.arange(n) % 4 * step) for n in (5, 300)
            ]
        results.append(draw(rng.spawn(2)[1], case, 40))
        data = b"".join(np.asarray(result).tobytes() for result in results)
        yield f"{hashlib.sha256(data).hexdigest()[:24]} {case}"


def test_the_values_never_change(python):
    frozen = Path(__file__).with_name("default_rng_digests.txt").read_text().splitlines()
    assert list(digests()) == frozen
    script = "import runpy, sys; print(*runpy.run_path(sys.argv[1])['digests'](), sep='\\n')"
    assert python(script, __file__, SEEDWELL_ISA="scalar").splitlines() == frozen


# ---- Whatever NumPy does with a call, we do too ----


def outcome(rng, name, args, kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            result = getattr(rng, name)(*args, **kwargs)
        except Exception as error:
            return type(error), isinstance(error, TypeError) or str(error)
    array = np.asarray(result)
    unknown = np.isnan(array).tolist() if array.dtype.kind == "f" else None
    return type(result), array.shape, array.dtype, unknown


def assert_alike(name, *args, **kwargs):
    rng = default_rng(1)
    before = rng.bit_generator.state["state"]["calls"]
    ours, numpys = (outcome(g, name, args, kwargs) for g in (rng, np.random.default_rng(1)))
    assert ours == numpys, (name, args, kwargs)
    assert not issubclass(ours[0], Exception) or rng.bit_generator.state["state"]["calls"] == before


ODD = [0, 0.0, -0.0, -1, 1, True, 0.5, 1.5, 1e-300, np.nan, None, "2", 1j, 2**63, [], [[1, 1]]]
ODD += [np.float32(0.5), np.uint8(1), np.uint64(1), np.array(0.5), np.array(1), [0.5, np.nan]]
ODD += [[1, -0.0], np.ones((1,) * 9), np.ones(2, ">f8"), np.ones(2, object), range(1, 3)]
SIZES = [(), 0, (2, 0), -1, 2.0, True, [3, 2], np.array([3, 2]), np.int8(2), "2", (1,) * 9 + (2,)]


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_odd_arguments_of_elementwise_methods(name):
    usual = ELEMENTWISE[name][0]
    for index, value, size in itertools.product(range(len(usual)), ODD, [None, (3, 2), 5]):
        assert_alike(name, *usual[:index], value, *usual[index + 1 :], size=size)
    for size in SIZES:
        assert_alike(name, *usual, size=size)
    assert_alike(name, *usual[1:])
    assert_alike(name, *usual, 3, size=3)
    assert_alike(name, *usual, unknown=3)


def test_odd_dtypes_and_outputs():
    dtypes = ["f", "f8", float, np.float16, ">f8", int, bool, "u8", "i1", None, "x", np.dtype("f")]
    for dtype, size in itertools.product(dtypes, [None, 3]):
        for name in "random", "standard_normal", "standard_exponential":
            assert_alike(name, size, dtype)
        assert_alike("standard_gamma", 2, size, dtype)
        for bounds in (
            (2,),
            (0, 300),
            (-1, [1]),
            (2**64,),
            (2**64 + 1,),
            (2**63,),
            (np.uint64(2**63),),
            (1.5, 9.5),
            (0, 0),
            ([0.5], 3),
        ):
            for endpoint in False, True, 1:
                assert_alike("integers", *bounds, size=size, dtype=dtype, endpoint=endpoint)
    read_only = np.broadcast_to(0.0, 3)
    for out in np.empty(3), np.empty(()), np.empty(3, "f"), np.empty(6)[::2], read_only, [0.0]:
        for size in None, 3, 4:
            assert_alike("random", size, out=out)
    transposed = np.empty((30, 2)).T
    assert default_rng(1).random(out=transposed) is transposed
    assert np.array_equal(transposed, default_rng(1).random((2, 30)))


def test_odd_arguments_of_the_other_methods():
    table, nan = np.arange(6).reshape(2, 3), np.nan
    for size in [None, 2, *SIZES]:
        for a in 3, 0, -1, 2.0, "abc", [], table, [None] * 3, np.array(3), ["a", "b", "c"]:
            for replace, p, axis in itertools.product(
                [0, 1], [None, P, [1, 0, 0], P * 2], [0, -1, 2]
            ):
                assert_alike("choice", a, size, replace, p, axis)
        for alpha in [1, 2], [0, 0], [], [1], [-1, 1], [nan, 1], 1, table, ["1"]:
            assert_alike("dirichlet", alpha, size)
        for n, p in itertools.product(
            [5, 0, -1, 2.5, [1, 2], [1.5]], [P, [1], [], 1, [P, P], P * 2]
        ):
            assert_alike("multinomial", n, p, size)
        for colors, n in itertools.product(
            [[3, 4], [], [3.0], [-1, 5], [10**9], table], [2, 8, 1.0]
        ):
            for method in "count", "marginals", "other":
                if colors is table or colors != [10**9] or method != "count":
                    assert_alike("multivariate_hypergeometric", colors, n, size, method)
        for cov in COV, np.ones((2, 2)), [[1, 2], [2, 1]], [[1, 0], [0.5, 1]], table, COV * nan:
            for check, method in itertools.product(
                ["warn", "raise"], ["svd", "eigh", "cholesky", ""]
            ):
                assert_alike("multivariate_normal", [0, 1], cov, size, check, method=method)
    things = [5, 0, -2, 1.5, "ab", [], [7], (1, 2), {1: 2, 0: 3}, table, table.T, table[:0], None]
    things += [
        np.array(1),
        table.astype(">i2"),
        table.astype("g"),
        np.zeros((2,) * 9),
        np.ma.array(P),
    ]
    for x, axis in itertools.product(things, [0, 1, -1, 2, 1.0, None]):
        for name in "shuffle", "permutation", "permuted":
            assert_alike(name, x, axis=axis)
    for length in 0, 1, -1, 2.0, np.uint8(5), None:
        assert_alike("bytes", length)


def test_elements_beside_a_nan_still_come_from_the_op(cursor):
    scale = np.full(50, 2.0)
    scale[7] = np.nan
    values = default_rng(cursor()).laplace(1, scale)
    expected = Draw(42, 404).laplace(49, loc=1, scale=2, dtype="f64")
    assert np.isnan(values[7]) and np.array_equal(np.delete(values, 7), expected)


def test_a_singular_covariance_is_drawn_by_the_op():
    points = np.linspace(0, 1, 60)
    cov, rng = np.exp(-(np.subtract.outer(points, points) ** 2)), default_rng(3)
    sample = rng.multivariate_normal(points, cov, 20_000, "raise")
    assert np.abs(np.cov(sample.T) - cov).max() < 0.05
    assert rng.bit_generator.state["state"]["position"] == 0


@pytest.mark.parametrize("unit", [1, 1e-12])
def test_what_is_no_covariance_gets_numpys_law_in_any_unit(unit):
    cov = np.array([[1, 2], [2, 1]]) * unit
    ours, numpys = (
        np.cov(rng.multivariate_normal([0, 0], cov, 20_000, "ignore").T) / unit
        for rng in (default_rng(3), np.random.default_rng(3))
    )
    assert np.abs(ours - numpys).max() < 0.15

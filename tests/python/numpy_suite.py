"""A pytest plugin under which NumPy's own tests of Generator, from its wheel, test ours."""

import re

import numpy as np
import pytest
import seedwell

MODULES = "test_generator_mt19937", "test_generator_mt19937_regressions", "test_smoke"

LEFT_OUT = {
    "it pins a hash of NumPy's values": """
        TestIntegers::test_repeatability TestRandomDist::test_choice_large_sample
    """,
    "it compares with the values of NumPy's RandomState": """
        TestRandomDist::test_vonmises_large_kappa
    """,
    "its bounds are 2.2 standard errors wide, so it fails at some seeds, NumPy's too": """
        TestRandomDist::test_multivariate_normal_basic_stats
    """,
    "it reads the fields of MT19937's state": "TestSetState::.*",
    "it tests NumPy's own bit generators, default_rng or pickles": """
        TestSeed::.* test_jumped test_legacy_pickle test_generator_ctor_old_style_pickle
        Test(MT19937|Philox|SFC64|PCG64DXSM|DefaultRNG)::.* TestPCG64::test_advance
    """,
}

# These pin NumPy's values, but also check shapes and errors. They run with only shapes compared.
PINNED = r"""
    TestBroadcast::test_(?!invalid_pvals|empty|multinomial_pval).*
    TestIntegers::test_repeatability_32bit_boundary.*
    TestMultivariateHypergeometric::test_repeatability\d
    TestRandomDist::test_(integers(_masked|_closed)?|random(_float.*)?|bytes|shuffle(_custom_axis)?)
    TestRandomDist::test_choice_((non)?uniform_(no)?replace|noninteger|multidimensional_.*)
    TestRandomDist::test_(permutation(_custom_axis)?|permuted(_with_strides)?)
    TestRandomDist::test_(beta|binomial|(noncentral_)?(chisquare|f)|dirichlet|exponential|gamma)
    TestRandomDist::test_(geometric|gumbel|hypergeometric|laplace|logistic|lognormal|logseries)
    TestRandomDist::test_(multinomial|multivariate_normal|negative_binomial|normal|pareto|poisson)
    TestRandomDist::test_(power|rayleigh|triangular|uniform|vonmises|wald|weibull|zipf)
    TestRandomDist::test_standard_(cauchy|exponential|gamm+a(_.*float.*|_float)?|normal|t)
    TestRegression::test_(shuffle_mixed_dimension|call_within_randomstate|permutation_subclass)
"""
COMPARISONS = "assert_array_equal", "assert_array_almost_equal", "assert_equal"

numpys = {name: getattr(np.random, name) for name in ("Generator", "MT19937", "PCG64")}


def is_among(item, patterns):
    name = item.nodeid.split("::", 1)[1].partition("[")[0]
    return any(re.fullmatch(pattern, name) for pattern in patterns.split())


def pytest_collectstart():
    np.random.Generator = seedwell.random.Generator
    np.random.MT19937 = np.random.PCG64 = seedwell.BitGenerator


def pytest_collection_modifyitems(config, items):
    vars(np.random).update(numpys)
    left_out = [item for item in items if is_among(item, " ".join(LEFT_OUT.values()))]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


def same_shape(actual, desired, **_):
    assert np.shape(actual) == np.shape(desired)


@pytest.fixture(autouse=True)
def relax_pinned_values(request, monkeypatch):
    assert request.module.Generator is seedwell.random.Generator
    if is_among(request.node, PINNED):
        for name in COMPARISONS:
            monkeypatch.setattr(request.module, name, same_shape, raising=False)
        monkeypatch.setattr(np.testing, "assert_array_almost_equal_nulp", same_shape)

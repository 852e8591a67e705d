"""Choosing and ordering against exact chances."""

import itertools
import math
import random

import numpy as np
import pytest
from scipy import special

from . import reference
from .count_catalogue import tensor
from .driver import Draw, Refused
from .dtypes import FLOATS, widen
from .fit import counts_fit, independent, rate_fits

pytestmark = pytest.mark.quick

ROWS = 200_000


def tally(rows, n):
    """How often each ordered choice of distinct items occurs. No other row may."""
    digits = n ** np.arange(rows.shape[1])
    choices = list(itertools.permutations(range(n), rows.shape[1]))
    observed = np.bincount(rows @ digits, minlength=n * digits[-1])[choices @ digits]
    assert observed.sum() == len(rows)
    return choices, observed


@pytest.mark.parametrize(("n", "k"), [(2, 2), (6, 6), (7, 3), (31, 2)])
def test_every_choice_and_order_is_equally_likely(native, n, k):
    rows = native.values("choose", "i64", (ROWS, k), n)
    assert counts_fit(tally(rows, n)[1], 1 / math.perm(n, k))
    assert independent(rows[:-1, 0], rows[1:, 0])


@pytest.mark.parametrize("n", [50_000, 50_001, 400_000, 500_001, 2**24 + 1, 2**63 - 1])
def test_long_choices_are_distinct_and_even(native, n):
    x = native.values("choose", "i64", 50_000, n)
    assert len(np.unique(x)) == len(x) and x.min() >= 0 and x.max() < n
    assert counts_fit(np.bincount((x[-20_000:] / n * 50).astype(int)), 1 / 50)
    assert independent(x, np.arange(len(x)) % 64)
    assert np.array_equal(native.values("choose", "i64", 777, n), x[:777])


def test_lines_along_the_first_axis_each_get_every_order(native):
    x = tensor("u8", np.arange(5)[:, None].repeat(ROWS, 1))
    lines = native.values("shuffle_each", "u8", (5, ROWS), x, 0).T
    assert counts_fit(tally(lines.astype(int), 5)[1], 1 / 120)


def test_a_shuffle_takes_the_order_that_choose_gives(native):
    x = np.arange(3000 * 5).reshape(3000, 5)
    shuffled = native.values("shuffle", "i64", x.shape, tensor("i64", x), 0)
    assert np.array_equal(shuffled, x[native.values("choose", "i64", 3000, 3000)])


@pytest.mark.parametrize("scale", [1, 5e-324, 1e307])
def test_weighted_choices_are_drawn_in_turn_from_what_is_left(native, scale):
    w = np.array([5, 0, 1, 17, 2, 2])
    rows = native.values("choose_weighted", "i64", (ROWS, 3), tensor("f64", w * scale))
    choices, observed = tally(rows, len(w))
    taken = w[np.array(choices)]
    left = w.sum() - taken.cumsum(axis=1) + taken
    assert counts_fit(observed, (taken / left).prod(axis=1))


def test_weights_at_both_ends_of_f64_keep_their_ratios(native):
    w = tensor("f64", [3e-323, 1.5e308, 1e-323, 0.5e308])
    rows = native.values("choose_weighted", "i64", (ROWS // 4, 4), w)
    assert (rows[:, :2] % 2 == 1).all()
    assert rate_fits((rows[:, 0] == 1).sum(), len(rows), 0.75)
    assert rate_fits((rows[:, 2] == 0).sum(), len(rows), 0.75)


def test_random_sizes_give_the_specified_choices(native, stepped):
    rng, values = random.Random(4), np.random.default_rng(4)
    for _ in range(25):
        n = int(10 ** rng.uniform(0, 3.5))
        k = rng.choice([1, n, rng.randint(1, n), rng.randint(1, 1 + n // 20)])
        weights = tensor("f64", 10 ** (values.uniform(-1, 1, n) * rng.choice([0, 1, 300])))
        for op, arg in ("choose", n * rng.choice([1, 11])), ("choose_weighted", weights):
            call = Draw(op, "i64", (2, k), (arg,), rng.getrandbits(64))
            expected = reference.stored(call)
            assert np.array_equal(native.stored(call), expected), (op, n, k)
            assert np.array_equal(stepped.stored(call), expected), (op, n, k)


@pytest.mark.parametrize("dtype", FLOATS)
def test_logits_give_their_softmax_and_never_a_masked_category(native, dtype):
    logits = np.array([[-np.inf, 3, 0.5, -np.inf, -6], [-5e4, -np.inf, -5e4, -5e4, -np.inf]])
    given = tensor(dtype, logits)
    picks = native.values("categorical_logits", "i32", (2, ROWS), given)
    for row, exact in zip(picks, special.softmax(widen(given.stored, dtype), axis=1), strict=True):
        assert counts_fit(np.bincount(row, minlength=5), exact)


def test_a_large_vocabulary_keeps_its_tail(native):
    """Each rare category is far below what 24 bits of noise could reach."""
    logits = np.append(0, np.full(250_000, -21.0))
    picks = native.values("categorical_logits", "i32", 2_000_000, tensor("f32", logits))
    assert rate_fits(np.count_nonzero(picks), len(picks), 1 - special.softmax(logits)[0])


@pytest.mark.parametrize(
    ("op", "dtype", "shape", "args", "message"),
    [
        ("choose", "i64", 4, (3,), "cannot take 4 of 3 items"),
        ("choose", "i64", 1, (2.5,), "n must be a whole number"),
        ("choose", "i64", 1, (2**63,), "n must be a whole number"),
        ("choose", "i32", 1, (2**31 + 1,), "use i64"),
        (
            "choose_weighted",
            "i64",
            2,
            (tensor("f32", [0, 1, 0]),),
            "fewer than 2 that are positive",
        ),
        ("choose_weighted", "i64", 1, (tensor("f16", [1, -1]),), "element 1 in row 0"),
        ("choose_weighted", "i64", 1, (tensor("i32", [1]),), "not i32"),
        ("categorical_logits", "i64", 1, (tensor("f32", [0, np.inf]),), "element 1 in row 0"),
        ("categorical_logits", "i64", 1, (tensor("f32", [-np.inf]),), "finite in at least one"),
        ("shuffle", "u8", 2, (tensor("u8", [1, 2]), 1), "there is no axis 1"),
        ("shuffle", "u8", 2, (tensor("u8", [1, 2]), 0.5), "there is no axis 0.5"),
        ("shuffle_each", "i8", 2, (tensor("u8", [1, 2]), 0), r"must be u8 \[2\]"),
    ],
)
def test_bad_calls_are_refused(native, op, dtype, shape, args, message):
    with pytest.raises(Refused, match=f"^{op}.*{message}"):
        native.values(op, dtype, shape, *args)

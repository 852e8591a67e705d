"""Integers, counts, categories and permutations are unbiased."""

import math

import numpy as np
import pytest
from scipy import stats

from .driver import Tensor
from .dtypes import FLOATS, INTEGERS, narrow, widen
from .fit import counts_fit, independent, integers_fit, rate_fits

COUNT = 1 << 20


def evenly_spread(sample, low, high):
    """Taking a remainder favours the lowest values, and scaling favours values at even steps, so
    this counts both by position and by residue."""
    span = high - low
    offsets = sample.astype(np.uint64) - np.uint64(low % 2**64)
    if int(offsets.max()) >= span:
        return False
    cells = min(span, 360)
    width = -(-span // cells)
    positions = [max(0, min(width, span - i * width)) / span for i in range(cells)]
    residues = [(span - i + cells - 1) // cells / span for i in range(cells)]
    return all(
        counts_fit(np.bincount(cell.astype(np.int64), minlength=cells), shares)
        for cell, shares in ((offsets // width, positions), (offsets % cells, residues))
    )


@pytest.mark.parametrize("dtype", INTEGERS)
def test_every_bit_is_fair(native, dtype):
    sample = native.values("bits", dtype, COUNT // 4)
    for byte in sample.view(np.uint8).reshape(len(sample), -1).T:
        assert counts_fit(np.bincount(byte, minlength=256), 1 / 256)


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("u8", 0, 100),
        ("u8", 0, 129),
        ("u8", 0, 256),
        ("i8", -128, 127),
        ("u16", 0, 3 * 2**14),
        ("i16", -1000, 1000),
        ("i32", 0, 3),
        ("i32", 0, 50257),
        ("i32", -(2**31), 2**31),
        ("u32", 0, 3 * 10**9),
        ("u32", 0, 2**31 + 1),
        ("i64", -7, 8),
        ("i64", 0, 3 * 10**9),
        ("i64", 10**18, 10**18 + 2**32 + 1),
        ("i64", -(2**63), 2**62),
        ("u64", 0, 3 * 2**62),
        ("u64", 0, 2**63 + 1),
        ("u64", 0, 2**64),
    ],
)
def test_integers_are_unbiased(native, dtype, low, high):
    sample = native.values("randint", dtype, COUNT, low, high)
    assert evenly_spread(sample, low, high)
    assert independent(sample[:-1], sample[1:])


def test_the_check_finds_the_bias_of_both_shortcuts(native):
    words = native.values("bits", "u32", COUNT).astype(np.uint64)
    assert not evenly_spread(words % (3 * 10**9), 0, 3 * 10**9)
    assert not evenly_spread(words * (3 * 2**30) >> 32, 0, 3 * 2**30)
    assert not evenly_spread((words & 0xFF) * 100 >> 8, 0, 100)


@pytest.mark.parametrize("dtype", ["i32", "i64"])
@pytest.mark.parametrize(
    "rate", [1e-4, 0.3, 1, 4, 10, 23.9, 39.9, 40, 100, 1e3, 2**12, 2**12 + 1, 1e7, 1e9]
)
def test_poisson_counts_follow_the_law(native, dtype, rate):
    sample = native.values("poisson", dtype, COUNT, rate)
    assert integers_fit(sample, stats.poisson(rate))
    if rate >= 1:
        assert independent(sample[:-1], sample[1:])


@pytest.mark.parametrize("rate", [1e9, 1e12, 1e15])
def test_huge_poisson_counts_keep_their_last_digits(native, rate):
    sample = native.values("poisson", "i64", COUNT, rate)
    assert counts_fit(np.bincount(sample % 256, minlength=256), 1 / 256)
    assert integers_fit(sample - int(rate), stats.norm(-0.5, math.sqrt(rate)))


def test_the_check_tells_a_poisson_count_from_a_rounded_normal(native):
    assert not integers_fit(
        np.rint(native.values("normal", "f64", COUNT, 100, 10)), stats.poisson(100)
    )


WEIGHTS = {
    "one": [5.0],
    "even": [1.0] * 3,
    "zeros at both ends": [0, 0, 1, 0, 2, 3, 0],
    "one dominant": [1e-4, 1, 1e-4],
    "geometric": 0.5 ** np.arange(24),
    "zipf": 1 / np.arange(1, 3001),
    "huge": [6e4] * 7,
    "tiny": [2.0**-24, 2.0**-23],
}


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", WEIGHTS)
def test_categories_come_in_proportion_to_their_weights(native, name, dtype):
    stored = narrow(WEIGHTS[name], dtype)
    weights = widen(stored, dtype)
    sample = native.values("categorical", "i64", COUNT, Tensor(dtype, stored))
    assert counts_fit(np.bincount(sample, minlength=len(weights)), weights / weights.sum())


def test_each_row_of_weights_has_its_own_independent_categories(native):
    weights = np.array([[1, 2, 3, 4], [4, 0, 0, 1], [1, 2, 3, 4]], np.float32)
    rows = native.values("categorical", "i32", (3, COUNT // 4), Tensor("f32", weights))
    for row, shares in zip(rows, weights.astype(float), strict=True):
        assert counts_fit(np.bincount(row, minlength=4), shares / shares.sum())
    assert independent(rows[0], rows[2])


def permutations(native, size, count):
    return np.array([native.values("randperm", "i32", size, offset=4 * i) for i in range(count)])


def orders_are_even(orders):
    size = orders.shape[1]
    _, counts = np.unique(orders @ size ** np.arange(size), return_counts=True)
    return len(counts) == math.factorial(size) and counts_fit(counts, 1 / len(counts))


def is_odd(order):
    """A permutation is odd if its size and its number of cycles differ in parity."""
    least, step = np.arange(len(order)), order
    for _ in range(len(order).bit_length()):
        least, step = np.minimum(least, least[step]), step[step]
    return (len(order) - (least == np.arange(len(order))).sum()) % 2


def test_all_720_orders_of_six_items_are_even(native):
    assert orders_are_even(permutations(native, 6, 720 * 40))


def test_the_check_finds_the_bias_of_swapping_with_any_place():
    rng, rows = np.random.default_rng(1), np.arange(720 * 40)
    orders = np.tile(np.arange(6), (len(rows), 1))
    for i in range(6):
        j = rng.integers(0, 6, len(rows))
        orders[rows, i], orders[rows, j] = orders[rows, j], orders[rows, i].copy()
    assert not orders_are_even(orders)


@pytest.mark.parametrize("size", [17, 33, 64, 65, 100, 256, 257, 1000, 1024, 1025, 4097])
def test_permutations_have_the_statistics_of_random_ones(native, size):
    orders = permutations(native, size, 3000)
    assert (np.sort(orders) == np.arange(size)).all()
    assert integers_fit((orders == np.arange(size)).sum(axis=1), stats.poisson(1))
    for step in (1, -1):
        assert rate_fits((np.diff(orders) == step).sum(), len(orders) * (size - 1), 1 / size)
    assert rate_fits(sum(map(is_odd, orders[:400])), 400, 0.5)
    for place in (0, size - 1):
        assert integers_fit(orders[:, place], stats.randint(0, size))
    # Weak mixing shows in how the values at nearby places differ.
    for lag in (1, 2, 16):
        gaps = np.bincount(((orders[:, lag:] - orders[:, :-lag]) % size).ravel(), minlength=size)
        assert counts_fit(gaps[1:], 1 / (size - 1)), lag


@pytest.mark.parametrize("size", [2**16, 100_003, 2**20 + 1])
def test_large_permutations_have_few_fixed_points_and_adjacent_pairs(native, size):
    orders = permutations(native, size, 2**23 // size)
    assert (np.sort(orders[0]) == np.arange(size)).all()
    assert rate_fits((orders == np.arange(size)).sum(), orders.size, 1 / size)
    assert rate_fits((np.abs(np.diff(orders)) == 1).sum(), orders.size, 2 / size)
    for lag in (1, 256, 1024):
        first, second = orders[:, :-lag].ravel(), orders[:, lag:].ravel()
        assert independent(first[:COUNT], second[:COUNT]), lag
        for differences in ((first - second) % size, first ^ second):
            assert rate_fits((differences < 256).sum(), len(first), 255 / (size - 1)), lag


def test_a_slice_of_a_huge_permutation_is_evenly_spread(native):
    size = 3 * 2**50
    sample = native.values("randperm", "i64", COUNT, whole=size, start=size // 2)
    assert len(np.unique(sample)) == COUNT
    assert evenly_spread(sample, 0, size)
    assert independent(sample[:-1], sample[1:])

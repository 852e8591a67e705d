"""The kernels, the specification and the frozen digests all agree."""

import random
import subprocess
from contextlib import suppress

import numpy as np
import pytest

from . import reference
from .catalogue import GROUPS, departures, frozen
from .driver import Draw, Refused
from .dtypes import FLOATS

pytestmark = pytest.mark.quick

TRIALS = 200


def assert_same_bits(native, draw):
    ours, expected = native.stored(draw).ravel(), reference.stored(draw).ravel()
    patterns = f"V{ours.itemsize}"
    wrong = np.flatnonzero(ours.view(patterns) != expected.view(patterns))[:3]
    assert not len(wrong), f"{draw}: at {wrong}, {ours[wrong]} != {expected[wrong]}"


@pytest.mark.parametrize("name", GROUPS)
def test_kernels_give_the_bits_that_the_specification_defines(native, name):
    for draw in GROUPS[name]:
        assert_same_bits(native, draw)


def size(rng):
    """Mostly within a few powers of ten of 1, and sometimes at the ends of a dtype's range."""
    return 10 ** (rng.uniform(-1, 1) * rng.choice([1, 2, 2, 6, 42, 308]))


def number(rng):
    return size(rng) * rng.choice([-1, 0, 1])


def interval(rng):
    low = number(rng)
    return low, low + size(rng)


def integer_range(rng):
    span = (
        rng.choice(
            [rng.getrandbits(rng.randint(1, 64)), 2 ** rng.randint(1, 63) + rng.randint(-2, 1)]
        )
        + 1
    )
    low = rng.randint(-(2**63), 2**63 - span)
    return low, low + span


RANDOM_CALLS = {
    "uniform": (FLOATS, interval),
    "normal": (FLOATS, lambda rng: (number(rng), size(rng))),
    "lognormal": (FLOATS, lambda rng: (number(rng), size(rng))),
    "gumbel": (FLOATS, lambda rng: (number(rng), size(rng))),
    "exponential": (FLOATS, lambda rng: (size(rng),)),
    "gamma": (FLOATS, lambda rng: (size(rng), size(rng))),
    "truncated_normal": (FLOATS, lambda rng: (number(rng), size(rng), *interval(rng))),
    "poisson": (("i64",), lambda rng: (rng.choice([size(rng), rng.uniform(0, 50)]),)),
    "randint": (("i64",), integer_range),
    "randperm": (("i64",), lambda _: ()),
    "bernoulli": (
        ("bool",),
        lambda rng: (rng.choice([1 / (1 + size(rng)), rng.randrange(512) / 512]),),
    ),
}


@pytest.mark.parametrize("op", RANDOM_CALLS)
def test_random_parameters_and_slices_give_the_specified_bits(native, op):
    rng, (dtypes, parameters), accepted = random.Random(op), RANDOM_CALLS[op], 0
    for _ in range(TRIALS):
        whole = rng.getrandbits(rng.randint(1, 53)) + 1
        count = min(whole, rng.randint(1, 300))
        where = rng.getrandbits(64), 4 * rng.getrandbits(61), whole, rng.randint(0, whole - count)
        with suppress(Refused):  # parameters that the dtype cannot hold
            assert_same_bits(native, Draw(op, rng.choice(dtypes), count, parameters(rng), *where))
            accepted += 1
    assert accepted > TRIALS / 2


def test_the_specification_gives_the_frozen_digests():
    assert departures(reference.stored) == []


def test_one_flipped_bit_changes_a_digest(native):
    victim = GROUPS["gamma bf16"][-1]

    def damaged(draw):
        stored = native.stored(draw)
        stored.view(np.uint8).flat[-1] ^= draw is victim
        return stored

    assert departures(damaged) == ["gamma bf16"]


def test_every_random_op_and_dtype_is_frozen(driver_path):
    listed = subprocess.check_output([driver_path, "--list"], text=True).splitlines()
    assert set(listed) == {" ".join(name.split()[:2]) for name in GROUPS}
    assert set(GROUPS) == set(frozen())

"""The kernels, the specification and the frozen digests all agree."""

import subprocess

import numpy as np
import pytest

from . import reference
from .catalogue import GROUPS, departures, frozen


@pytest.mark.parametrize("name", GROUPS)
def test_kernels_give_the_bits_that_the_specification_defines(native, name):
    for draw in GROUPS[name]:
        ours, expected = native.stored(draw).ravel(), reference.stored(draw).ravel()
        patterns = f"u{ours.itemsize}"
        wrong = np.flatnonzero(ours.view(patterns) != expected.view(patterns))
        assert not len(wrong), f"{draw}: at {wrong[:3]}, {ours[wrong[:3]]} != {expected[wrong[:3]]}"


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
    assert set(listed) == set(GROUPS) == set(frozen())

"""Draws at the places of a run, which need no framework."""

import os
import random

import numpy as np
import pytest
import seedwell
from seedwell import _native

pytestmark = pytest.mark.quick

LANE = 2**35


def test_any_box_of_samples_in_lanes_is_cut_from_their_flat_slices():
    rng = random.Random(17)
    for _ in range(200):
        lanes, first = rng.choice([1, 2, 3]), 2**55 + rng.randrange(2**20) * 2**24
        whole = (lanes * rng.randint(1, 3), *(rng.randint(1, 7) for _ in range(rng.randrange(4))))
        length, place = np.prod(whole) // lanes, (5, 8, first, lanes, 0, 1)
        slices = [((2**56,), (first + lane * LANE,)) for lane in range(lanes)]
        expected = np.reshape([seedwell.Draw(5, 8).normal(length, shard=s) for s in slices], whole)

        for out in np.empty(whole, "f4"), np.empty(whole[::-1], "f4").T:
            _native.steps_draw(place, "normal", out, ())
            assert np.array_equal(out, expected), (whole, lanes)
        start = tuple(rng.randrange(n) for n in whole)
        box = expected[
            tuple(slice(s, rng.randint(s + 1, n)) for s, n in zip(start, whole, strict=True))
        ]
        out = np.empty_like(box)
        _native.steps_draw(place, "normal", out, (), (whole, start))
        assert np.array_equal(out, box), (whole, lanes, start)


ON_THE_STEPPED_DEVICE = """
import numpy as np, stepped_framework as framework
from seedwell import _native

framework.Tensor.current_stream = stream = framework.device.framework_stream_new()
on_device, on_cpu = framework.LikeTorch(999), np.empty(999, "f4")
for lanes, shard in (1, ()), (3, ()), (1, [((5000,), (4001,))]):
    place = 5, 8, 2**55 + 2**34, lanes, 0, 1
    for x in on_device, on_cpu:
        _native.steps_draw(place, "normal", x, (1, 2.0), *shard)
        _native.steps_draw(place, "dropout", x, (x, 0.3), *shard)
    framework.device.framework_stream_finish(stream)
    print(np.array_equal(on_device.values, on_cpu))
"""


def test_a_cuda_tensor_gets_the_cpus_values(python, build, root):
    path = f"{build}/tests/python{os.pathsep}{root}/tests/python"
    assert python(ON_THE_STEPPED_DEVICE, PYTHONPATH=path).split() == ["True"] * 3

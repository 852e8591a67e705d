"""NumPy's Generator and SciPy on a grant."""

import copy
import multiprocessing
import pickle

import numpy as np
import pytest
import scipy.stats
from seedwell import BitGenerator, Draw, ExhaustedError, Grant, InvalidError, ReuseError

GRANT = Grant("g/cpu", 99, 4000, 2**20, 1)


def generator():
    return np.random.default_rng(BitGenerator(GRANT))


def test_the_stream_is_the_grants_first_draw_of_bits():
    words = Draw(99, 4000).bits(5000, dtype="u64")
    assert np.array_equal(BitGenerator(GRANT).random_raw(5000), words)
    assert np.array_equal(generator().random(5000), (words >> 11) * 2.0**-53)
    assert np.array_equal(generator().integers(2**32, size=999, dtype="u4"), words.view("u4")[:999])


def test_no_amount_of_drawing_leaves_a_grant_of_four_offsets(cursor):
    c = cursor(8)
    first, second = c.numpy(4), c.numpy(4)
    first.standard_gamma(0.1, 10**6)
    assert first.bit_generator.state["state"]["offset"] == 400
    with pytest.raises(InvalidError, match="another grant"):
        first.bit_generator.state = second.bit_generator.state
    with pytest.raises(ExhaustedError):
        first.spawn(1)
    with pytest.raises(ExhaustedError):
        c.numpy()


def test_spawned_generators_nest_inside_the_grant_and_apart():
    root = generator()
    children = root.spawn(3) + root.spawn(2)
    family = [root, *children, *(each for child in children for each in child.spawn(15))]
    offsets = [each.bit_generator.state["state"]["offset"] for each in family]
    assert len(set(offsets)) == 81 and 4000 <= min(offsets) <= max(offsets) < 4000 + 2**20
    with pytest.raises(ExhaustedError, match="15 children"):
        children[0].spawn(1)


def test_a_state_or_a_copy_goes_on_exactly():
    rng = generator()
    rng.random(77, np.float32)
    state, twins = rng.bit_generator.state, [copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
    expected = rng.random(3000, np.float32)
    rng.bit_generator.state = state
    assert all(np.array_equal(each.random(3000, np.float32), expected) for each in [rng, *twins])


def test_a_forked_child_cannot_repeat_its_parents_numbers():
    rng = generator()
    process = multiprocessing.get_context("fork").Process(
        target=lambda: pytest.raises(ReuseError, rng.random).match("fork")
    )
    process.start()
    process.join()
    assert process.exitcode == 0


def test_scipy_works_unchanged():
    def analysis(rng):
        sample = scipy.stats.t(5).rvs(20_000, random_state=rng)
        assert scipy.stats.kstest(sample, scipy.stats.t(5).cdf).pvalue > 1e-4
        interval = scipy.stats.bootstrap([sample[:200]], np.mean, n_resamples=99, random_state=rng)
        points = scipy.stats.qmc.Sobol(2, seed=rng).random(8)
        return interval.standard_error, points.tolist(), rng.permutation(9).tolist()

    assert analysis(generator()) == analysis(generator())
    assert np.random.RandomState(BitGenerator(GRANT)).rand() == generator().random()

"""NumPy's Generator and SciPy on a grant."""

import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.integrate
import scipy.stats
import scipy.stats.sampling
from seedwell import BitGenerator, Draw, ExhaustedError, Grant, InvalidError, ReuseError

pytestmark = pytest.mark.quick

GRANT = Grant("g/cpu", 99, 4000, 2**20, 1)


def generator():
    return np.random.default_rng(BitGenerator(GRANT.again()))


def test_the_stream_is_the_grants_first_draw_of_bits():
    words = Draw(99, 4000).bits(5000, dtype="u64")
    assert np.array_equal(generator().bit_generator.random_raw(5000), words)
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
        c.numpy()


def test_spawned_generators_nest_inside_the_grant_and_apart():
    root = generator()
    children = root.spawn(3) + root.spawn(2)
    family = [root, *children, *(each for child in children for each in child.spawn(15))]
    offsets = [each.bit_generator.state["state"]["offset"] for each in family]
    assert len(set(offsets)) == 81 and 4000 <= min(offsets) <= max(offsets) < 4000 + 2**20


def test_spawn_goes_on_past_the_grant_on_seeds_of_its_own():
    def family():
        members = [np.random.default_rng(BitGenerator(Draw(99, 4000, 32)))]
        for depth in range(8):
            members += members[-1].spawn(200 if depth < 2 else 2)
        return members

    assert len({each.bit_generator.state["state"]["seed"] for each in family()}) == 200
    firsts = [each.random() for each in family()]
    assert len(set(firsts)) == len(firsts) and firsts == [each.random() for each in family()]


def test_scipys_qmc_spawns_as_often_as_it_likes(cursor):
    rng = cursor().child(0).numpy()
    engine = scipy.stats.qmc.Halton(1, seed=rng)
    assert scipy.integrate.qmc_quad(
        lambda x: x[0], [0], [1], qrng=engine
    ).integral == pytest.approx(0.5, 0.01)
    cubes = [scipy.stats.qmc.LatinHypercube(1, seed=rng).random(1).item() for _ in range(300)]
    assert len(set(cubes)) == 300


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def refuses(rng):
    for use in rng.random, rng.bit_generator.random_raw, lambda: rng.spawn(1):
        with pytest.raises(ReuseError, match="resume"):
            use()
    return True


def test_a_state_goes_on_exactly_and_spawns_no_child_twice():
    rng, resumed = generator(), generator()
    rng.random(77, np.float32)
    rng.spawn(2)
    resumed.bit_generator.state = rng.bit_generator.state
    assert np.array_equal(resumed.random(3000, np.float32), rng.random(3000, np.float32))
    assert resumed.spawn(1)[0].random() == rng.spawn(1)[0].random()


@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy])
@pytest.mark.parametrize("draws_before", [0, 77])
def test_a_copy_draws_only_once_resumed(duplicate, draws_before):
    rng = generator()
    for _ in range(draws_before):
        rng.random(dtype=np.float32)
    twin = duplicate(rng)
    assert refuses(twin) and refuses(duplicate(twin))
    twin.bit_generator.resume()
    assert np.array_equal(twin.random(3000, np.float32), rng.random(3000, np.float32))


def test_a_pickled_random_state_loads_and_then_refuses():
    twin = pickled(np.random.RandomState(generator().bit_generator))
    with pytest.raises(ReuseError):
        twin.rand()


def test_a_spawned_child_goes_to_one_worker_only():
    child, used = generator().spawn(2)
    assert refuses(copy.deepcopy(child))
    first, second = pickled(child), pickled(child)
    assert refuses(child) and refuses(second)
    assert first.random() == generator().spawn(1)[0].random()

    used.random()
    assert refuses(pickled(used)) and used.random()


def test_across_a_fork_only_the_first_to_draw_goes_on(in_fork):
    used, unused = generator().spawn(2)
    used.random()
    in_fork(lambda: refuses(used) and unused.random())
    in_fork(lambda: refuses(unused))
    assert refuses(unused) and used.random()


UNLOCKED = {
    "ctypes": lambda rng: (c := rng.bit_generator.ctypes).next_uint32(c.state),
    "urn": lambda rng: scipy.stats.nchypergeom_fisher.rvs(
        140, 80, 60, 0.5, size=9, random_state=rng
    ),
    "alias": lambda rng: scipy.stats.sampling.DiscreteAliasUrn([2, 3, 5], random_state=rng).rvs(20),
    "table": lambda rng: scipy.stats.random_table([10, 20], [12, 18]).rvs(5, random_state=rng),
}


@pytest.mark.parametrize("draw", UNLOCKED.values(), ids=UNLOCKED)
def test_code_that_takes_no_lock_is_refused_too(draw, in_fork):
    rng = generator()
    rng.random(dtype=np.float32)
    twin = pickled(rng)

    def is_refused(source):
        for _ in range(2):
            with pytest.raises(ReuseError, match="resume"):
                draw(source)

    is_refused(twin)
    with ThreadPoolExecutor(1) as threads:
        threads.submit(is_refused, twin).result()
    in_fork(lambda: is_refused(rng))
    twin.bit_generator.resume()
    assert np.array_equal(draw(twin), draw(rng))


def test_numpys_global_functions_can_draw_from_it_and_reseed_it():
    usual = np.random.get_bit_generator()
    np.random.set_bit_generator(generator().bit_generator)
    try:
        assert np.random.random() == generator().random()
        np.random.seed(5)
        assert np.random.random() == np.random.Generator(BitGenerator(5)).random()
    finally:
        np.random.set_bit_generator(usual)


def test_jumps_give_streams_apart():
    def firsts(bits):
        family = [bits.jumped(), bits.jumped(2), bits.jumped().jumped(), bits]
        return [each.random_raw() for each in [*family, bits.jumped()]]

    for open_bits in (lambda: generator().bit_generator, lambda: BitGenerator(3)):
        assert len(set(firsts(open_bits())[:4])) == 4 and firsts(open_bits()) == firsts(open_bits())
    with pytest.raises(ReuseError):
        pickled(generator().bit_generator).jumped()


def test_the_lock_is_a_lock():
    lock, answers = generator().bit_generator.lock, []
    assert lock.acquire(blocking=False)
    other = threading.Thread(target=lambda: answers.append(lock.acquire(timeout=0.001)))
    other.start()
    other.join()
    lock.release()
    assert answers == [False]


def test_scipy_works_unchanged():
    def analysis(rng):
        sample = scipy.stats.t(5).rvs(20_000, random_state=rng)
        assert scipy.stats.kstest(sample, scipy.stats.t(5).cdf).pvalue > 1e-4
        interval = scipy.stats.bootstrap([sample[:200]], np.mean, n_resamples=99, random_state=rng)
        cube = scipy.stats.qmc.LatinHypercube(2, seed=rng)
        points = cube.random(8)
        assert np.array_equal(cube.reset().random(8), points)
        return interval.standard_error, points.tolist(), rng.permutation(9).tolist()

    assert analysis(generator()) == analysis(generator())
    assert np.random.RandomState(BitGenerator(GRANT.again())).rand() == generator().random()

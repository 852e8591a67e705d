"""Where seedwell.default_rng gets its numbers, and what its copies, children and states do."""

import copy
import inspect
import json
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.integrate
import scipy.stats
import seedwell
from seedwell import Draw, ExhaustedError, Grant, InvalidError, ReuseError, default_rng

pytestmark = pytest.mark.quick

GRANT = Grant("g/cpu", 42, 400, 2**40, 1)
LEDGER_SOURCES = {"cursor": lambda: GRANT.again().cursor(), "grant": GRANT.again}
SOURCES = LEDGER_SOURCES | {"seed": lambda: 7}


def each_of(sources):
    return pytest.mark.parametrize("source", sources.values(), ids=sources)


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def work(rng):
    words = rng.bit_generator.random_raw(2)
    return [rng.random(), *rng.random(30), rng.random(), *(words * 2.0**-64), rng.random()]


def test_a_grant_an_item_and_their_cursors_give_the_same_calls(client):
    for held in client.generator().grant(400), client.claim("k"):
        assert work(default_rng(held)) == work(default_rng(held.again().cursor()))
        with pytest.raises(ReuseError):
            default_rng(held)


def test_generators_share_a_cursor_with_its_other_users(cursor):
    c = cursor()
    first, second = default_rng(c), default_rng(c)
    drawn = [first.random(20), c.uniform(20, dtype="f64"), second.random(20), first.random(20)]
    assert np.array_equal(drawn, [Draw(42, 408 + 4 * i).uniform(20, dtype="f64") for i in range(4)])


def test_it_goes_on_into_refills(client):
    rng = default_rng(client.cursor(key="k", increment=16, refill=True))
    assert len({value for _ in range(30) for value in rng.random(20)}) == 600


def test_it_never_leaves_its_grant():
    rng = default_rng(Grant("g/cpu", 42, 400, 12, 1))
    for _ in range(2 * 512):
        rng.normal()
    for call in rng.normal, lambda: rng.permutation(3), lambda: rng.integers([3, 4]):
        with pytest.raises(ExhaustedError):
            call()


def test_other_generators_are_taken_as_numpy_takes_them():
    ours, numpys = default_rng(1), np.random.default_rng(1)
    assert default_rng(ours) is ours is np.random.default_rng(ours)
    assert default_rng(ours.bit_generator).bit_generator is ours.bit_generator
    assert default_rng(numpys).random() != default_rng(numpys).random()
    assert (
        default_rng(np.random.PCG64(1)).random() == default_rng(np.random.default_rng(1)).random()
    )
    assert default_rng(np.random.RandomState(1)).random() != default_rng(1).random()
    for seed, error in (-1, ValueError), (0.5, TypeError), ("one", TypeError):
        with pytest.raises(error):
            default_rng(seed)


@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy])
def test_a_copy_of_a_plain_seeds_generator_repeats_it(duplicate):
    rng = default_rng(7)
    work(rng), rng.spawn(1)
    twin = duplicate(rng)
    assert type(twin) is type(rng) and work(twin) == work(rng)
    assert work(twin.spawn(1)[0]) == work(rng.spawn(1)[0])


@each_of(LEDGER_SOURCES)
@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy])
def test_a_copy_of_a_ledgers_generator_draws_only_once_resumed(source, duplicate):
    rng = default_rng(source())
    work(rng), rng.spawn(1)
    twin = duplicate(rng)
    for call in twin.random, lambda: twin.random(99), lambda: twin.spawn(1), lambda: twin.bytes(1):
        with pytest.raises(ReuseError):
            call()
    twin.bit_generator.resume()
    assert work(twin) == work(rng) and work(twin.spawn(1)[0]) == work(rng.spawn(1)[0])


@each_of(LEDGER_SOURCES)
def test_a_fork_gets_no_value_that_was_computed_ahead(source, in_fork):
    rng = default_rng(source())
    for _ in range(5):
        rng.random()

    def is_refused():
        with pytest.raises(ReuseError, match="fork"):
            rng.random()

    in_fork(is_refused)
    rng.random()


@pytest.mark.parametrize(
    "tasks",
    [
        *(lambda source=source: default_rng(source()).spawn(4) for source in SOURCES.values()),
        lambda: [default_rng(child) for child in GRANT.again().cursor().children(4)],
    ],
    ids=[*SOURCES, "children"],
)
def test_a_pool_takes_generators(tasks):
    with multiprocessing.get_context("fork").Pool(2) as pool:
        drawn = pool.map(work, tasks())
    assert drawn == list(map(work, tasks())) and len(np.unique(drawn)) == np.size(drawn)


def test_a_child_that_left_with_its_generator_draws_no_more(cursor):
    child = cursor().child(0)
    first, second = default_rng(child), default_rng(child)
    pickled(first).random(50)
    for call in child.next, lambda: pickled(second).random(50), lambda: second.random(50):
        with pytest.raises(ReuseError):
            call()


@each_of(SOURCES)
def test_a_large_family_shares_no_value(source):
    family = [root := default_rng(source()), *root.spawn(300)]
    for _ in range(12):
        family += family[-1].spawn(3)
    values = [value for rng in family for _ in range(3) for value in work(rng)]
    assert len(set(values)) == len(values)


def test_children_lie_in_the_grant_and_then_go_on():
    rng = default_rng(Grant("g/cpu", 42, 400, 4 + 64 * 12, 1))
    child, values = rng.spawn(1)[0], []
    for offset in 408, 412, None, None:
        values.append(child.random(20))
        assert not offset or np.array_equal(values[-1], Draw(42, offset).uniform(20, dtype="f64"))
    values.append(rng.random(20))
    assert np.array_equal(values[-1], Draw(42, 416).uniform(20, dtype="f64"))
    assert len(np.unique(values)) == 100


@each_of(SOURCES)
def test_a_state_goes_back_and_goes_on_in_another_run(source):
    rng, later = default_rng(source()), default_rng(source())
    work(rng)
    state = json.loads(json.dumps(rng.bit_generator.state))
    expected = [work(rng), work(rng)]
    rng.bit_generator.state = later.bit_generator.state = state
    assert [work(rng), work(rng)] == [work(later), work(later)] == expected
    assert work(rng) == work(later)


@each_of(SOURCES)
def test_a_resumed_run_spawns_what_the_saved_one_would_have(source):
    rng, later = default_rng(source()), default_rng(source())
    rng.spawn(3)
    later.bit_generator.state = json.loads(json.dumps(rng.bit_generator.state))
    assert list(map(work, later.spawn(2))) == list(map(work, rng.spawn(2)))


@pytest.mark.parametrize("opener", [default_rng, seedwell.RandomState])
def test_neighbouring_draws_give_no_generators_that_overlap(opener):
    with pytest.raises(InvalidError, match="increment"):
        opener(Draw(42, 4))
    assert opener(Draw(42, 400, 2**40)).random() == opener(GRANT.again()).random()


def test_a_refused_spawn_in_a_fork_leaves_the_generator_with_the_parent(cursor, in_fork):
    rng = default_rng(cursor())

    def is_refused():
        with pytest.raises(ReuseError, match="fork"):
            rng.spawn(1)

    in_fork(is_refused)
    assert work(rng) == work(default_rng(cursor()))


def test_a_state_never_leads_onto_others_offsets(cursor):
    rng = default_rng(c := cursor())
    state = rng.bit_generator.state
    rng.random(20), c.next(), rng.random(20)
    with pytest.raises(ReuseError, match="others"):
        rng.bit_generator.state = state
    for other in default_rng(c), default_rng(1):
        with pytest.raises(InvalidError, match="another grant"):
            rng.bit_generator.state = other.bit_generator.state
    state = (plain := default_rng(1)).bit_generator.state
    state["state"]["calls"]["shared_left"] = 2**40
    with pytest.raises(InvalidError, match="damaged"):
        plain.bit_generator.state = state


@each_of(SOURCES)
def test_threads_share_a_generator(source):
    rng = default_rng(source())
    with ThreadPoolExecutor(4) as threads:
        parts = list(
            threads.map(lambda i: np.ravel(rng.random([None, 9, 5000][i % 3])), range(300))
        )
    values = np.concatenate(parts)
    assert len(np.unique(values)) == len(values)


def test_calls_leave_receipts_that_replay(client):
    cursor = client.generator("job").create().cursor(key="k")
    with seedwell.Auditor("receipts", cursor, one_in=10**9):
        rng = default_rng(cursor)
        line = inspect.currentframe().f_lineno
        large = rng.beta(2, 3, 100)
        singles = [rng.normal() for _ in range(9)]
        few = rng.binomial(40, 0.5, 3)
        order = rng.spawn(1)[0].permutation(30)
    assert not client.sync("receipts").flagged
    client.export("job.bundle", "job")
    assert seedwell.verify("job.bundle", client.public_key()).receipts == "pass"
    replayed = {
        detail["line"] - line: seedwell.replay("job.bundle", record["record"]).values.tolist()
        for record in client.records(generator="job")
        if record["kind"] == "receipt" and (detail := json.loads(record["detail"]))["op"] != "bits"
    }
    assert replayed == {1: large.tolist(), 2: singles[:1], 3: few.tolist(), 4: order.tolist()}


def test_an_auditor_covers_generators_that_are_older_than_it(client):
    cursor = client.generator("job").create().cursor(key="k")
    plain, ours = cursor.numpy(), default_rng(cursor)
    child = ours.spawn(1)[0]
    with seedwell.Auditor("receipts", cursor, one_in=10**9):
        plain.random()
        ours.normal()
        child.gamma(2, size=50)
    assert not client.sync("receipts").flagged
    receipts = [r for r in client.records(generator="job") if r["kind"] == "receipt"]
    assert {json.loads(r["detail"])["op"] for r in receipts} == {"bits", "normal", "gamma"}
    assert len(receipts) == 4  # `ours` showed its own bits when it spawned
    client.export("job.bundle", "job")
    assert seedwell.verify("job.bundle", client.public_key()).receipts == "pass"


@each_of({"seed": lambda: 7, "child": lambda: GRANT.again().cursor().child(0)})
def test_scipy_takes_it(source):
    def analysis(rng):
        sample = scipy.stats.t(5).rvs(20_000, random_state=rng)
        assert scipy.stats.kstest(sample, scipy.stats.t(5).cdf).pvalue > 1e-4
        interval = scipy.stats.bootstrap([sample[:200]], np.mean, n_resamples=99, random_state=rng)
        test = scipy.stats.permutation_test(
            [sample[:20], sample[20:40]], lambda a, b: a[0] - b[0], n_resamples=99, random_state=rng
        )
        cube = scipy.stats.qmc.LatinHypercube(2, seed=rng)
        points = cube.random(8)
        assert np.array_equal(cube.reset().random(8), points)
        engine = scipy.stats.qmc.Sobol(1, seed=rng)
        area = scipy.integrate.qmc_quad(lambda x: x[0], [0], [1], qrng=engine).integral
        matrix = scipy.stats.wishart(3, np.eye(2)).rvs(random_state=rng)
        vectors = scipy.stats.multivariate_normal([0, 1]).rvs(3, random_state=rng)
        return interval.standard_error, test.pvalue, area, *points.flat, *matrix.flat, *vectors.flat

    assert analysis(default_rng(source())) == analysis(default_rng(source()))


@each_of(SOURCES)
def test_each_copy_of_a_random_state_has_numbers_of_its_own(source):
    def draws():
        state = seedwell.RandomState(source())
        clone = copy.deepcopy(state)
        family = [
            state,
            clone,
            pickled(clone),
            pickled(clone),
            copy.deepcopy(clone),
            pickled(state),
        ]
        return [each.rand() for each in family]

    assert draws() == draws() and len(set(draws())) == 6
    clones = [copy.deepcopy(seedwell.RandomState(source())) for _ in range(2)]
    assert clones[0].rand() == pickled(clones[1]).rand()


@each_of(SOURCES)
@pytest.mark.parametrize("made", [lambda state: state, copy.deepcopy], ids=["new", "clone"])
def test_pickling_a_random_state_changes_none_of_its_clones(source, made):
    """joblib pickles the scorer, which holds the estimator, between the clones for the folds."""

    def draws(steps):
        state = made(seedwell.RandomState(source()))
        family = [(step, copy.deepcopy(state) if step == "c" else pickled(state)) for step in steps]
        return [each.rand() for _, each in sorted(family, key=lambda pair: pair[0])]

    assert draws("cpcpcp") == draws("cccppp") and len(set(draws("cpcpcp"))) == 6
    assert draws("cpcpcp")[:3] == draws("ccc")


@pytest.mark.parametrize("source", ["run-7", [GRANT], seedwell.Client], ids=type)
def test_what_is_no_source_is_told_what_is_one(source):
    with pytest.raises(TypeError, match="pass one cursor, grant or item"):
        default_rng(source)

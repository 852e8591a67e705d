"""However a valid call is spelled, default_rng runs it on the kernels, and in place if asked."""

import sys
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from seedwell import Draw, default_rng

pytestmark = pytest.mark.quick

P = [0.25, 0.75]
# A method and its arguments, of which each list is then spelled in every way.
CALLS = [
    ("binomial", [90, 70], P),
    ("choice", 2, 40, True, P),
    ("dirichlet", [2, 3], 9),
    ("gamma", [2, 3], P),
    ("hypergeometric", [90, 70], [50, 60], 40),
    ("integers", [1, 2], [900, 700]),
    ("multinomial", 90, P, 9),
    ("multinomial", [90, 70], P),
    ("multinomial", [[90], [70], [50]], [P, P]),
    ("multivariate_hypergeometric", [90, 70], 40, (9,)),
    ("multivariate_normal", (1, 2), [[4, 1], [1, 9]], (9,)),
    ("permutation", [[1, 2, 3, 4], [5, 6, 7, 8]], 1),
    ("poisson", [90, 70]),
]
SPELLINGS = {
    "as it is": lambda a: a,
    "array": np.array,
    "other byte order": lambda a: np.array(a, np.array(a).dtype.newbyteorder()),
    "narrow": lambda a: np.array(a, "f4" if np.array(a).dtype.kind == "f" else "i2"),
    "strided": lambda a: np.stack([a, a], -1)[..., 0],
    "objects": lambda a: np.array(a, object),
    "fractions": lambda a: np.array(np.frompyfunc(Fraction, 1, 1)(np.array(a, object))).tolist(),
    "floats": lambda a: np.array(a, float).tolist(),
}


def spellings(arguments):
    for i, argument in enumerate(arguments):
        for spell in SPELLINGS.values() if not isinstance(argument, bool | tuple) else ():
            yield *arguments[:i], spell(argument), *arguments[i + 1 :]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_what_numpy_takes_gives_the_plain_calls_values(call):
    name, *plain = call
    expected, taken = getattr(default_rng(1), name)(*plain), 0
    for arguments in spellings(plain):
        rng = default_rng(1)
        try:
            getattr(np.random.default_rng(1), name)(*arguments)
        except (TypeError, ValueError) as error:
            with pytest.raises(type(error)):
                getattr(rng, name)(*arguments)
            continue
        assert np.array_equal(getattr(rng, name)(*arguments), expected), arguments
        assert rng.bit_generator.state["state"]["position"] == 0, arguments
        taken += 1
    assert taken >= 5


@pytest.mark.parametrize("size", [None, (3, 2), (4, 3, 2), (2,) + (1,) * 7 + (3, 2)])
def test_a_batch_of_multinomials_is_one_call_of_the_op(size, cursor):
    n, p = np.array([[90], [70], [50]]), np.array([P, P[::-1]])
    counts = default_rng(cursor()).multinomial(n, p, size)
    assert counts.shape == (*(size or (3, 2)), 2)
    weights = np.broadcast_to(p, counts.shape).reshape(-1, 2)
    trials = np.broadcast_to(n, counts.shape[:-1]).ravel()
    expected = Draw(42, 404).multinomial(weights.shape, weights=weights, n=trials)
    assert np.array_equal(counts.reshape(-1, 2), expected)


@pytest.mark.parametrize("length", [1, 2, 256, 257])
def test_one_multinomial_row_is_the_first_of_many(length):
    p = np.full(length, 0.9 / length)
    assert np.array_equal(
        default_rng(1).multinomial(900, p), default_rng(1).multinomial(900, p, 2)[0]
    )


def extra_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("dtype", ["i8", ">i4", "U5", "S7", "M8[s]", "g", "i4,f8"])
@pytest.mark.parametrize("axis", [0, -1])
def test_a_shuffle_of_any_plain_dtype_needs_no_copy(dtype, axis):
    places = np.arange(40000).reshape(200, 200)[:, ::2]
    x = np.arange(40000).reshape(200, 200).astype(dtype)[:, ::2]
    assert extra_bytes(lambda: default_rng(1).shuffle(x, axis)) < x.nbytes / 4
    assert np.array_equal(x, default_rng(1).permutation(places, axis).astype(dtype))


@pytest.mark.parametrize("axis", [None, 0, 1, np.array(-1)])
def test_permuted_writes_straight_into_out(axis):
    x = np.arange(40000).reshape(200, 200)
    expected = default_rng(1).permuted(x, axis=axis)
    overlapping = x.copy()
    default_rng(1).permuted(overlapping, axis=axis, out=overlapping[::-1])
    assert np.array_equal(overlapping[::-1], expected)
    for out in np.empty_like(x), x:
        used = extra_bytes(lambda out=out: default_rng(1).permuted(x, axis=axis, out=out))
        assert used < x.nbytes / 4 and np.array_equal(out, expected)


def shuffled(rng, x, axis):
    rng.shuffle(x, axis)
    return x


@pytest.mark.parametrize("kind", [object, "T", "U3"])
@pytest.mark.parametrize("part", [np.s_[:], np.s_[::-2, 1:], np.s_[2], np.s_[::-1, 3]], ids=str)
def test_objects_and_texts_move_as_numbers_do(kind, part):
    names = np.array([f"n{i}" for i in range(42)], object)
    references = [sys.getrefcount(name) for name in names]
    for move in (
        lambda rng, x: shuffled(rng, x, 0),
        lambda rng, x: shuffled(rng, x, -1),
        lambda rng, x: rng.permutation(x, -1),
        lambda rng, x: rng.permuted(x),
        lambda rng, x: rng.permuted(x, axis=0),
        lambda rng, x: rng.permuted(x, axis=-1, out=x),
        lambda rng, x: rng.permuted(x, out=x),
    ):
        places, x = np.arange(42).reshape(6, 7), names.astype(kind).reshape(6, 7)
        order = move(default_rng(1), places[part])
        assert move(default_rng(1), x[part]).tolist() == names[order].tolist()
        assert x.tolist() == names[places].tolist()
    del x
    assert references == [sys.getrefcount(name) for name in names]


@pytest.mark.parametrize("shape", [(2, 3), (30, 70)])
@pytest.mark.parametrize("name", ["random", "standard_normal", "standard_exponential"])
def test_an_output_in_fortran_order_is_filled_by_the_op_alone(name, shape):
    rng, out = default_rng(1), np.empty(shape, order="F")
    assert getattr(rng, name)(out=out) is out
    assert np.array_equal(out, getattr(default_rng(1), name)(shape))
    assert rng.bit_generator.state["state"]["position"] == 0


@pytest.mark.parametrize("dtype", ["f8", ">i8", "c8", "f4", "M8[s]", object])
@pytest.mark.parametrize("count", [1, 16, 5000])
def test_a_resample_is_the_items_at_the_places_that_integers_gives(dtype, count):
    items = np.arange(100).astype(dtype)[::-3]
    expected = items[default_rng(1).integers(len(items), size=count)]
    for size in count, (count,):
        picks = default_rng(1).choice(items, size)
        assert picks.dtype == items.dtype and np.array_equal(picks, expected)

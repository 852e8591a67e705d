"""Discrete laws, choices and shuffles in every arrangement of memory, and in shards."""

import numpy as np
import pytest
from seedwell import Draw, InvalidError, Shard

pytestmark = pytest.mark.quick

DRAW = Draw(0x1234_5678_9ABC_DEF0, 2**40)
SHAPE = (67, 9, 61)
BOXES = np.s_[3:30, 1:4, 0:61], np.s_[0:67, 2:3, 0:61], np.s_[9:10, 0:9, 0:61]


def sizes(*shape):
    return 10 ** np.random.default_rng(shape).uniform(-1, 2.5, shape)


def wholes(*shape):
    return sizes(*shape).astype("i4")


# Each parameter, and whether its last axis is the output's. Without one it belongs to a row.
CALLS = [
    ("poisson", {"rate": (sizes(*SHAPE), True)}),
    ("binomial", {"n": (wholes(*SHAPE), True), "p": (1 / (1 + sizes(61)), True)}),
    ("negative_binomial", {"n": (sizes(9, 1), True), "p": (1 / (1 + sizes(*SHAPE)), True)}),
    (
        "hypergeometric",
        {"good": (wholes(*SHAPE), True), "bad": (wholes(61) + 99, True), "sample": (99, True)},
    ),
    ("zipf", {"a": (1 + 1 / sizes(*SHAPE), True)}),
    ("randint", {"low": (-wholes(67, 1, 1), True), "high": (2**63, True)}),
    ("multinomial", {"weights": (sizes(61), True), "n": (wholes(67, 9) * 9, False)}),
    ("multinomial", {"weights": (sizes(67, 1, 61), True), "n": (wholes(9), False)}),
    ("multivariate_hypergeometric", {"colors": (wholes(9, 61), True), "sample": (900, False)}),
    ("choose_weighted", {"weights": (sizes(9, 61), True)}),
    ("choose", {"n": (61, False)}),
    ("choose", {"n": (5000, False)}),
]


def scrambled(values):
    """The same values, unaligned, transposed in memory, backwards and with gaps."""
    if not np.ndim(values):
        return values
    flat = np.empty(2 * values.nbytes + 1, "u1")[1:].view(values.dtype)
    copy = flat.reshape((2, *values.shape), order="F")[1, ::-1]
    copy[...] = values
    return copy


@pytest.mark.parametrize(("op", "given"), CALLS)
def test_strides_threads_and_shards_change_nothing(op, given):
    draw, params = getattr(DRAW, op), {name: value for name, (value, _) in given.items()}
    whole = draw(SHAPE, **params)
    assert np.array_equal(draw(SHAPE, threads=3, **params), whole)
    out = scrambled(np.zeros_like(whole))
    draw(out=out, **{name: scrambled(value) for name, value in params.items()})
    assert np.array_equal(out, whole)

    for box in BOXES:
        local = {
            name: np.broadcast_to(value, SHAPE[: 2 + is_full])[box[: 2 + is_full]]
            for name, (value, is_full) in given.items()
            if np.ndim(value)
        }
        shard = Shard(SHAPE, [axis.start for axis in box])
        part = draw(whole[box].shape, shard=shard, threads=2, **params | local)
        assert np.array_equal(part, whole[box])


@pytest.mark.parametrize("op", ["shuffle", "shuffle_each"])
@pytest.mark.parametrize("dtype", ["u1", "f2", "i4", "f8", "c16"])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_shuffles_move_any_dtype_in_any_layout(op, dtype, axis):
    draw, x = getattr(DRAW, op), (sizes(*SHAPE) / 2).astype(dtype)
    lines = np.moveaxis(x, axis, -1)
    orders = DRAW.choose(
        lines.shape if op == "shuffle_each" else (1, 1, lines.shape[-1]), n=x.shape[axis]
    )
    expected = np.moveaxis(np.take_along_axis(lines, orders, -1), -1, axis)
    for source in x, scrambled(x):
        assert np.array_equal(draw(source, axis, threads=3), expected)
    for both in x.copy(), scrambled(x):
        draw(both, axis, out=both)
        assert np.array_equal(both, expected)

    box = [slice(5, 40), slice(2, 3), slice(7, 50)]
    box[axis] = slice(0, None)
    shard = Shard(SHAPE, [cut.start for cut in box])
    assert np.array_equal(draw(x[tuple(box)], axis, shard=shard), expected[tuple(box)])


def test_shapes_are_inferred():
    assert DRAW.choose(n=7).shape == (7,)
    assert DRAW.choose(n=0).shape == (0,)
    assert DRAW.choose_weighted(weights=np.ones((2, 3))).shape == (2, 3)
    assert DRAW.multinomial(weights=np.ones((2, 3)), n=np.ones((5, 1))).shape == (5, 2, 3)
    assert DRAW.binomial(n=[1, 2], p=[[0.1], [0.2], [1]]).shape == (3, 2)
    assert DRAW.shuffle(np.ones((0, 3))).shape == (0, 3)


def test_a_shard_may_not_cut_what_is_drawn_together():
    x = np.arange(12).reshape(3, 4)
    for shard in Shard((6, 4), (3, 0)), Shard((24,), (12,)):
        with pytest.raises(InvalidError, match="keep axis 0 whole"):
            DRAW.shuffle(x, shard=shard)
    with pytest.raises(InvalidError, match="whole rows"):
        DRAW.choose((3, 4), n=9, shard=Shard((3, 8), (0, 4)))


def test_an_output_that_is_another_view_of_the_input_is_refused():
    x = np.arange(9).reshape(3, 3)
    with pytest.raises(InvalidError, match="overlaps"):
        DRAW.shuffle(x, out=x.T)

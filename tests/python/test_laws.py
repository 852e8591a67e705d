"""Tensor parameters in every arrangement of memory, and through every way of drawing."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from seedwell import Draw, InvalidError, Shard

pytestmark = pytest.mark.quick

DRAW = Draw(0x1234_5678_9ABC_DEF0, 2**40)
SHAPE = (37, 5, 61)


def sizes(*shape):
    return 10 ** np.random.default_rng(shape).uniform(-1, 1, shape)


# Between them these use words, normals, retries, packed regimes and joint rules.
ELEMENTWISE = {
    "uniform": {"low": -sizes(61), "high": sizes(*SHAPE)},
    "wald": {"mean": sizes(37, 1, 1), "scale": sizes(5, 61).astype("f4")},
    "noncentral_f": {"df1": sizes(*SHAPE), "df2": 3, "noncentrality": np.arange(61)},
    "truncated_normal": {"mean": sizes(*SHAPE), "std": sizes(1), "low": -sizes(5, 1)},
}
# Each parameter, and how many of its axes belong to one row.
ROWS = [
    ("dirichlet", {"alpha": (sizes(61), 1)}),
    ("dirichlet", {"alpha": (sizes(37, 1, 61), 1)}),
    ("multivariate_normal", {"mean": (sizes(61), 1), "factor": (sizes(61, 7), 2)}),
    ("multivariate_normal", {"mean": (sizes(5, 61), 1), "factor": (sizes(37, 1, 61, 3), 2)}),
]
CALLS = [*ELEMENTWISE.items(), *((op, {k: v[0] for k, v in given.items()}) for op, given in ROWS)]


def scrambled(values):
    """The same values, transposed in memory, backwards and with gaps."""
    if not np.ndim(values):
        return values
    copy = np.empty((*values.shape, 2), values.dtype, order="F")[::-1, ..., 1]
    copy[...] = values
    return copy


@pytest.mark.parametrize(("op", "params"), CALLS)
@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_strides_and_threads_change_nothing(op, params, dtype):
    draw = getattr(DRAW, op)
    expected = draw(SHAPE, dtype=dtype, **params)
    assert np.array_equal(draw(SHAPE, dtype=dtype, threads=3, **params), expected)
    out = scrambled(np.zeros_like(expected))
    draw(out=out, **{name: scrambled(value) for name, value in params.items()})
    assert np.array_equal(out, expected)


@pytest.mark.parametrize(("op", "params"), ELEMENTWISE.items())
def test_shards_are_parts_of_the_whole(op, params):
    draw = getattr(DRAW, op)
    whole = draw(SHAPE, **params)
    for box in np.s_[3:30, 1:4, 7:8], np.s_[0:37, 2:3, 11:40], np.s_[9:20, 0:5, 0:61]:
        local = {name: np.broadcast_to(value, SHAPE)[box] for name, value in params.items()}
        shard = Shard(SHAPE, [axis.start for axis in box])
        assert np.array_equal(draw(shard=shard, **local), whole[box])


@pytest.mark.parametrize(("op", "params"), ROWS)
def test_shards_of_rows_are_parts_of_the_whole(op, params):
    draw = getattr(DRAW, op)
    full = {
        name: np.broadcast_to(value, SHAPE[:2] + value.shape[-own:])
        for name, (value, own) in params.items()
    }
    whole = draw(**full)
    assert np.array_equal(whole, draw(SHAPE, **{name: v[0] for name, v in params.items()}))
    for box in np.s_[3:30, 1:4], np.s_[0:37, 2:3], np.s_[9:20, 0:5]:
        shard = Shard(SHAPE, [box[0].start, box[1].start, 0])
        local = {name: value[box] for name, value in full.items()}
        assert np.array_equal(draw(shard=shard, **local), whole[box])
    with pytest.raises(InvalidError, match="whole rows"):
        draw(shard=Shard((37, 5, 62), (0, 0, 1)), **full)


@pytest.mark.parametrize(
    ("op", "name"), [("wishart_factor", "df"), ("lkj_cholesky", "concentration")]
)
def test_each_matrix_has_its_own_parameter_and_may_be_sharded(op, name):
    draw, shape, values = getattr(DRAW, op), (300, 7, 7), 6 + sizes(300, 1)
    whole = draw(shape, threads=3, **{name: values})
    assert np.array_equal(whole[123], draw(shape, **{name: values[123, 0]})[123])
    part = draw((90, 3, 7), shard=Shard(shape, (200, 2, 0)), **{name: values[200:290]})
    assert np.array_equal(part, whole[200:290, 2:5])


class TensorWithNoAxes:
    ndim = 0

    def __float__(self):
        return 2.0


@pytest.mark.parametrize(
    "two", [np.array(2.0), np.array(2), Fraction(2), Decimal(2), TensorWithNoAxes()]
)
def test_whatever_is_one_number_gives_the_bits_of_a_number(two):
    for op, name in ("normal", "std"), ("gamma", "alpha"), ("poisson", "rate"):
        draw = getattr(DRAW, op)
        assert np.array_equal(draw(99, **{name: two}), draw(99, **{name: 2}))


def test_a_parameter_may_be_the_output():
    values = sizes(1001)
    expected = DRAW.beta(alpha=values, beta=values, dtype="f64")
    assert np.array_equal(DRAW.beta(alpha=values, beta=values, out=values), expected)


@pytest.mark.parametrize(
    ("op", "name"), [("gamma", "alpha"), ("dirichlet", "alpha"), ("bernoulli", "p")]
)
def test_a_bad_element_is_named_and_takes_no_offsets(cursor, op, name):
    values = np.full((300, 70), 0.5)
    values[200, 3] = values[201, 0] = -1
    spent, out = cursor(), np.ones(values.shape, "?" if op == "bernoulli" else "f4")
    with pytest.raises(InvalidError, match=rf"{op}: {name} must .*, but {name}\[200, 3\] is -1"):
        getattr(spent, op)(out=out, **{name: scrambled(values)})
    assert out.all() and np.array_equal(spent.bits(4), cursor().bits(4))


def test_programs_take_the_parameters_that_they_computed(cli):
    (cli.folder / "p.swl").write_text("""
        shapes = gamma(shape=[9001], alpha=2, dtype=f64)
        mixed = beta(shapes, 0.5, shape=[3, 9001])
        shares = dirichlet(shapes, shape=[2, 9001])
        noise = laplace(shape=[9001])
        sum = add(noise, noise)
        output mixed, shares, sum
    """)
    shapes = Draw(5, 0).gamma(9001, alpha=2, dtype="f64")
    expected = {
        "mixed": Draw(5, 4).beta((3, 9001), alpha=shapes, beta=0.5),
        "shares": Draw(5, 8).dirichlet((2, 9001), alpha=shapes),
        "sum": 2 * Draw(5, 12).laplace(9001),
    }
    for executor in ("graph", "interpreter"):
        cli("run", "p.swl", "--seed", 5, "--executor", executor, "--out", executor)
        for name, values in expected.items():
            assert np.array_equal(np.load(cli.folder / executor / f"{name}.npy"), values), name


@pytest.mark.parametrize(("op", "params"), CALLS[2:])
def test_the_command_line_draws_any_slice(cli, op, params):
    """The result is several pieces long, and the slice begins and ends inside rows."""
    shape, options = (30, *SHAPE), []
    for name, value in params.items():
        np.save(cli.folder / f"{name}.npy", value)
        options += [f"--{name}", f"{name}.npy"]
    where = "--seed", DRAW.seed, "--offset", DRAW.offset, "--dtype", "f64", "--out", "x.npy"
    cli("draw", op, "--shape", "30,37,5,61", "--slice", "1001:330003", *where, *options)
    expected = getattr(DRAW, op)(shape, dtype="f64", **params).ravel()[1001:330003]
    assert np.array_equal(np.load(cli.folder / "x.npy"), expected)

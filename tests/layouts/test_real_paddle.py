"""paddle-cpu against the paddlepaddle package, call after call on one generator."""

import numpy as np
import pytest

from .layout_calls import bits

pytestmark = pytest.mark.frameworks

COUNTS = [1, 2, 7, 313, 40001]
SEEDS = [0, 2021, 2**32 + 5]
FLOATS = ["float16", "bfloat16", "float32", "float64"]


@pytest.fixture(scope="module")
def paddle():
    import paddle

    paddle.set_device("cpu")
    return paddle


@pytest.fixture
def compare(paddle, kernels):
    """Each of `theirs(count)` must equal our op with `args(count)`, and leave the same engine."""

    def check(theirs, op, dtype, args):
        for seed in SEEDS:
            paddle.seed(seed)
            engine = kernels.engine(seed)
            for count in COUNTS:
                expected = theirs(count).numpy()
                got, _ = kernels.draw(dtype, count, "paddle-cpu", op, *args(count), engine=engine)
                np.testing.assert_array_equal(bits(got), bits(expected))
            following, _ = kernels.draw("float64", 3, "paddle-cpu", "uniform", engine=engine)
            np.testing.assert_array_equal(following, paddle.rand([3], "float64").numpy())

    return check


@pytest.mark.parametrize("dtype", FLOATS)
def test_uniform(paddle, compare, dtype):
    compare(
        lambda n: paddle.uniform([n], dtype, -0.1, 0.7), "uniform", dtype, lambda n: (-0.1, 0.7)
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_normal(paddle, compare, dtype):
    gaussian = paddle.tensor.random.gaussian
    compare(lambda n: gaussian([n], 0.1, 2.3, dtype=dtype), "normal", dtype, lambda n: (0.1, 2.3))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("bounds", [(7, 8), (-10000, 10000), (-(2**31), 2**31 - 1)])
def test_randint(paddle, compare, dtype, bounds):
    compare(lambda n: paddle.randint(*bounds, [n], dtype), "randint", dtype, lambda n: bounds)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("p", [0.0, 0.3, 1.0])
def test_bernoulli(paddle, compare, dtype, p):
    compare(
        lambda n: paddle.bernoulli(paddle.full([n], p, dtype)), "bernoulli", dtype, lambda n: [p]
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_bernoulli_of_a_tensor(paddle, kernels, compare, dtype):
    p = np.random.default_rng(1).random(max(COUNTS)).astype(dtype)
    compare(
        lambda n: paddle.bernoulli(paddle.to_tensor(p[:n])).astype("bool"),
        "bernoulli",
        "bool",
        lambda n: [kernels.view(p[:n])],
    )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("p", [0.0, 0.3, 0.9, 1.0])
def test_dropout(paddle, kernels, compare, dtype, p):
    x = paddle.to_tensor(np.random.default_rng(2).normal(size=max(COUNTS))).astype(dtype)
    compare(
        lambda n: paddle.nn.functional.dropout(x[:n], p),
        "dropout",
        dtype,
        lambda n: [kernels.view(x[:n].numpy(), dtype), p],
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exponential(paddle, compare, dtype):
    compare(
        lambda n: paddle.zeros([n], dtype).exponential_(0.3), "exponential", dtype, lambda n: [0.3]
    )


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_randperm(paddle, compare, dtype):
    compare(lambda n: paddle.randperm(n, dtype), "randperm", dtype, lambda n: [])


def test_an_op_seed_is_a_directly_seeded_engine(paddle, kernels):
    got, _ = kernels.draw("float32", 99, "paddle-cpu", "uniform", engine=kernels.engine(10, True))
    np.testing.assert_array_equal(got, paddle.uniform([99], "float32", 0, 1, seed=10).numpy())

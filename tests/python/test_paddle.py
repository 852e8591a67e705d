"""Real Paddle, on the CPU."""

import numpy as np
import pytest
from seedwell import Draw, Engine, ExhaustedError, InvalidError, ReuseError, State, ops

pytestmark = pytest.mark.frameworks


@pytest.fixture(autouse=True)
def import_late():
    """The framework is installed only for --frameworks."""
    global paddle, swp
    import paddle
    import seedwell.paddle as swp


def test_kernels_fill_and_make_paddles_tensors():
    tensor = paddle.zeros([3, 5], "float64")
    Draw(1).normal(out=tensor)
    assert np.array_equal(tensor.numpy(), Draw(1).normal((3, 5), dtype=tensor.dtype))
    assert tensor.inplace_version == 1
    assert paddle.equal_all(ops.less(tensor.t(), 0), tensor.t() < 0)
    tensor.stop_gradient = False
    with pytest.raises(InvalidError, match="gradient"):
        Draw(1).normal(out=tensor)


def test_a_seed_starts_the_same_engine_in_both(client):
    seed = client.generator("g").create().info().seed
    paddle.seed(seed)
    assert swp.get_state().engine == client.generator("g").get_state().engine


def test_paddle_draws_from_an_engine_grant_what_our_layout_does(client):
    g = client.generator("g").create()
    g.engine_grant(12345)
    grant, outside = g.engine_grant(5000), swp.get_state()
    engine = grant.again().engine()
    with swp.use(grant):
        assert np.array_equal(paddle.rand([1000]).numpy(), engine.uniform(1000))
        assert np.array_equal(
            paddle.randint(3, 99, [77]).numpy(), engine.randint(77, low=3, high=99)
        )
        assert np.array_equal(paddle.randperm(50).numpy(), engine.randperm(50))
        assert swp.get_state().engine == engine.state
    assert swp.get_state() == outside


def test_one_draw_past_the_grant_is_caught(client):
    grant = client.generator().engine_grant(700)
    with swp.use(grant):
        paddle.rand([700])
    with pytest.raises(ReuseError, match="opened before"), swp.use(grant):
        pass
    with pytest.raises(ExhaustedError), swp.use(grant.again()):
        paddle.rand([701])


@pytest.mark.parametrize("count, raised", [(700, KeyError), (701, ExhaustedError)])
def test_a_block_that_raises_is_checked_too(client, count, raised):
    outside = swp.get_state()
    with pytest.raises(raised), swp.use(client.generator().engine_grant(700)):
        paddle.rand([count])
        raise KeyError("the job's own failure")
    assert swp.get_state() == outside


def test_a_state_moves_to_the_daemon_and_back(client):
    paddle.seed(77)
    paddle.rand([500])
    g, state = client.generator("g").create(), swp.get_state()
    with pytest.raises(ReuseError, match="position is unknown"):
        g.register_state(state)
    g.register_state(state._replace(draws=500))
    expected = paddle.rand([9]).numpy()
    assert np.array_equal(g.engine_grant(9).engine().uniform(9), expected)

    following = Engine(swp.get_state().engine, 4).uniform(4)
    for moved in (g.get_state(), State(77, draws=509)):
        paddle.seed(0)
        swp.set_state(moved)
        assert np.array_equal(paddle.rand([4]).numpy(), following)
    swp.set_state(State(2**64 - 1, offset=40))
    assert swp.get_state()[:2] == (2**64 - 1, 40)


@pytest.mark.parametrize("increment", [8, 12, 16, 4000])
def test_a_gpu_grant_keeps_room_for_what_float64_reads_uncounted(increment):
    """Paddle counts 4 offsets for each 4 elements of a thread, and reads 4 for each 2."""
    from seedwell import Grant

    grant = Grant("g/cuda:0", 7, 400, increment, 1)
    for each in range(1, increment + 8):
        counted, read = 4 * -(-each // 4), 4 * -(-each // 2)
        is_inside = swp._is_inside(State(7, 400 + counted), grant)
        assert not (is_inside and read > increment)
        assert is_inside or 2 * counted > increment

"""Real PyTorch, on the CPU."""

import copy
import inspect
import io
import itertools

import numpy as np
import pytest
import seedwell
from seedwell import Draw, InvalidError, ReuseError, Shard, ops

pytestmark = pytest.mark.frameworks

DRAW = Draw(11, 16)


@pytest.fixture(autouse=True)
def import_late():
    """The framework is installed only for --frameworks."""
    global torch, swt, checkpoint
    import seedwell.torch as swt
    import torch
    from torch.utils.checkpoint import checkpoint


def raw(tensor):
    return tensor.detach().contiguous().view(torch.uint8).numpy().tobytes()


# ---- Kernels ----


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_a_tensor_gets_an_arrays_bits(dtype):
    tensor = torch.empty(7, 40, dtype=getattr(torch, dtype))[1:, ::2].t()
    assert DRAW.normal(out=tensor) is tensor
    assert raw(tensor) == DRAW.normal((20, 6), dtype=tensor.dtype).tobytes()


def test_a_result_is_of_its_inputs_kind():
    x = torch.arange(6.0).reshape(2, 3)
    assert torch.equal(ops.less(x, 2), x < 2)
    assert torch.equal(DRAW.stochastic_round(x), x.bfloat16())
    assert DRAW.dropout(torch.empty(0, 3)).shape == (0, 3)


def test_what_would_be_read_or_written_wrongly_is_refused():
    z = torch.ones(4, dtype=torch.complex64)
    for call, words in [
        (lambda: DRAW.normal(out=torch.zeros(1).expand(5)), "overlap"),
        (lambda: DRAW.normal(out=torch.zeros(5, requires_grad=True)), "gradient"),
        (lambda: DRAW.dropout(torch.zeros(5, requires_grad=True)), "gradient"),
        (lambda: ops.cast(z.conj()), "lazy"),
        (lambda: DRAW.normal(out=z.conj().imag), "lazy"),
        (lambda: DRAW.normal(out=z.conj().imag[:1]), "lazy"),
        (lambda: DRAW.normal(out=z.conj().imag[0]), "lazy"),
    ]:
        with pytest.raises(InvalidError, match=words):
            call()
    for odd in (
        torch.zeros(3, device="meta"),
        torch.zeros(3).to_sparse(),
        torch.zeros(3, dtype=torch.float8_e4m3fn),
    ):
        with pytest.raises((seedwell.Error, RuntimeError, BufferError)):
            DRAW.normal(out=odd)


@pytest.mark.parametrize("has_exchange", [True, False])
def test_autograd_notices_that_a_saved_tensor_was_refilled(has_exchange):
    w, noise = torch.ones(3, requires_grad=True), torch.ones(3)
    if not has_exchange:
        noise = noise.as_subclass(type("Old", (torch.Tensor,), {"__dlpack_c_exchange_api__": None}))
    loss = (w * noise).sum()
    DRAW.normal(out=noise)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()
    with torch.inference_mode():
        assert raw(DRAW.normal(out=torch.empty(3))) == raw(noise)


# ---- Init ----


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("uniform_", {"a": -1, "b": 3}),
        ("normal_", {"mean": 1, "std": 0.02}),
        ("trunc_normal_", {"std": 3}),
        ("xavier_uniform_", {"gain": 2}),
        ("xavier_normal_", {}),
        ("kaiming_uniform_", {"a": 5**0.5}),
        ("kaiming_normal_", {"mode": "fan_out", "nonlinearity": "relu"}),
    ],
)
def test_an_init_has_torchs_law_and_shards_make_the_whole(name, params):
    import scipy.stats

    ours, shape = getattr(swt.init, name), (96, 32, 3, 3)
    whole = ours(torch.nn.Parameter(torch.empty(shape)), DRAW, **params).detach()
    torch.manual_seed(0)
    theirs = getattr(torch.nn.init, name)(torch.empty(shape), **params)
    assert scipy.stats.ks_2samp(whole.ravel(), theirs.ravel()).pvalue > 1e-4
    local = (96, 8, 3, 3)
    parts = [
        ours(torch.empty(local), DRAW, shard=Shard.along(1, local, r, 4), **params)
        for r in range(4)
    ]
    assert torch.equal(torch.cat(parts, 1), whole)


# ---- Dropout ----


@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
def test_dropout_has_right_gradients_and_saves_no_tensor():
    x = torch.randn(5, 7, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: swt.dropout(x, DRAW, 0.3), x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lambda x: swt.dropout(x, DRAW, 0.3) ** 2, x)
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        y = swt.dropout(x, DRAW, 0.3)
    y.sum().backward()
    assert not saved and np.allclose(x.grad, ~DRAW.bernoulli((5, 7), p=0.3) / 0.7)


def test_the_module_moves_on_at_each_call_and_resumes_from_its_state(cursor):
    layer, x = swt.Dropout(0.5, cursor()), torch.ones(8, 64)
    masks = [layer(x) for _ in range(3)]
    assert all(not torch.equal(a, b) for a, b in itertools.combinations(masks, 2))
    assert layer.eval()(x) is x

    file = io.BytesIO()
    torch.save(layer.state_dict(), file)
    resumed = swt.Dropout(0.5, cursor())
    resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
    assert torch.equal(resumed(x), layer.train()(x))
    assert torch.equal(layer(x[2:4], Shard((8, 64), (2, 0)), step=1), masks[1][2:4])


def test_layers_cannot_share_masks_by_accident(cursor):
    layer = swt.Dropout(0.5, cursor())
    with pytest.raises(ReuseError, match="own child"):
        swt.Dropout(0.5, layer.cursor)
    with pytest.raises(ReuseError, match="own child"):
        swt.Sampler(10, layer.cursor, 2)
    twin = copy.deepcopy(layer)
    with pytest.raises(ReuseError, match="copied"):
        twin(torch.ones(4))
    twin.cursor.resume()
    assert torch.equal(twin(torch.ones(99)), layer(torch.ones(99)))


@pytest.mark.parametrize("reentrant", [False, True])
def test_checkpointing_changes_no_gradient(cursor, reentrant):
    def gradients(wrap):
        layer = swt.Dropout(0.4, cursor())
        x = torch.linspace(1, 2, 300, requires_grad=True)

        def block(x):
            return layer(layer(x.sin()).exp()) * x

        # As in a pipeline: several calls are under way, and go backward in any order.
        losses = [wrap(lambda x: wrap(block, x).cos(), x * k).sum() for k in (1, 2, 3)]
        found = []
        for i in (1, 0, 2):
            losses[i].backward()
            found.append(x.grad.clone())
        return torch.stack(found), layer.step

    plain, plain_steps = gradients(lambda f, x: f(x))
    again, steps = gradients(lambda f, x: checkpoint(f, x, use_reentrant=reentrant))
    assert torch.allclose(plain, again, rtol=1e-5, atol=1e-5) and plain_steps == steps == 6


def test_a_recomputation_that_cannot_be_placed_is_an_error_unless_steps_are_given(cursor):
    layer, x = swt.Dropout(0.4, cursor()), torch.ones(50, requires_grad=True)

    def loss(step=None, **options):
        return checkpoint(
            lambda x: layer(x, step=step) ** 2, x, use_reentrant=False, **options
        ).sum()

    def reseeded():
        torch.manual_seed(1)
        return loss()

    with pytest.raises(ReuseError, match="recomputed"):
        loss(preserve_rng_state=False).backward()
    reseeded().backward()
    reseeded().backward()
    with pytest.raises(ReuseError, match="recomputed"):
        (reseeded() + reseeded()).backward()
    x.grad = None
    loss(step=7, preserve_rng_state=False).backward()
    assert torch.equal(x.grad != 0, layer(x, step=7) != 0)


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_recomputed_block_draws_the_same_numbers_or_none(cursor, reentrant):
    def gradient(noise):
        x = torch.ones(9, requires_grad=True)
        checkpoint(lambda x: x * noise(), x, use_reentrant=reentrant).sum().backward()
        return x.grad.numpy()

    moving, split, addressed = cursor(), cursor().split(5), cursor().address()
    for noise in (
        lambda: moving.normal(out=torch.empty(9)),
        lambda: torch.from_numpy(moving.normal(9)),
        lambda: swt.dropout(torch.ones(9), moving.next()),
    ):
        with pytest.raises(seedwell.ConflictError, match="recomputed"):
            gradient(noise)
    for source in lambda: split.child(3), lambda: addressed.at(3):
        found = gradient(lambda source=source: source().normal(out=torch.empty(9)))
        assert np.array_equal(found, source().normal(9))


def test_an_untested_release_of_pytorch_is_served_by_public_calls(python):
    script = """
        import pytest, seedwell, torch
        from torch.utils.checkpoint import checkpoint
        torch.__version__ = "99.0"
        cursor, x = seedwell.Grant("g", 1, 0, 400, 1).cursor(), torch.ones(3, requires_grad=True)
        assert seedwell._pytorch.note_write is not torch._C._increment_version
        noise = torch.ones(3)
        loss = (x * noise).sum()
        cursor.normal(out=noise)
        pytest.raises(RuntimeError, loss.backward).match("inplace")
        y = checkpoint(lambda x: x * cursor.normal(out=torch.empty(3)), x, use_reentrant=True)
        pytest.raises(seedwell.ConflictError, y.sum().backward)
    """
    python(script)


def test_processes_that_share_a_model_do_not_share_its_masks(cursor, in_fork):
    layer, x = swt.Dropout(0.5, cursor()), torch.ones(4)

    def in_child():
        pytest.raises(ReuseError, layer, x).match("forked")
        layer(x, Shard((8,), (4,)))
        layer.cursor.resume()
        layer(x)

    in_fork(in_child)


def test_ranks_that_have_not_met_do_not_take_themselves_for_the_only_one(python):
    script = """
        import pytest, seedwell, seedwell.torch as swt, torch
        masks, order = seedwell.Grant("g", 1, 0, 400, 1).cursor().children(2)
        for call in (swt.Dropout(0.5, masks, 0), torch.ones(4)), (swt.Sampler, 8, order, 4):
            pytest.raises(seedwell.ReuseError, *call).match("init_process_group")
        swt.Sampler(8, order, 4, rank=1, world_size=2)
    """
    python(script, WORLD_SIZE="2")


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_a_compiled_model_drops_as_an_eager_one(cursor, backend):
    def outputs(wrap):
        model = wrap(torch.nn.Sequential(torch.nn.Tanh(), swt.Dropout(0.5, cursor())))
        return torch.stack([model(torch.ones(50)) for _ in range(3)])

    assert torch.equal(outputs(lambda m: torch.compile(m, backend=backend)), outputs(lambda m: m))


def test_a_draws_site_is_the_line_that_called_the_module(cursor):
    events, model = [], torch.nn.Sequential(swt.Dropout(0.5, cursor()))
    with seedwell.Observer(events.append):
        line = inspect.currentframe().f_lineno
        y = model(torch.ones(3, requires_grad=True))
        y.sum().backward()
    assert [(e.name, e.file, e.line - line) for e in events] == [
        ("dropout", __file__, 1),
        ("dropout_backward", __file__, 2),
    ]


# ---- PyTorch's own generators ----


def test_a_grant_gets_a_cpu_seed_of_its_own(client):
    g, seeds = client.generator(), []
    grants = [g.grant(4) for _ in range(3)]
    for grant in [*grants, grants[0].again()]:
        with swt.generator(grant, client=client) as made:
            seeds.append(made.initial_seed())
    assert seeds[0] == seeds[3] and len({s % 2**32 for s in [*seeds, grants[0].seed]}) == 4
    for opened in grants[0], client.claim("k"):
        with pytest.raises(ReuseError, match="opened before"):
            for _ in range(2):
                with swt.generator(opened, client=client):
                    pass
    with pytest.raises(InvalidError, match="client"), swt.generator(grants[0]):
        pass


@pytest.mark.filterwarnings("ignore::seedwell.ReuseWarning")
def test_each_key_of_a_list_gets_a_cpu_seed_that_a_replay_repeats(client, daemon):
    team = seedwell.Client(daemon.url, client.create_token("team", "draw", "team"))

    def seed_of(grant):
        with swt.generator(grant, client=team) as made:
            return made.initial_seed()

    first = team.generator("team.first").create()
    listed, single = first.grants(4, ["a", "b", "c"]), first.grant(4, key="d")
    seeds = dict(zip("abcd", map(seed_of, [*listed, single]), strict=True))
    assert len({seed % 2**32 for seed in seeds.values()}) == 4
    assert seeds["d"] == client.claim("team.first:torch", single.record).seed
    assert seed_of(first.grant(4, key="b")) == seeds["b"]

    replay = client.generator("team.again").create(replay_of="team.first", reuse="validation")
    assert {key: seed_of(replay.grant(4, key=key)) for key in "dcba"} == seeds


def test_a_recomputed_fork_needs_its_states_set_back(client):
    tracker, x = swt.Tracker(client, "job"), torch.ones(9, requires_grad=True)
    tracker.add("model-parallel-rng", 1)

    def block(x, states=None):
        if states:
            tracker.set_states(states)
        with tracker.fork():
            return x * torch.rand(9)

    y = checkpoint(block, x, tracker.get_states(), use_reentrant=True)
    y.sum().backward()
    assert torch.equal(x.grad, y)
    with pytest.raises(seedwell.ConflictError, match="set_states"):
        checkpoint(block, x, use_reentrant=True).sum().backward()


def test_the_tracker_forks_and_finds_a_duplicate_in_another_process(client, daemon, python):
    def tracker(job, seed):
        made = swt.Tracker(client, job)
        made.add("model-parallel-rng", seed)
        return made

    def draw(tracker):
        with tracker.fork():
            return torch.rand(4).tolist()

    one, outside = tracker("job", 1), torch.get_rng_state()
    first, saved, second = draw(one), one.get_states(), draw(one)
    assert torch.equal(torch.get_rng_state(), outside) and first != second
    one.set_states(saved)
    assert draw(one) == second
    assert draw(tracker("job", 1)) == first
    assert first not in (draw(tracker("job", 1 + 2**32)), draw(tracker("other-job", 1)))
    with pytest.raises(seedwell.ConflictError):
        one.add("model-parallel-rng", 5)
    with pytest.raises(ReuseError), one.fork(), one.fork():
        pass

    script = """
        import seedwell, seedwell.torch as swt
        try:
            swt.Tracker(seedwell.connect(), "job").add("expert-parallel-rng", 1)
        except seedwell.ReuseError as error:
            print(error)
    """
    assert "under a name other than" in python(script, **daemon.client_env)

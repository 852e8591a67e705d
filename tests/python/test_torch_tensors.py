"""Dropout and init on the tensors, tracers and ranks that real PyTorch programs bring."""

import itertools
import math
import warnings

import numpy as np
import pytest
import seedwell
from seedwell import ConflictError, Draw, ReuseError, Shard

pytestmark = pytest.mark.frameworks

DRAW = Draw(2**64 - 11, 16)


@pytest.fixture(autouse=True)
def import_late():
    """The framework is installed only for --frameworks."""
    global torch, swt, nn, checkpoint
    import seedwell.torch as swt
    import torch
    from torch import nn
    from torch.utils.checkpoint import checkpoint


# ---- Tensors with no memory of their own ----


def test_no_tensor_without_memory_reaches_a_kernel():
    from torch._subclasses import FakeTensorMode
    from torch.distributed._functional_collectives import AsyncCollectiveTensor

    def freed(start):
        whole = torch.zeros(100, dtype=torch.float64)
        view = whole[start:]
        whole.untyped_storage().resize_(0)
        return view

    with FakeTensorMode():
        fakes = [torch.empty(4, 4), torch.empty(4, 4)[1], torch.empty(2**38)[-4:]]
    wrapper = AsyncCollectiveTensor(torch.ones(4, 8))
    old = type("Old", (torch.Tensor,), {"__dlpack_c_exchange_api__": None})
    odd = [*fakes, wrapper, wrapper[1:], freed(0), freed(10), freed(99), freed(10).as_subclass(old)]
    for tensor in [*odd, torch.empty(4, 4, device="meta")[1]]:
        for call in lambda t: DRAW.normal(out=t), DRAW.dropout, seedwell.ops.cast:
            with pytest.raises(seedwell.Error, match="no memory"):
                call(tensor)
    for call in DRAW.dropout, lambda x: swt.dropout(x, DRAW):
        with pytest.raises(seedwell.UnsupportedError):
            torch.vmap(call)(torch.ones(3, 4))
    with pytest.raises(seedwell.Error, match="freed"):
        swt.init.normal_(freed(10), DRAW)

    assert torch.equal(swt.dropout(wrapper[1:], DRAW), swt.dropout(torch.ones(3, 8), DRAW))
    swt.init.normal_(wrapper, DRAW)
    assert np.array_equal(wrapper.wait(), DRAW.normal((4, 8)))
    assert DRAW.normal(out=torch.empty(0)).shape == (0,)


def test_results_are_pytorchs_own_memory():
    """Its allocator ignores record_stream on any other."""
    for dtype in torch.bool, torch.uint16, torch.int8, torch.bfloat16, torch.complex128:
        made = seedwell.ops.cast(torch.ones(2**21), dtype=dtype)
        assert made.dtype == dtype and made.untyped_storage().resizable()
    assert swt.dropout(torch.ones(3), DRAW).untyped_storage().resizable()


def test_meta_and_fake_tensors_take_no_draw(cursor):
    from torch._subclasses import FakeTensorMode

    weights, layer = cursor(), swt.Dropout(0.5, cursor())
    for mode in torch.device("meta"), FakeTensorMode(allow_non_fake_inputs=True):
        with mode:
            x = swt.init.trunc_normal_(torch.empty(4, 5)[1:], weights)
            assert layer(x).shape == swt.dropout(x, DRAW).shape == (3, 5)
    assert weights.mode == "unused" and layer.step == 0


# ---- Init ----

INITS = {
    "uniform_": [{}, {"a": 0.5, "b": 0.5}, {"a": 0.1, "b": 0.1}, {"a": 1.001, "b": 1.002}],
    "normal_": [{}, {"mean": 3, "std": 0}, {"mean": 1, "std": np.float32(2)}],
    "trunc_normal_": [
        {},
        {"a": 1, "b": 1},
        {"a": -math.inf, "b": math.inf},
        {"std": 0.02},
        {"a": 4, "b": 5},
        {"mean": 3},
    ],
    "xavier_uniform_": [{"gain": 0}],
    "xavier_normal_": [{"gain": 0}],
    "kaiming_uniform_": [{"mode": "FAN_OUT"}],
    "kaiming_normal_": [{"mode": "Fan_In", "nonlinearity": "tanh"}],
}


@pytest.mark.parametrize("name", INITS)
def test_what_torchs_init_takes_gets_the_same_law_and_one_draw(name, cursor):
    makers = [
        lambda: torch.empty(64, 64),
        lambda: torch.empty(64, 64, dtype=torch.bfloat16),
        lambda: torch.empty(64, 128, dtype=torch.float64)[:, ::2].t(),
        lambda: torch.empty(64, 64, dtype=torch.complex64),
        lambda: torch.empty(64, 64, dtype=torch.complex128).conj().imag,
        lambda: torch.empty([4] * 4 + [2] * 4, dtype=torch.complex64),
        lambda: torch.empty([2] * 12).transpose(0, 5),
        lambda: torch.empty(0, 3),
    ]

    def widened(tensor):
        """PyTorch's own truncated normal is far from its law in bf16."""
        return tensor.float() if tensor.dtype == torch.bfloat16 else tensor

    torch.manual_seed(0)
    for make, params in itertools.product(makers, INITS[name]):
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                theirs = getattr(nn.init, name)(widened(make()), **params)
        except (RuntimeError, NotImplementedError):
            continue
        source = cursor()
        ours = getattr(swt.init, name)(make(), source, **params)
        assert source.offset == cursor().offset + 4
        if ours.numel():
            reals = (torch.view_as_real(t) if t.is_complex() else t for t in (ours, theirs))
            a, b = (t.double() for t in reals)
            close = 0.1 * b.std() + 0.02 * b.mean().abs()
            assert abs(a.mean() - b.mean()) <= close and abs(a.std() - b.std()) <= close, params


def test_complex_shards_make_the_whole_and_bad_bounds_stay_refused(cursor):
    whole = swt.init.normal_(torch.empty(4, 6, dtype=torch.complex64), DRAW)
    for part, shard in (whole[:, 2:], Shard((4, 6), (0, 2))), (whole[1:], (24, 6)):
        assert torch.equal(swt.init.normal_(torch.empty_like(part), DRAW, shard=shard), part)
    for bounds in (2, 1), (math.inf, math.inf), (math.nan, 1):
        with pytest.raises(seedwell.InvalidError):
            swt.init.uniform_(torch.empty(3), DRAW, *bounds)


# ---- Dropout's state ----


def test_state_dicts_load_strictly_to_and_from_the_stock_model(cursor):
    def model(layer):
        return nn.Sequential(nn.Linear(4, 4), layer)

    stock, ours = model(nn.Dropout(0.1)), model(swt.Dropout(0.1, cursor()))
    ours.load_state_dict(stock.state_dict())
    assert ours[1].step == 0 and torch.equal(ours[0].weight, stock[0].weight)
    assert isinstance(ours[1], nn.Dropout)
    ours[1].step = 1001
    state = dict(ours.state_dict())
    stock.load_state_dict(state)
    with pytest.raises(RuntimeError, match="1.other"):
        stock.load_state_dict({**state, "1.other": torch.ones(1)})

    resumed = model(swt.Dropout(0.1, cursor()))
    resumed.load_state_dict({key: value.bfloat16() for key, value in state.items()})
    resumed.load_state_dict(resumed.state_dict())
    with pytest.raises(ReuseError, match="rounded"):
        resumed(torch.ones(4))
    resumed.load_state_dict({key: value.float() for key, value in state.items()})
    assert torch.equal(resumed(torch.ones(99, 4)), ours(torch.ones(99, 4)))


def test_dropout_takes_many_axes_and_jagged_tensors(cursor):
    x = torch.rand([2] * 10, requires_grad=True)
    y = swt.dropout(x.transpose(0, 9), DRAW)
    assert torch.equal(y.reshape(-1), DRAW.dropout(x.detach().transpose(0, 9).reshape(-1)))

    values = torch.ones(7, 8, requires_grad=True)
    jagged = torch.nested.nested_tensor_from_jagged(values, torch.tensor([0, 2, 7]))
    dropped = swt.Dropout(0.5, cursor())(jagged)
    (dropped + jagged).values().sum().backward()
    assert torch.equal(values.grad - 1, swt.Dropout(0.5, cursor())(torch.ones(7, 8)))


# ---- Tracing and compiling ----


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
def test_a_trace_follows_its_input_and_a_traced_layer_moves_on(cursor):
    from torch.fx.experimental.proxy_tensor import make_fx

    x = torch.full((64,), 5.0)
    tracers = [lambda f: make_fx(f)(torch.ones(64))]
    if hasattr(torch.jit, "trace"):  # in older releases
        tracers.append(lambda f: torch.jit.trace(f, torch.ones(64), check_trace=False))
    for trace in tracers:
        assert torch.equal(trace(lambda x: swt.dropout(x, DRAW))(x), swt.dropout(x, DRAW))
    for trace in (
        lambda m: make_fx(m)(torch.ones(64)),
        lambda m: torch.export.export(m, (torch.ones(64),)).module(),
    ):
        layer, eager = swt.Dropout(0.5, cursor()), swt.Dropout(0.5, cursor())
        traced = trace(layer)
        layer.step = 0
        assert all(torch.equal(traced(x), eager(x)) for _ in range(3))


@pytest.mark.parametrize("policy", ["MUST_SAVE", "PREFER_RECOMPUTE"])
def test_selective_checkpointing_changes_no_gradient(cursor, policy):
    from torch.utils.checkpoint import CheckpointPolicy, create_selective_checkpoint_contexts

    def contexts():
        return create_selective_checkpoint_contexts(lambda *_, **__: CheckpointPolicy[policy])

    layer, x = swt.Dropout(0.5, cursor()), torch.ones(64, requires_grad=True)
    y = checkpoint(lambda x: layer(x * 1.0) * x, x, use_reentrant=False, context_fn=contexts)
    y.sum().backward()
    assert torch.equal(x.grad, 2 * y) and layer.step == 1


@pytest.mark.parametrize("where", ["nowhere", "inside", "outside"])
def test_one_compiled_graph_serves_every_layer_with_eagers_gradients(cursor, where):
    def block(layer, x):
        return layer(x) * layer(x).sin() * x

    def saved(f):
        return lambda *inputs: checkpoint(f, *inputs, use_reentrant=False)

    def gradients(f):
        layers = [swt.Dropout(0.4, own) for own in cursor().children(3)]
        x = torch.linspace(1, 2, 200, requires_grad=True)
        found = [torch.autograd.grad(f(layer, x).sum(), x)[0] for layer in layers * 2]
        assert [layer.step for layer in layers] == [4] * 3
        return torch.stack(found)

    torch.compiler.reset()
    inner = saved(block) if where == "inside" else block
    compiled = torch.compile(inner, backend="aot_eager", fullgraph=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        found = gradients(saved(compiled) if where == "outside" else compiled)
    assert torch.allclose(found, gradients(block), atol=1e-5)


def test_the_compiler_merges_no_two_draws_of_an_enabled_run(cursor):
    def twice(x):
        waits = [torch.empty_like(x).exponential_() * x for _ in range(2)]
        return nn.functional.dropout(x) - nn.functional.dropout(x), waits[0] - waits[1]

    with swt.enable(cursor()):
        compiled = torch.compile(twice, backend="aot_eager", fullgraph=True)
        assert all(each.any() for each in compiled(torch.ones(64, requires_grad=True)))


def test_the_function_compiles_whole():
    def f(x, draw):
        return swt.dropout(x + 1, draw, 0.3, shard=Shard((9, 40), (2, 0)))

    compiled, x = torch.compile(f, backend="aot_eager", fullgraph=True), torch.ones(3, 40)
    for draw in DRAW, Draw(1, 4), Draw(1, 8), Draw(2**63, 8):
        assert torch.equal(compiled(x, draw), f(x, draw))


# ---- Generators that move on ----


@pytest.mark.parametrize("reentrant", [False, True])
def test_no_generator_gives_a_recomputed_block_other_numbers(client, cursor, reentrant):
    def gradient(noise):
        x = torch.ones(9, requires_grad=True)
        y = checkpoint(lambda x: x * torch.as_tensor(noise()), x, use_reentrant=reentrant)
        y.sum().backward()
        return torch.allclose(x.grad, y.float())

    bits, rng = cursor().numpy(), seedwell.default_rng(cursor())
    engine, fork_rng = client.generator().engine_grant(999).engine(), torch.random.fork_rng
    with swt.generator(client.claim("k")) as made:
        for noise in (
            lambda: bits.random(9),
            torch.no_grad()(lambda: bits.random(9)),
            lambda: rng.random(9),
            lambda: engine.uniform(9),
            lambda: torch.rand(9, generator=made),
        ):
            with pytest.raises(ConflictError, match="recomputed"):
                gradient(noise)
            x = torch.ones(9, requires_grad=True)
            x.register_hook(lambda grad, noise=noise: grad + torch.as_tensor(noise()).float())
            x.sum().backward()
            assert (x.grad > 1).all(), "a hook may draw"
        assert gradient(lambda: torch.rand(9))
    assert torch.random.fork_rng is fork_rng

    def set_back(state=bits.bit_generator.state):
        bits.bit_generator.state = state
        return bits.random(9)

    assert gradient(set_back) and gradient(lambda: cursor().child(3).numpy().random(9))


def test_a_transform_may_use_the_default_generator_only_once_it_is_ours(cursor):
    noise, order, own = cursor().children(3)
    data = swt.SeededDataset(range(8), noise, lambda *_: torch.rand(2))
    sampler = swt.Sampler(8, order, 4)
    for workers in 0, 1:
        loader = torch.utils.data.DataLoader(data, batch_sampler=sampler, num_workers=workers)
        with pytest.raises(ReuseError, match="default generator"):
            list(loader)
    with swt.enable(own):
        sampler.set_epoch(1)
        assert len(torch.cat(list(loader)).unique()) == 16


def test_the_tracker_takes_nothing_but_its_seeds_and_keeps_those_of_claims(client):
    claimed, tracker = client.claim("job:tracker:2"), swt.Tracker(client, "job")
    for name, label in ("a", 1), ("b", 2), ("some state", -3):
        tracker.add(name, label)
    with tracker.fork("b"):
        assert torch.initial_seed() == claimed.seed
    assert not client.subjects("generators", "job") and len(client.subjects("plans", "job")) == 3


def test_an_old_release_is_refused_by_name(monkeypatch):
    import runpy

    monkeypatch.setattr(torch, "__version__", "2.9.1+cu128")
    with pytest.raises(seedwell.UnsupportedError, match=r"2\.10 or later.*2\.9\.1"):
        runpy.run_path(swt._oldest_release.__file__, run_name="seedwell.torch.again")


# ---- Ranks ----

ON_FOUR_RANKS = """
import copy, multiprocessing, pytest, seedwell, seedwell.torch as swt, torch
import torch._dynamo, torch.distributed as dist  # once, before the ranks fork
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DeviceMesh, Shard, distribute_tensor, init_device_mesh
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.utils.checkpoint import checkpoint

DRAW = seedwell.Draw(1, 0)

def layer(*how):
    return swt.Dropout(0.5, seedwell.Grant("g", 1, 0, 400, 1).cursor(), *how)

def ragged(rank):
    for rows, lengths in ([2] * 4, [5] * 4), ([2, 3, 0, 3], [5] * 4), ([2, 1, 2, 3], [12, 8, 1, 9]):
        whole = DRAW.dropout(torch.ones(sum(rows), max(lengths), 8))
        x = torch.ones(rows[rank], lengths[rank], 8, requires_grad=True)
        own = layer(0)
        y = checkpoint(lambda x: own(x) * x, x, use_reentrant=False)
        y.sum().backward()
        assert torch.equal(y, whole.split(rows)[rank][:, : lengths[rank]])
        assert torch.equal(x.grad, 2 * y)
    pytest.raises(seedwell.ReuseError, layer(0), x, step=rank).match("in step")

    own, masks = layer("independent"), [None] * 4
    dist.all_gather_object(masks, [own(torch.ones(64 + rank))[:64] for _ in range(rank + 1)])
    assert len(torch.stack(sum(masks, [])).unique(dim=0)) == 10

def on_a_mesh(rank):
    mesh = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
    twin = copy.deepcopy(layer(-1, mesh["tp"].get_group()))
    twin.cursor.resume()
    assert torch.equal(twin(torch.ones(9, 4)), DRAW.dropout(torch.ones(9, 8)).chunk(2, 1)[rank % 2])

    for width in 8, 10:
        with torch.device("meta"):
            model = torch.nn.Sequential(torch.nn.Linear(6, width), torch.nn.Linear(width, 7))
        parallelize_module(model, mesh["tp"], {"0": ColwiseParallel(), "1": RowwiseParallel()})
        fully_shard(model, mesh=mesh["dp"]).to_empty(device="cpu")
        for weight in model.parameters():
            version = weight._version
            swt.init.normal_(weight, DRAW)
            assert weight._version > version
            assert torch.equal(weight.full_tensor(), DRAW.normal(out=torch.empty(weight.shape)))
    y = model(torch.ones(3, 6))
    assert torch.equal(layer("replicated")(y[1:]), DRAW.dropout(y[1:].detach() + 0))

    x = distribute_tensor(torch.ones(5, 9), mesh, [Shard(0), Shard(1)])
    assert torch.equal(layer()(x).full_tensor(), DRAW.dropout(torch.ones(5, 9)))
    pytest.raises(seedwell.UnsupportedError, DRAW.normal, out=x)
    half = DeviceMesh("cpu", [0, 1])
    swt.init.normal_(distribute_tensor(torch.ones(4, 4), half, [Shard(0)]), DRAW)

def main(rank):
    torch.set_num_threads(1)
    dist.init_process_group("gloo", store=dist.FileStore("store", 4), rank=rank, world_size=4)
    ragged(rank)
    on_a_mesh(rank)
    dist.barrier()
    dist.destroy_process_group()

fork = multiprocessing.get_context("fork")
ranks = [fork.Process(target=main, args=[r], daemon=True) for r in range(4)]
for each in ranks:
    each.start()
for each in ranks:
    each.join(60)
    assert each.exitcode == 0
"""


def test_ragged_ranks_and_meshes_get_their_parts_of_one_whole(python):
    python(ON_FOUR_RANKS, GLOO_SOCKET_IFNAME="lo")

"""seedwell.torch.enable in one process."""

import copy
import math
import runpy
import warnings

import pytest

pytestmark = pytest.mark.frameworks


@pytest.fixture(autouse=True)
def modules():
    global seedwell, swt, torch, F
    import seedwell
    import seedwell.torch as swt
    import torch
    import torch.nn.functional as F


@pytest.fixture
def run(cursor):
    with swt.enable(cursor(), strict=True) as enabled:
        yield enabled


@pytest.fixture
def in_new_run(cursor):
    """Calls a function with a new run on the same numbers, and PyTorch seeded differently."""
    seeds = iter(range(1000))

    def call(function, **options):
        torch.manual_seed(next(seeds))
        with swt.enable(cursor(), **{"strict": True, **options}) as enabled:
            return function(enabled)

    return call


def wide(*shape):
    """Values that are equal only if they are the same numbers."""
    return torch.rand(shape, dtype=torch.float64)


def all_differ(*tensors):
    values = torch.cat([t.flatten() for t in tensors])
    return len(values.unique()) == len(values)


def small_gpt2(**changes):
    import transformers

    sizes = dict(vocab_size=64, n_positions=32, n_embd=32, n_layer=2, n_head=2)
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=None, **changes)
    return transformers.GPT2LMHeadModel(config)


def every_kind_of_draw(rows):
    """Each gives a tensor with those rows along axis 0."""
    n, D = len(rows), torch.distributions
    ones = torch.ones(n, 6, 50)
    weights = torch.tensor(list(rows))[:, None] + torch.arange(1.0, 41)
    heads = torch.ones(n, 2, 9, 4).cumsum(2)
    return {
        "rand": lambda: torch.rand(n, 50),
        "randn": lambda: torch.randn(n, 50, dtype=torch.bfloat16),
        "complex": lambda: torch.randn(n, 50, dtype=torch.complex64),
        "transposed": lambda: torch.empty(50, 3, n).permute(2, 1, 0).normal_(),
        "flattened": lambda: torch.rand(n * 3, 5).view(n, 15),
        "nine axes": lambda: torch.rand(n, *[2] * 8),
        "randint": lambda: torch.randint(-5, 1000, (n, 50)),
        "float randint": lambda: torch.randint(1000, (n, 50), dtype=torch.float32),
        "random_": lambda: torch.empty(n, 50, dtype=torch.int32).random_(),
        "exponential_": lambda: ones.clone().exponential_(2),
        "cauchy_": lambda: ones.clone().cauchy_(),
        "log_normal_": lambda: ones.clone().log_normal_(),
        "geometric_": lambda: ones.clone().geometric_(0.1),
        "trunc_normal_": lambda: torch.nn.init.trunc_normal_(ones.clone()),
        "bernoulli": lambda: torch.bernoulli(ones / 2),
        "broadcast p": lambda: ones.clone().bernoulli_(torch.full((50,), 0.5)),
        "normal": lambda: torch.normal(ones, ones[0]),
        "poisson": lambda: torch.poisson(weights),
        "binomial": lambda: D.Binomial(100, ones / 2).sample(),
        "gamma": lambda: D.Gamma(weights, 1).sample(),
        "beta": lambda: D.Beta(weights, 2.0).sample(),
        "categorical": lambda: torch.multinomial(weights, 50, True),
        "categorical rows": lambda: D.Categorical(ones).sample(),
        "without replacement": lambda: torch.multinomial(weights, 20),
        "gumbel": lambda: F.gumbel_softmax(ones).log(),
        "rrelu": lambda: F.rrelu(-ones, training=True),
        "dropout": lambda: F.dropout(ones),
        "large dropout": lambda: F.dropout(torch.ones(n, 3, 3000).transpose(1, 2)),
        "half dropout": lambda: F.dropout(ones.half(), 0.3),
        "dropout in place": lambda: F.dropout(ones.clone(), inplace=True),
        "feature dropout": lambda: F.dropout1d(torch.ones(n, 64, 2)),
        "alpha dropout": lambda: F.alpha_dropout(ones, training=True),
        "attention": lambda: F.scaled_dot_product_attention(heads, heads, heads, dropout_p=0.5),
    }


def test_every_draw_belongs_to_its_step_and_sample(in_new_run):
    def drawn_in_parts(*parts):
        def draws(run):
            done = []
            for rows in parts:
                run.step(7, rows)
                done.append({name: f() for name, f in every_kind_of_draw(rows).items()})
            return {name: torch.cat([each[name] for each in done]) for name in done[0]}

        return in_new_run(draws)

    whole, parts = drawn_in_parts(range(6)), drawn_in_parts(range(1), range(1, 3), range(3, 6))
    for name, values in whole.items():
        torch.testing.assert_close(parts[name], values, rtol=1e-6, atol=0, msg=name)
        assert len({str(row.tolist()) for row in values}) == 6, name


def test_draws_before_any_step_are_those_of_the_cursor(run, cursor):
    addressed = cursor().address()
    assert (torch.randn(5, 7).numpy() == addressed.at(0).normal((5, 7))).all()
    assert (torch.randperm(300).numpy() == addressed.at(1).randperm(300)).all()
    weights = torch.nn.init.trunc_normal_(torch.nn.Parameter(torch.empty(99)), std=0.5)
    assert (weights.detach().numpy() == addressed.at(2).truncated_normal(99, std=0.5)).all()


@pytest.mark.parametrize("is_in_step", [False, True])
def test_laws_are_those_that_pytorch_names(run, is_in_step):
    from scipy import stats

    if is_in_step:
        run.step(3, range(4))
    n, D = 20_000, torch.distributions

    def empty():
        return torch.empty(n, dtype=torch.float64)

    def full(value):
        return torch.full((n,), value, dtype=torch.float64)

    for values, law in [
        (empty().uniform_(-1, 3), stats.uniform(-1, 4)),
        (empty().normal_(2, 3), stats.norm(2, 3)),
        (torch.normal(full(2), full(3)), stats.norm(2, 3)),
        (torch.randn(n, dtype=torch.complex128).imag, stats.norm(0, math.sqrt(0.5))),
        (empty().log_normal_(), stats.lognorm(2, scale=math.e)),
        (empty().exponential_(4), stats.expon(scale=0.25)),
        (empty().cauchy_(1, 2), stats.cauchy(1, 2)),
        (torch.nn.init.trunc_normal_(empty(), 1, 2, 0, 2), stats.truncnorm(-0.5, 0.5, 1, 2)),
        (D.Gamma(full(0.7), 2).sample(), stats.gamma(0.7, scale=0.5)),
        (D.Beta(full(0.3), 2.0).sample(), stats.beta(0.3, 2)),
        (-F.rrelu(-full(1), 0.1, 0.3, training=True), stats.uniform(0.1, 0.2)),
    ]:
        assert stats.kstest(values.numpy(), law.cdf).pvalue > 1e-4, law.dist.name
    weights = torch.tensor([1.0, 2, 5]).expand(n, 3)
    for values, mean, variance in [
        (empty().bernoulli_(0.2), 0.2, 0.16),
        (empty().geometric_(0.25), 4, 12),
        (empty().geometric_(1e-25) * 1e-25, 1, 1),
        (torch.poisson(full(3)), 3, 3),
        (torch.binomial(full(10), full(0.3)), 3, 2.1),
        (F.dropout(full(1), 0.2), 1, 0.25),
        (torch.multinomial(weights, 1), 1.5, 0.5),
        (torch.multinomial(weights, 2)[:, 0], 1.5, 0.5),
        (torch.randperm(n)[: n // 2] < n // 4, 0.25, 0.1875),
    ]:
        assert abs(values.double().mean() - mean) < 4 * math.sqrt(variance / len(values))
        assert values.double().var().item() == pytest.approx(variance, rel=0.1)


def edge_calls():
    def empty(dtype=torch.float32, *shape):
        return torch.empty(shape or (5,), dtype=dtype)

    dtypes = [torch.bool, torch.uint8, torch.int16, torch.int64, torch.float16, torch.bfloat16]
    fills = [("uniform_",), ("normal_",), ("random_",), ("random_", 2), ("random_", 1, None)]
    fills += [("bernoulli_",), ("exponential_",), ("geometric_", 0.5), ("cauchy_",)]
    for dtype in (*dtypes, torch.float64, torch.complex64):
        for name, *args in fills:
            yield lambda d=dtype, n=name, a=args: getattr(empty(d), n)(*a)
        yield lambda d=dtype: torch.randperm(2, dtype=d)
        yield lambda d=dtype: F.dropout(torch.ones(5, dtype=d))
    for shape in (), (0,), (3, 0), (1,) * 9:
        yield lambda s=shape: torch.randn(s)
        yield lambda s=shape: F.dropout(torch.ones(s))
        yield lambda s=shape: torch.poisson(torch.ones(s))
        yield lambda s=shape: torch.bernoulli(torch.ones(s))
    yield from [
        lambda: empty().uniform_(0, 0),
        lambda: empty().uniform_(1, 0),
        lambda: empty().normal_(0, 0),
        lambda: empty().normal_(0, -1),
        lambda: empty().normal_(math.nan, 1),
        lambda: empty().exponential_(math.inf),
        lambda: empty().bernoulli_(1.5),
        lambda: empty(torch.bfloat16).uniform_(1.001, 1.002),
        lambda: empty(torch.uint8).random_(0, 300),
        lambda: empty(torch.int64).random_(-(2**63), None),
        lambda: empty().expand(2, 5).normal_(),
        lambda: torch.randint(3, 3, (2,)),
        lambda: torch.randperm(0),
        lambda: torch.randperm(4, out=torch.empty(0, dtype=torch.int32)),
        lambda: torch.normal(torch.zeros(2, 1), torch.ones(3)),
        lambda: torch.normal(0.0, torch.ones(3), out=torch.empty(0)),
        lambda: torch.normal(torch.zeros(3), -torch.ones(3)),
        lambda: torch.multinomial(torch.ones(3), 4),
        lambda: torch.multinomial(torch.zeros(3), 1),
        lambda: torch.multinomial(torch.ones(0, 3), 1),
        lambda: torch.multinomial(torch.ones(3, dtype=torch.bfloat16), 2, True),
        lambda: torch.multinomial(torch.tensor([1.0, 0, 0]), 2),
        lambda: torch.multinomial(torch.tensor([1.0, -1, 2]), 2),
        lambda: torch.poisson(-torch.ones(3)),
        lambda: F.dropout(torch.ones(3), 1.0),
        lambda: torch.dropout(torch.ones(3), 2.0, True),
        lambda: F.rrelu(torch.ones(3)),
        lambda: F.rrelu(-torch.ones(3), training=True, inplace=True),
        lambda: torch.nn.init.trunc_normal_(torch.empty(3, device="meta")),
        lambda: torch.vmap(lambda x: F.dropout(x) + torch.rand(()), randomness="different")(
            empty()
        ),
        lambda: torch.func.grad(lambda x: F.dropout(x).sum())(torch.ones(20_000)),
        lambda: torch.nn.LSTM(2, 3, 2, dropout=0.5)(torch.ones(4, 2))[0],
    ]


def test_calls_are_taken_and_refused_as_pytorch_does(in_new_run):
    def outcomes(_=None):
        for call in edge_calls():
            try:
                result = call()
                yield result.shape, result.dtype
            except (RuntimeError, ValueError) as error:
                yield type(error), str(error)

    assert in_new_run(lambda _: list(outcomes()), strict=False) == list(outcomes())


def test_rounding_keeps_random_floats_below_their_bound(run):
    values = torch.randint(257, 1000, (9000,), dtype=torch.bfloat16).float()
    assert (values.min(), values.max()) == (258, 996)


def test_disabling_gives_back_pytorchs_own_numbers(cursor):
    torch.manual_seed(5)
    expected = F.dropout(torch.rand(99))
    torch.manual_seed(5)
    with swt.enable(cursor()) as run:
        assert swt.current_run() is run and torch.initial_seed() == 5
        assert not torch.equal(F.dropout(torch.rand(99)), expected)
        with pytest.raises(seedwell.ConflictError):
            swt.enable(cursor())
    assert torch.equal(F.dropout(torch.rand(99)), expected)
    with pytest.raises(seedwell.ConflictError):
        run.step(0)


def test_unfit_cursors_and_steps_are_refused(cursor):
    used = cursor()
    swt.enable(used).disable()
    for bad, error in (used, seedwell.ReuseError), (cursor().child(0), seedwell.ExhaustedError):
        with pytest.raises(error):
            swt.enable(bad)
    with swt.enable(cursor()) as run:
        for arguments in (-1,), (run.steps,), (0, [0, 1]), (0, range(2**18, 2**18 + 1)):
            with pytest.raises(seedwell.Error):
                run.step(*arguments)
        assert run.next_step == 0


# ---- No number repeats by accident ----


def test_nothing_repeats_across_steps_samples_and_what_lies_between(run):
    drawn = [wide(50)]
    for step in range(3):
        for rows in range(2), range(2, 3), range(1, 3), range(2), None, None:
            with run.step(step, rows):
                drawn += [wide(len(rows or "1"), length) for length in (9, 40 - 3 * len(drawn) % 7)]
                with run.evaluation():
                    drawn.append(wide(9))
                torch.manual_seed(0)
            drawn.append(wide(9))
    assert all_differ(*drawn)


def test_samples_that_make_different_calls_read_different_bits(run):
    """With 8 bytes an element, sample 1 must not read what sample 2 does with 4."""
    words = []
    for row, dtype in enumerate([torch.int64, torch.int32] * 8):
        run.step(0, range(row // 2 + 8 * (row % 2), row // 2 + 8 * (row % 2) + 1))
        info = torch.iinfo(dtype)
        words.append(torch.empty(8, dtype=dtype).random_(info.min, None).view(torch.int32))
    assert all_differ(*words)


def test_a_step_has_room_for_many_calls(run):
    run.step(0, range(1))
    many = [wide(2) for _ in range(20_000)]
    run.end_step()
    many += [wide(2) for _ in range(10_000)]
    run.step(1, range(1))
    assert all_differ(*many, wide(2))


def test_an_earlier_step_is_refused_unless_it_is_meant(run):
    run.step(4)
    first = wide(9)
    run.step(5)
    with pytest.raises(seedwell.ReuseError, match="again=True"):
        run.step(4)
    run.step(4, again=True)
    assert torch.equal(wide(9), first)


def test_a_saved_state_repeats_but_a_reseeded_fork_does_not(run):
    torch.manual_seed(1)
    state, first = torch.get_rng_state(), wide(9)
    torch.set_rng_state(state)
    assert torch.equal(wide(9), first)
    with torch.random.fork_rng():
        torch.manual_seed(1)
        inside = wide(9)
    assert all_differ(first, inside, wide(9))


def test_a_shape_without_the_samples_warns_and_shares_nothing(run):
    run.step(0, range(2))
    with pytest.warns(UserWarning, match="axis 0"):
        first = wide(3, 5)
    run.step(0, range(2, 4))
    assert all_differ(first, wide(3, 5))


def test_a_resume_needs_only_the_step(in_new_run):
    def train(run, first, state=None):
        drawn = {"set-up": wide(9)}
        if state is None:
            run.resume(first)
        else:
            torch.set_rng_state(state)
        for step in range(first, 4):
            drawn["before", step] = wide(9)
            with run.step(step, range(2)):
                drawn[step] = wide(2, 9)
            drawn["after", step] = wide(9)
            states[step + 1] = torch.get_rng_state()
        return drawn

    states = {}
    whole = in_new_run(lambda run: train(run, 0))
    saved = states[2]
    resumed = in_new_run(lambda run: train(run, 2))
    assert all_differ(*whole.values(), resumed.pop(("before", 2)))
    for drawn in resumed, in_new_run(lambda run: train(run, 2, saved)):
        assert all(torch.equal(values, whole[name]) for name, values in drawn.items())


def test_a_run_without_steps_resumes_from_pytorchs_state(in_new_run):
    def first(_):
        wide(9), F.dropout(torch.ones(9))
        return torch.get_rng_state(), F.dropout(wide(99))

    state, expected = in_new_run(first)

    def second(_):
        torch.set_rng_state(state)
        return F.dropout(wide(99))

    assert torch.equal(in_new_run(second), expected)


# ---- Models ----


def gradients(model, rows, **options):
    tokens = (torch.tensor(list(rows))[:, None] * 7 + torch.arange(24)) % 64
    (model(tokens, labels=tokens, use_cache=False, **options).loss * len(rows)).backward()
    return torch.cat([p.grad.flatten() for p in model.parameters()])


def test_a_stock_model_is_the_same_under_accumulation_and_checkpointing(in_new_run):
    def train(parts, **checkpointing):
        def step(run):
            model = small_gpt2()
            if checkpointing:
                model.gradient_checkpointing_enable(gradient_checkpointing_kwargs=checkpointing)
            for rows in parts:
                run.step(2, rows)
                torch.manual_seed(0)
                result = gradients(model, rows)
            return result, wide(len(rows), 2)[-1]

        return in_new_run(step)

    whole = train([range(4)])
    torch.testing.assert_close(train([range(1), range(1, 4)]), whole, rtol=1e-4, atol=1e-5)
    for is_reentrant in False, True:
        torch.testing.assert_close(train([range(4)], use_reentrant=is_reentrant), whole)


def test_generation_repeats_and_state_dicts_are_the_stock_ones(in_new_run):
    def generate(_):
        model = small_gpt2().eval()
        model.load_state_dict(copy.deepcopy(model.state_dict()))
        prompts = torch.ones(2, 1, dtype=torch.long)
        texts = [model.generate(prompts, do_sample=True, max_new_tokens=12) for _ in range(2)]
        return model, torch.cat(texts)

    (model, texts), (_, again) = in_new_run(generate), in_new_run(generate)
    assert torch.equal(texts, again) and len(texts.unique(dim=0)) == 4
    small_gpt2().load_state_dict(model.state_dict(), strict=True)


def test_reseeding_in_a_checkpointed_block_is_refused(run):
    from torch.utils.checkpoint import checkpoint

    def block(x):
        torch.manual_seed(0)
        return F.dropout(x).square()

    y = checkpoint(block, torch.ones(9, requires_grad=True), use_reentrant=False)
    with pytest.raises(seedwell.ConflictError, match="reseeds"):
        y.sum().backward()


def test_dropout_stores_no_mask_and_has_every_derivative(run):
    import torch.autograd.forward_ad as forward

    x, stored = torch.ones(2, 20_000, requires_grad=True), []
    run.step(0, range(2))
    with torch.autograd.graph.saved_tensors_hooks(stored.append, lambda t: t):
        y = F.dropout(x, 0.25)
    run.step(1, range(2))
    weights = torch.ones_like(y, requires_grad=True)
    (first,) = torch.autograd.grad(y, x, weights, create_graph=True)
    (second,) = torch.autograd.grad(first.sum(), weights)
    (batch,) = torch.autograd.grad(y, x, torch.ones(2, *x.shape), is_grads_batched=True)
    assert not stored and all(torch.equal(each, y) for each in (first, second, *batch))
    with forward.dual_level():
        assert torch.equal(*forward.unpack_dual(F.dropout(forward.make_dual(x, x.detach()))))


def test_dropout_has_one_mask_on_every_path(in_new_run):
    from torch.utils.flop_counter import FlopCounterMode

    x = torch.linspace(1, 2, 600).view(2, 300)

    def under(mode):
        with mode:
            return F.dropout(x.clone(), 0.3)

    paths = [
        lambda: F.dropout(x, 0.3),
        lambda: F.dropout(x.clone(), 0.3, inplace=True),
        lambda: torch.native_dropout(x, 0.3, True)[0],
        lambda: torch.native_dropout(x, 0.3, True)[1] * x * (1 / 0.7),
        lambda: F.dropout(x.repeat(1, 40), 0.3)[:, :300],
        lambda: under(torch.inference_mode()),
        lambda: under(FlopCounterMode(display=False)),
    ]
    results = [in_new_run(lambda run, f=f: run.step(0, range(2)) and f()) for f in paths]
    assert all(torch.equal(each, results[0]) for each in results)


@pytest.mark.parametrize("where", ["before the draw", "in the draw"])
def test_an_interrupt_inside_a_kernel_is_not_lost(run, where):
    def interrupt():
        patch.undo()
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        if where == "before the draw":
            patch.setattr(swt.positions.ranks, "update", interrupt)
        else:
            patch.setattr(torch, "get_num_threads", interrupt)
        with pytest.raises(KeyboardInterrupt):
            F.dropout(torch.ones(2**14))


@pytest.mark.parametrize("samples", [None, range(3, 5)])
def test_causal_attention_in_blocks_equals_attention_under_a_mask(in_new_run, samples):
    inputs = torch.randn(3, 2, 3, 300, 4, dtype=torch.float64, requires_grad=True)

    def attend(run, **masking):
        run.step(0, samples)
        y = F.scaled_dot_product_attention(*inputs, dropout_p=0.3, scale=0.7, **masking)
        return y, torch.autograd.grad(y.square().sum(), inputs), wide(2)

    past = torch.ones(300, 300, dtype=torch.bool).tril()
    in_blocks = in_new_run(lambda run: attend(run, is_causal=True))
    torch.testing.assert_close(in_blocks, in_new_run(lambda run: attend(run, attn_mask=past)))


def test_a_compiled_model_draws_as_an_eager_one(in_new_run, tmp_path, monkeypatch):
    from torch.utils.checkpoint import checkpoint

    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("CI", "true")  # which makes Inductor stricter

    def block(x):
        return F.dropout(x * torch.rand_like(x), 0.3).square()

    def model(x):
        y = F.scaled_dot_product_attention(x, x, x, dropout_p=0.2)
        y = checkpoint(block, y, use_reentrant=False)
        return F.dropout(y) * F.dropout(y) + torch.randn(2, 1, 1, 8) * torch.bernoulli(
            x.detach() * 0 + 0.5
        )

    def steps(run, function):
        results = []
        for step in range(2):
            x = torch.linspace(0, 1, 256).view(2, 2, 8, 8).requires_grad_()
            run.step(step, range(2))
            y = function(x)
            results += [y, *torch.autograd.grad(y.sum(), x), wide(2)]
        return results

    compiled = torch.compile(model, fullgraph=True, options={"cpp.vec_isa_ok": False})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.compile(lambda x: F.dropout(x), backend="aot_eager")(
            torch.ones(2, requires_grad=True)
        )
        results = in_new_run(lambda run: steps(run, compiled))
    torch.testing.assert_close(results, in_new_run(lambda run: steps(run, model)))


def test_the_checks_for_a_gpu_run_on_the_cpu(root, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["check_enable.py", "build", "cpu"])
    runpy.run_path(str(root / "tests/gpu/check_enable.py"))
    assert capsys.readouterr().out.count("ok check_") == 3


@pytest.mark.parametrize("start", [0, 8])
def test_a_tensor_whose_storage_was_freed_is_refused(run, start):
    calls = torch.Tensor.normal_, torch.Tensor.uniform_, F.dropout, torch.poisson, torch.bernoulli
    for call in calls:
        freed = torch.ones(64)[start:]
        freed.untyped_storage().resize_(0)
        with pytest.raises((ValueError, RuntimeError), match="freed|setStorage"):
            call(freed)

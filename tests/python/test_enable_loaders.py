"""seedwell.torch.enable in DataLoaders and forks, and what it says of draws that it cannot take."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.frameworks


@pytest.fixture(autouse=True)
def modules():
    global seedwell, swt, torch, F, DataLoader
    import seedwell
    import seedwell.torch as swt
    import torch
    import torch.nn.functional as F
    from torch.utils.data import DataLoader


def wide(*shape):
    return torch.rand(shape, dtype=torch.float64)


def all_differ(*tensors):
    values = torch.cat([t.flatten() for t in tensors])
    return len(values.unique()) == len(values)


class Noise:
    """Samples make different numbers of calls."""

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return [wide(3) for _ in range(1 + index % 3)][-1]


def collate(samples):
    return torch.cat([torch.stack(samples), wide(len(samples), 2)], 1)


class Index(int):
    pass


def placed(step, rows, stream=0):
    indices = [Index(row) for row in rows]
    for index in indices:
        index.place = stream, step, int(index)
    return indices


def test_no_two_workers_epochs_or_forks_share_numbers(cursor):
    with swt.enable(cursor(), strict=True):
        drawn = []
        for options in {}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}:
            loader = DataLoader(Noise(), 2, collate_fn=collate, **options)
            drawn += [*loader, wide(5), *loader]
        del loader
        context = multiprocessing.get_context("fork")
        queue = context.SimpleQueue()
        for _ in range(2):
            child = context.Process(target=lambda: queue.put(wide(5).tolist()))
            child.start()
            child.join()
            drawn += [torch.tensor(queue.get(), dtype=torch.float64), wide(5)]
    assert all_differ(*drawn)


def test_a_forked_process_takes_steps_only_as_a_rank(cursor, in_fork, tmp_path, monkeypatch):
    def child():
        with pytest.raises(seedwell.ReuseError, match="forked"):
            run.step(0)
        torch.distributed.init_process_group(
            "gloo", f"file://{tmp_path}/store", rank=0, world_size=1
        )
        assert torch.equal(wide(3), shared) and torch.equal(batch(), expected)
        run.step(0)

    def batch():
        return next(iter(DataLoader(Noise(), batch_sampler=[placed(3, range(2))])))

    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    with swt.enable(cursor()):
        shared, expected = wide(3), batch()
    with swt.enable(cursor()) as run:
        in_fork(child)


@pytest.mark.parametrize("workers", [0, 1])
def test_a_dataset_may_draw_in_other_threads(cursor, workers):
    class Helped(Noise):
        def __getitem__(self, index):
            with ThreadPoolExecutor(1) as pool:
                return torch.cat([pool.submit(wide, 2).result(), wide(2)])

    with swt.enable(cursor()):
        assert all_differ(*DataLoader(Helped(), 4, num_workers=workers), wide(2))


def test_ranks_seed_their_workers_apart_and_take_no_call_of_a_step(cursor, monkeypatch):
    def worker_seed_and_draw(rank, loads):
        monkeypatch.setenv("RANK", str(rank))
        with swt.enable(cursor()) as run:
            seed = iter(DataLoader(Noise()))._base_seed
            run.step(0, range(1))
            return seed, [iter(DataLoader(Noise())) for _ in range(loads)] and wide(1).item()

    (seed, value), (other_seed, same_value) = worker_seed_and_draw(0, 1), worker_seed_and_draw(1, 2)
    assert seed != other_seed and value == same_value


def test_placed_samples_are_the_same_however_they_are_loaded(cursor):
    def load(dataset, parts, stream=0, **options):
        batches = [placed(step, rows, stream) for step in (0, 9) for rows in parts]
        with swt.enable(cursor(), strict=True):
            loader = DataLoader(dataset, batch_sampler=batches, collate_fn=collate, **options)
            return torch.cat(list(loader))

    whole, parts = load(Noise(), [range(8)]), [range(1), range(1, 5), range(5, 8)]
    assert all_differ(whole, load(Noise(), [range(8)], stream=1))
    assert torch.equal(load(Noise(), parts, num_workers=2), whole)
    assert torch.equal(load(torch.utils.data.Subset(Noise(), range(8)), parts), whole)


SPAWNED = """
import seedwell, torch

class Noise(torch.utils.data.IterableDataset):
    def __iter__(self):
        first = torch.rand(2, dtype=torch.float64)
        return (torch.cat([first, torch.rand_like(first)]) for _ in range(1))

if __name__ == "__main__":
    import seedwell.torch as swt
    def load(context):
        with swt.enable(seedwell.Grant("g/cpu", 1, 0, 2**40, 1).cursor(), strict=True):
            options = dict(num_workers=1, persistent_workers=True, multiprocessing_context=context)
            loader = torch.utils.data.DataLoader(Noise(), **options)
            return torch.cat([*loader, *loader])
    spawned = load("spawn")
    assert len(spawned.unique()) == 8 and torch.equal(spawned, load("fork"))
"""


def test_a_spawned_worker_draws_as_a_forked_one(python, tmp_path):
    (tmp_path / "spawned.py").write_text(SPAWNED)
    python("import runpy; runpy.run_path('spawned.py', run_name='__main__')")


AUDITED = """
import sys, seedwell, torch

class Noise:
    def __len__(self):
        return 3

    def __getitem__(self, index):
        return torch.randn(7)

if __name__ == "__main__":
    import seedwell.torch as swt
    cursor = seedwell.Cursor.load(bytes.fromhex(sys.argv[1]))
    with seedwell.Auditor("receipts", cursor, one_in=1), swt.enable(cursor, strict=True):
        options = dict(num_workers=1, multiprocessing_context="spawn")
        list(torch.utils.data.DataLoader(Noise(), **options))
"""


def test_a_spawned_worker_leaves_receipts(python, client, tmp_path):
    (tmp_path / "audited.py").write_text(AUDITED)
    blob = client.cursor(key="run").children(2)[1].save().hex()
    python("import runpy; runpy.run_path('audited.py', run_name='__main__')", blob)
    client.sync("receipts")
    client.export("run.bundle")
    report = str(seedwell.verify("run.bundle", client.public_key()))
    # Three samples, and the two seeds that the loader draws in the main process.
    assert "match: 5, that differ: 0, not checked: 0; flagged receipts: 0" in report, report


def test_a_transform_repeats_where_a_dataset_asks_for_that(cursor):
    class Pairs(Noise):
        def __getitem__(self, index):
            state, first = torch.get_rng_state(), wide(3)
            torch.set_rng_state(state)
            pair = [wide(3)]
            for _ in range(2):
                torch.manual_seed(index)
                pair.append(wide(3))
            return first, *pair

    with swt.enable(cursor()):
        first, restored, seeded, again = next(iter(DataLoader(Pairs(), 8)))
        assert torch.equal(first, restored) and torch.equal(seeded, again)
        assert all_differ(first, seeded, wide(3))


def test_a_resume_that_would_repeat_the_first_batches_is_told(cursor):
    def first_batch(step, resumes):
        with swt.enable(cursor()) as run:
            if resumes:
                run.resume(step)
            batch = next(iter(DataLoader(Noise(), 2)))
            run.step(step)
            return batch

    assert all_differ(first_batch(0, False), first_batch(50, True))
    with pytest.warns(seedwell.ReuseWarning, match="run.resume"):
        first_batch(50, False)


# ---- Coverage ----

# These call the ops that are overridden, and nothing else that draws.
COMPOSITES = """
    rand rand_like randn randn_like randint randint_like random uniform normal_functional cauchy
    exponential geometric log_normal rrelu rrelu_ rrelu_with_noise_functional lstm gru rnn_relu
    rnn_tanh scaled_dot_product_attention _scaled_dot_product_attention_math
    bernoulli normal randperm uniform_ normal_ poisson binomial _standard_gamma _sample_dirichlet
    native_dropout _fused_dropout
"""
# These draw nothing, or only from a seed that an op which is counted has chosen.
HARMLESS = """
    _cudnn_attention_backward _scaled_dot_product_cudnn_attention_backward
    _scaled_dot_product_efficient_attention_backward _fill_mem_eff_dropout_mask_
    _cudnn_init_dropout_state _fused_sdp_choice _scaled_dot_product_flash_attention_for_cpu
    _nested_tensor_softmax_with_shape
"""
OTHER_DEVICES = """
    _lstm_mps _scaled_dot_product_attention_math_for_mps
    _scaled_dot_product_fused_attention_overrideable
"""


def test_every_op_that_pytorch_tags_as_seeded_is_classified():
    from seedwell.torch import coverage, leaves, masks, patches

    taken = {*leaves.LEAVES, *masks.OTHER_DROPOUTS, "dropout", "dropout_", "native_dropout"}
    seeded, unknown = 0, []
    for qualified in torch._C._dispatch_get_all_op_names():
        namespace, _, name = qualified.partition("::")
        if (
            namespace != "aten"
            or torch.Tag.nondeterministic_seeded not in patches.aten_op(name).tags
        ):
            continue
        seeded, base = seeded + 1, name.partition(".")[0]
        has_own_kernel = any(
            torch._C._dispatch_has_kernel_for_dispatch_key(qualified, key)
            for key in ("CPU", "CUDA")
        )
        is_composite = not has_own_kernel and base in (*COMPOSITES.split(), *coverage.FUSED)
        is_listed = name in (*taken, *coverage.FUSED) or base in (HARMLESS + OTHER_DEVICES).split()
        if not (is_composite or is_listed):
            unknown.append(name)
    assert seeded > 100 and unknown == []


def test_a_fused_kernel_gets_a_seed_of_its_own_and_is_counted(cursor):
    from seedwell.torch import coverage

    generator, x, name = torch.Generator().manual_seed(3), torch.ones(2, 4), coverage.FUSED[5]
    kernel = coverage.seeded_from_the_run(
        name, lambda *_: generator.initial_seed(), lambda _: generator
    )

    def seeds():
        with swt.enable(cursor()) as run:
            made = [kernel(x, x, x), kernel(x, x, x, 0.0)]
            for rows in range(2), range(2, 4):
                run.step(1, rows)
                made += [kernel(x, x, x, 0.1), kernel(x, x, x, 0.1)]
            assert run.uncovered == {f"dropout inside {name}": 4}
            return made

    first = seeds()
    assert first == seeds() and len(set(first)) == 5 and first[0] == generator.initial_seed() == 3
    with swt.enable(cursor(), strict=True), pytest.raises(seedwell.UnsupportedError, match=name):
        kernel(x, x, x, 0.1)


def test_strict_attention_takes_the_math_backend_only_for_dropout():
    from seedwell.torch import coverage

    x = torch.ones(1, 2, 4, 8)
    for p, op in (0.0, "flash_attention_for_cpu"), (0.5, "attention_math"):
        with torch.profiler.profile() as profile:
            coverage.attention_without_fusing(x, x, x, None, p)
        assert f"aten::_scaled_dot_product_{op}" in {event.name for event in profile.events()}


def test_a_device_generator_that_is_set_back_names_the_place_that_was_drawn(monkeypatch):
    from seedwell.torch import positions

    class Philox:
        offset = 0

        def initial_seed(self):
            return 7

        def get_offset(self):
            return self.offset

        def set_offset(self, offset):
            self.offset = offset

    generator = Philox()
    monkeypatch.setattr(positions, "_cuda_places", {})
    assert [positions.remember_on(generator, 0, (n,)) for n in range(3)] == [(0,), (1,), (2,)]
    monkeypatch.setattr(positions, "is_in_backward", lambda: True)
    generator.offset = 4
    with torch.no_grad():
        assert [positions.remember_on(generator, 0, (9,)) for _ in range(3)] == [(1,), (2,), (9,)]


def test_strict_mode_refuses_an_explicit_generator(cursor):
    with swt.enable(cursor(), strict=True):
        torch.rand(3, generator=torch.default_generator)
        with pytest.raises(seedwell.UnsupportedError, match="explicit"):
            torch.poisson(torch.ones(3), torch.Generator())


def audited(client, folder, work):
    cursor = client.generator(folder).create().cursor(key="run")
    with seedwell.Auditor(folder, cursor, one_in=1):
        work(cursor)
    client.sync(folder)
    client.export(f"{folder}.bundle", folder)
    return str(seedwell.verify(f"{folder}.bundle", client.public_key()))


def train(run):
    model = torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    for step, _ in enumerate(DataLoader(Noise(), 4, num_workers=1)):
        with run.step(step, range(4)):
            model(torch.randn(4, 900, 8)[:, :: 1 + 99 * step]).sum().backward()


def test_a_strict_run_verifies_with_nothing_uncovered(client):
    def work(cursor):
        with swt.enable(cursor, strict=True) as run:
            train(run)

    report = audited(client, "strict", work)
    assert "that differ: 0, not checked: 0; flagged receipts: 0" in report, report
    assert "draws that match: 0" not in report and "not covered" not in report


def test_verify_and_diff_name_and_count_what_is_not_covered(client, cli):
    def work(cursor):
        with swt.enable(cursor) as run:
            weights, generator = torch.rand(9), torch.Generator().manual_seed(1)
            drawn = [torch.multinomial(weights, 2, generator=generator) for _ in range(11)]
            assert run.uncovered == {"multinomial from an explicit torch.Generator": 11}
        generator.manual_seed(1)
        assert torch.equal(drawn[0], torch.multinomial(weights, 2, generator=generator))

    line = "PyTorch's multinomial from an explicit torch.Generator; draws counted: 11"
    assert line in audited(client, "loose", work)
    assert f"not covered in the second run: {line}" in str(seedwell.diff("loose", "loose.bundle"))
    found = cli.json("diff", "loose", "loose")
    assert [(each["run"], each["draws"]) for each in found["not_covered"]] == [
        ("first", 11),
        ("second", 11),
    ]


def test_without_enable_an_auditor_hears_of_attention_dropout(client):
    def work(cursor):
        x = torch.from_numpy(cursor.normal((1, 2, 4, 8)))
        with pytest.warns(UserWarning, match="enable"):
            F.scaled_dot_product_attention(x, x, x, dropout_p=0.5)

    assert "from its default generator; draws counted: 1" in audited(client, "escaped", work)

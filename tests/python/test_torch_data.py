"""Sampler and SeededDataset, in real DataLoaders."""

import itertools

import numpy as np
import pytest
from seedwell import Draw, InvalidError, ReuseError

pytestmark = [
    pytest.mark.frameworks,
    pytest.mark.filterwarnings("ignore:This DataLoader will create"),
]


@pytest.fixture(autouse=True)
def import_late():
    """The framework is installed only for --frameworks."""
    global torch, swt, DataLoader
    import seedwell.torch as swt
    import torch
    from torch.utils.data import DataLoader


@pytest.mark.parametrize(("size", "batch_size"), [(103, 10), (150_001, 4096)])
def test_any_world_size_and_any_start_give_one_order(cursor, size, batch_size):
    def batches(world_size, step, epochs):
        ranks = [
            swt.Sampler(
                size,
                cursor(),
                batch_size,
                rank=r,
                world_size=world_size,
                step=step,
                drop_last=False,
            )
            for r in range(world_size)
        ]
        assert len(ranks[0]) == -(-size // batch_size)
        return [sum(parts, []) for _ in range(epochs) for parts in zip(*ranks, strict=True)]

    whole = batches(1, 0, 2)
    first, second = np.split(np.concatenate(whole), 2)
    assert np.array_equal(first, Draw(42, 400).randperm(size))
    assert np.array_equal(second, Draw(42, 404).randperm(size))
    assert batches(3, 7, 2) == whole[7:]


def epochs_of_20(count):
    """What a Sampler of 20 samples in batches of 4 gives on the fixture's cursor."""
    orders = [Draw(42, 400 + 4 * epoch).randperm(20) for epoch in range(count)]
    return np.concatenate(orders).reshape(-1, 4).tolist()


def loader_of_20(cursor, kind=None, step=0, **options):
    sampler = swt.Sampler(20, cursor(), 4, step=step)
    return (kind or DataLoader)(range(20), batch_sampler=sampler, collate_fn=list, **options)


WORKERS = [{}, {"num_workers": 2}, {"num_workers": 1, "persistent_workers": True}]


@pytest.mark.parametrize("options", WORKERS, ids=str)
def test_the_position_is_what_the_loop_has_received(cursor, options):
    loader, seen = loader_of_20(cursor, **options), []
    for count in 2, 0, 9, 5, 1, 4:
        for batch in itertools.islice(loader, count):
            seen.append(batch)
            assert loader.batch_sampler.step == len(seen) and len(loader) == 5
            resumed = loader_of_20(cursor)
            resumed.load_state_dict(loader.state_dict())
            assert next(iter(resumed)) == epochs_of_20(4)[len(seen)]
    assert seen == epochs_of_20(3)


def test_batches_out_of_order_are_never_counted_early(cursor):
    loader, seen = loader_of_20(cursor, num_workers=3, in_order=False), []
    for batch in loader:
        seen.append(batch)
        assert all(each in seen for each in epochs_of_20(1)[: loader.batch_sampler.step])
    assert loader.batch_sampler.step == 5


@pytest.mark.parametrize("options", WORKERS, ids=str)
def test_set_epoch_starts_that_epoch_even_after_the_workers_have_started(cursor, options):
    loader = loader_of_20(cursor, **options)
    for epoch in 2, 2, 0:
        batches = iter(loader)
        loader.sampler.set_epoch(epoch)
        assert list(batches) == epochs_of_20(epoch + 1)[-5:]


def test_set_epoch_does_not_undo_a_resume(cursor):
    for first_epoch in 0, 1:
        loader, seen = loader_of_20(cursor, step=7), []
        for epoch in range(first_epoch, first_epoch + 2):
            loader.set_epoch(epoch)
            seen += loader
        assert seen == epochs_of_20(3)[7:]


@pytest.mark.filterwarnings("ignore:'set_vital' is deprecated")
@pytest.mark.parametrize(
    "options", [*WORKERS, {"num_workers": 1, "snapshot_every_n_steps": 2}], ids=str
)
def test_a_stateful_loader_resumes_at_any_step(cursor, options):
    from torchdata.stateful_dataloader import StatefulDataLoader

    loader = loader_of_20(cursor, StatefulDataLoader, **options)
    states = [loader.state_dict() for _ in range(2) for _ in loader]
    for step, state in [(3, states[2]), (5, states[4]), (7, states[6]), (10, loader.state_dict())]:
        resumed = loader_of_20(cursor, StatefulDataLoader, **options)
        resumed.load_state_dict(state)
        batches = itertools.chain.from_iterable(itertools.repeat(resumed, 3))
        assert list(itertools.islice(batches, 5)) == epochs_of_20(3)[step : step + 5]


def test_a_state_suits_any_batch_size_but_no_other_data(cursor):
    state = swt.Sampler(20, cursor(), 4, step=8).state_dict()
    for batch_size, start in (2, 12), (5, 10):
        sampler = swt.Sampler(20, cursor(), batch_size)
        sampler.load_state_dict(state)
        assert sum(sampler, []) == sum(epochs_of_20(2)[5:], [])[start:]
    for wrong in state, {}:
        with pytest.raises(InvalidError, match="state"):
            swt.Sampler(21, cursor(), 4).load_state_dict(wrong)


def test_every_rank_gets_samples_of_a_short_batch_and_none_is_lost(cursor):
    for size, world_size in itertools.product(range(1, 14), range(1, 6)):
        options = {"world_size": world_size, "drop_last": False, "shuffle": False}
        ranks = [swt.Sampler(size, cursor(), 5, rank=r, **options) for r in range(world_size)]
        batches = list(zip(*ranks, strict=True))
        assert all(part for batch in batches for part in batch)
        samples = [index for batch in batches for part in batch for index in part]
        assert samples[:size] == list(range(size))
        assert len(samples) - size == max(world_size - (size % 5 or 5), 0)


def test_the_trainers_are_imported_only_on_demand(python):
    script = "import sys, seedwell.torch; print(*{name.split('.')[0] for name in sys.modules})"
    assert not {"transformers", "lightning", "accelerate"} & set(python(script).split())


def add_noise(sample, cursor):
    return sample, cursor.normal(out=torch.empty(2)), cursor.numpy(4).random()


def two_epochs(loader, before_epoch=lambda _: None):
    found = []
    for epoch in range(2):
        before_epoch(epoch)
        rows = [row for batch in loader for row in zip(*(t.tolist() for t in batch), strict=True)]
        found.append(sorted(rows))
    return found


def test_a_sample_gets_the_same_values_with_any_workers(cursor):
    def run(workers, **options):
        order, noise = cursor().children(2)
        data = swt.SeededDataset(range(40), noise, add_noise)
        sampler = swt.Sampler(40, order, 4)
        return two_epochs(DataLoader(data, batch_sampler=sampler, num_workers=workers, **options))

    alone = run(0)
    assert alone == run(1) == run(8) == run(8, persistent_workers=True)
    assert len({row[2] for epoch in alone for row in epoch}) == 80

    data = swt.SeededDataset(range(40), cursor().children(2)[1], add_noise)
    loader = DataLoader(data, 5, shuffle=True, num_workers=2, persistent_workers=True)
    assert two_epochs(loader, data.set_epoch) == alone


def test_a_dataset_that_cannot_know_the_epoch_says_so(cursor):
    order, noise = cursor().children(2)
    data = swt.SeededDataset(range(8), noise, add_noise)
    part = torch.utils.data.Subset(data, [0, 2, 4, 6])
    for loader in DataLoader(data), DataLoader(part, batch_sampler=swt.Sampler(4, order, 2)):
        with pytest.raises(ReuseError, match="set_epoch"):
            list(loader)


def test_spawned_workers_get_those_values_too(python, tmp_path):
    (tmp_path / "job.py").write_text("""
import seedwell, seedwell.torch as swt, torch

def noise(sample, cursor):
    return cursor.bits(1, dtype="i64")

if __name__ == "__main__":
    for options in {}, {"num_workers": 1, "multiprocessing_context": "spawn"}:
        a, b = seedwell.Grant("g", 1, 0, 2**20, 1).cursor().children(2)
        data, sampler = swt.SeededDataset(range(6), a, noise), swt.Sampler(6, b, 6, step=3)
        print(*torch.utils.data.DataLoader(data, batch_sampler=sampler, **options), flush=True)
        print("end")
""")
    alone, spawned, _ = python("import runpy; runpy.run_path('job.py', run_name='__main__')").split(
        "end"
    )
    assert alone.strip() == spawned.strip() != ""

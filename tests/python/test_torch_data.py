"""Sampler and SeededDataset, in real DataLoaders."""

import copy

import numpy as np
import pytest
from seedwell import Draw, ReuseError

pytestmark = pytest.mark.frameworks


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
        assert len(ranks[0]) == len(list(copy.copy(ranks[0])))
        return [sum(parts, []) for _ in range(epochs) for parts in zip(*ranks, strict=True)]

    whole = batches(1, 0, 2)
    first, second = np.split(np.concatenate(whole), 2)
    assert np.array_equal(first, Draw(42, 400).randperm(size))
    assert np.array_equal(second, Draw(42, 404).randperm(size))
    assert batches(3, 7, 2) == whole[7:]


def add_noise(sample, cursor):
    return sample, cursor.normal(out=torch.empty(2)), cursor.numpy(4).random()


def two_epochs(loader, before_epoch=lambda _: None):
    found = []
    for epoch in range(2):
        before_epoch(epoch)
        rows = [row for batch in loader for row in zip(*(t.tolist() for t in batch), strict=True)]
        found.append(sorted(rows))
    return found


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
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

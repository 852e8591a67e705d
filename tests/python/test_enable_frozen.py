"""The numbers of each area of a run. Stored results depend on them, so none may ever change.

tests/frozen has the saved states.
"""

import pytest

pytestmark = pytest.mark.frameworks

VALUES = {
    "set-up": 0.37182676291808325,
    "set-up, dropout": 923110925943,
    "set-up, evaluation": 0.31240007612816334,
    "set-up, loader, sample": 0.46033071876822507,
    "set-up, loader, collator": 0.014658698146760019,
    "worker's seed": 8353622215741422061,
    "resumed": 0.4464429792795752,
    "resumed, dropout": 990511341708,
    "resumed, evaluation": 0.9965583972573614,
    "resumed, loader, sample": 0.18849569910167718,
    "resumed, loader, collator": 0.489526830983653,
    "samples": 0.7307083580037718,
    "samples, second draw": 0.13994385590944725,
    "rank in a step": 0.12400976555063914,
    "between steps": 0.3529998999930697,
    "between steps, dropout": 642657710411,
    "between steps, evaluation": 0.49763324315793056,
    "between steps, loader, sample": 0.290185255963472,
    "between steps, loader, collator": 0.38968004358151886,
    "Sampler, sample": 0.13133736092765924,
    "Sampler, collator": 0.11344038535745915,
    "order": [5, 9, 6, 8, 7, 4, 0, 10, 2, 3, 1, 11],
}


def wide(*shape):
    import torch

    return torch.rand(shape, dtype=torch.float64)


class Noise:
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return wide()


def collate(samples):
    return {"sample": samples[-1], "collator": wide(len(samples))[-1]}


class Seeds(Noise):
    def __getitem__(self, index):
        import torch

        return torch.utils.data.get_worker_info().seed


def drawn_values(cursor):
    import seedwell.torch as swt
    import torch
    from torch.utils.data import DataLoader

    def mask():
        kept = torch.dropout(torch.ones(40), 0.5, True) > 0
        return sum(int(bit) << i for i, bit in enumerate(kept))

    def load(name, **options):
        *_, last = DataLoader(Noise(), collate_fn=collate, **options)
        found.update({f"{name}, {part}": value.item() for part, value in last.items()})

    def outside(name):
        found[name], found[f"{name}, dropout"] = wide().item(), mask()
        with run.evaluation():
            found[f"{name}, evaluation"] = wide().item()
        load(f"{name}, loader", batch_size=2)

    found, (own, order) = {}, cursor.children(2)
    with swt.enable(own, strict=True) as run:
        outside("set-up")
        found["worker's seed"] = next(iter(DataLoader(Seeds(), None, num_workers=1)))
        run.resume(3)
        outside("resumed")
        with run.step(3, range(4, 6)):
            found["samples"], found["samples, second draw"] = wide(2)[1].item(), wide(2)[1].item()
        with run.step(4):
            found["rank in a step"] = wide().item()
        outside("between steps")
        load("Sampler", batch_sampler=swt.Sampler(4, order, 2, step=6))
        found["order"] = run.order(5).randperm(12).tolist()
    return found


def test_each_area_of_a_run_keeps_its_numbers(cursor):
    assert drawn_values(cursor()) == VALUES

"""scenarios.py NAME runs one function of this file, in each rank of a job."""

import itertools
import os
import sys
import warnings

import accelerate
import lightning
import pytest
import seedwell
import seedwell.torch as swt
import torch
import torch.distributed as dist
import transformers
from torch.utils.data import DataLoader, IterableDataset, WeightedRandomSampler
from torchdata.stateful_dataloader import StatefulDataLoader

RANKS = int(os.environ.get("WORLD_SIZE", 1))


def cursor():
    return seedwell.Grant("g/cpu", 42, 400, 2**40, 1).cursor()


def enable():
    return swt.enable(seedwell.Grant("g/cpu", 43, 0, 2**40, 1).cursor(), strict=True)


def whole_batches(size, batch_size, epochs, **options):
    sampler = swt.Sampler(size, cursor(), batch_size, rank=0, world_size=1, **options)
    return [batch for _ in range(epochs) for batch in sampler]


def of_all_ranks(batches):
    """Joins the ranks' parts of each batch."""
    if RANKS == 1:
        return batches
    parts = [None] * RANKS
    dist.all_gather_object(parts, batches)
    return [sum(batch, []) for batch in zip(*parts, strict=True)]


class Numbered(torch.utils.data.Dataset):
    """Samples that draw as they load."""

    def __init__(self, size):
        self.size = size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return {"index": int(index), "noise": torch.rand((), dtype=torch.float64)}


class Stream(IterableDataset):
    def __iter__(self):
        return (Numbered(8)[index] for index in range(8))


class Model(lightning.LightningModule):
    """For any trainer. It keeps each sample's index, and the numbers drawn for it."""

    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(1)), []

    def forward(self, index, noise):
        drawn = torch.rand(len(index), dtype=torch.float64)
        self.seen.append(list(zip(index.tolist(), noise.tolist(), drawn.tolist(), strict=True)))
        return {"loss": self.weight.sum()}

    def training_step(self, batch):
        return self(**batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0)


def indices(seen):
    return [[sample[0] for sample in batch] for batch in seen]


def repeats(seen):
    numbers = [number for batch in seen for sample in batch for number in sample[1:]]
    return len(numbers) - len(set(numbers))


# ---- Each trainer, behind one signature. `loader` makes the DataLoader. ----


def with_lightning(loader, epochs, save=None, resume=None, accumulation=1, **options):
    model, callbacks = options.pop("model", None) or Model(), []
    if swt.current_run():
        callbacks.append(swt.lightning.SeedwellCallback())
    if save:
        saving = {"every_n_train_steps": 1, "save_top_k": -1, "auto_insert_metric_name": False}
        callbacks.append(lightning.pytorch.callbacks.ModelCheckpoint(save, "{step}", **saving))
    model.train_dataloader = loader
    lightning.Trainer(
        accelerator="cpu",
        devices=RANKS,
        max_epochs=epochs,
        accumulate_grad_batches=accumulation,
        callbacks=callbacks,
        logger=False,
        enable_checkpointing=bool(save),
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    ).fit(model, ckpt_path=resume and f"{resume[0]}/{resume[1]}.ckpt")
    return of_all_ranks(model.seen)


def with_huggingface(loader, epochs, save=None, resume=None, accumulation=1, **options):
    options = transformers.TrainingArguments(
        save or "unused",
        num_train_epochs=epochs,
        gradient_accumulation_steps=accumulation,
        save_strategy="steps" if save else "no",
        save_steps=1,
        use_cpu=True,
        disable_tqdm=True,
        max_steps=2 * epochs if isinstance(loader().dataset, IterableDataset) else -1,
        **options,
    )
    model = Model()
    trainer = transformers.Trainer(model, options)
    trainer.get_train_dataloader = lambda: trainer.accelerator.prepare(loader())
    if swt.current_run():
        trainer.add_callback(swt.huggingface.SeedwellCallback(trainer))
    trainer.train(resume and f"{resume[0]}/checkpoint-{resume[1]}")
    return of_all_ranks(model.seen)


def with_accelerate(loader, epochs, save=None, resume=None, accumulation=1):
    """It leaves the position to follow(), and neither skips batches nor sets the epoch."""
    accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=accumulation)
    model, batches, step = Model(), accelerator.prepare(loader()), 0
    swt.accelerate.follow(accelerator, batches)
    if resume:
        accelerator.load_state(f"{resume[0]}/{resume[1]}")
        step = resume[1]
        epochs -= step // -(-len(batches) // accumulation)
    for _ in range(epochs):
        for batch in batches:
            with accelerator.accumulate():
                model(**batch)
            step += accelerator.sync_gradients
            if save and accelerator.sync_gradients:
                accelerator.save_state(f"{save}/{step}")
    return of_all_ranks(model.seen)


TRAINERS = with_lightning, with_huggingface, with_accelerate


def shuffled(batch_size, size=10, **options):
    return lambda: DataLoader(Numbered(size), batch_size, shuffle=True, **options)


def sampled(batch_size, size=10, kind=DataLoader, workers=0, **options):
    return lambda: kind(
        Numbered(size),
        batch_sampler=swt.Sampler(size, cursor(), batch_size, drop_last=False, **options),
        num_workers=workers,
    )


# ---- Sampler, with no callback ----


def sampler_resumes_in_trainers():
    expected = whole_batches(10, 4, 3, drop_last=False)
    for train in with_lightning, with_huggingface:
        assert indices(train(sampled(4), 3, train.__name__)) == expected
        for step in 3, 4:
            for loader in sampled(4, workers=step % 2), sampled(4, step=step):
                assert indices(train(loader, 3, resume=(train.__name__, step))) == expected[step:]


def sampler_resumes_in_lightning_from_an_epochs_end():
    expected = whole_batches(10, 4, 3, drop_last=False)
    for kind in DataLoader, StatefulDataLoader:
        loader, folder = sampled(4, kind=kind, workers=1), kind.__name__
        saving, model = lightning.pytorch.callbacks.ModelCheckpoint(folder, "last"), Model()
        model.configure_callbacks = lambda saving=saving: saving
        with_lightning(loader, 1, "unused", model=model)
        assert indices(with_lightning(loader, 3, resume=(folder, "last"))) == expected[3:]


def prepare_does_not_shard_a_sampler_again():
    def epochs(count, accelerator=None, **options):
        sampler = swt.Sampler(23, cursor(), 4, **options)
        loader = DataLoader(range(23), batch_sampler=sampler)
        loader = (accelerator or accelerate.Accelerator(cpu=True)).prepare(loader)
        return of_all_ranks([batch.tolist() for _ in range(count) for batch in loader])

    def configured(**options):
        configuration = accelerate.DataLoaderConfiguration(**options)
        return accelerate.Accelerator(cpu=True, dataloader_config=configuration)

    accelerate.Accelerator(cpu=True)
    expected = whole_batches(23, 4, 3)
    assert epochs(3) == epochs(3, configured(split_batches=True)) == expected
    assert epochs(3, rank=dist.get_rank(), world_size=2) == expected
    assert epochs(3, configured(use_stateful_dataloader=True)) == expected
    assert epochs(2, step=7) == expected[7:]

    *_, last = uneven = whole_batches(23, 4, 1, drop_last=False)
    assert epochs(1, configured(even_batches=False), drop_last=False) == uneven
    assert epochs(1, drop_last=False) == [*uneven[:-1], last + last[:1]]

    dealt = whole_batches(23, 4, 2, drop_last=False)
    dealt = [a + b for a, b in zip(dealt[::2], dealt[1::2], strict=True)]
    found = epochs(2, configured(even_batches=False), rank=0, world_size=1, drop_last=False)
    assert found == dealt

    if dist.get_rank() == 0:
        with pytest.raises(seedwell.UnsupportedError, match="dispatch_batches"):
            epochs(1, configured(dispatch_batches=True))
    dist.barrier()


def a_prepared_loader_saves_what_the_loop_has_received():
    sampler = swt.Sampler(20, cursor(), 4)
    loader = DataLoader(range(20), batch_sampler=sampler, num_workers=1)
    loader, seen = accelerate.Accelerator(cpu=True).prepare(loader), []
    for count in 2, 9, 1, 9:
        for batch in itertools.islice(loader, count):
            seen.append(batch.tolist())
            assert sampler.step == len(seen)
            assert loader.state_dict().items() >= sampler.state_dict().items()
    assert seen == whole_batches(20, 4, 2)


def lightning_does_not_shard_a_sampler_again():
    assert indices(with_lightning(sampled(4), 2)) == whole_batches(10, 4, 2, drop_last=False)


# ---- The callbacks ----


def every_step_can_be_resumed_with_another_accumulation():
    for train, loader in itertools.product(TRAINERS, (shuffled, sampled)):
        folder = train.__name__ + loader.__name__
        with enable():
            whole = train(loader(4), 2, folder)
        assert [len(batch) for batch in whole] == [4, 4, 2] * 2 and not repeats(whole)
        for step in range(1, 6):
            with enable():
                rest = train(loader(2), 2, resume=(folder, step), accumulation=2)
            assert sum(rest, []) == sum(whole[step:], []), (folder, step)


def another_global_batch_is_refused_within_an_epoch():
    for train in TRAINERS:
        with enable():
            train(shuffled(4), 1, train.__name__)
        for loader, words in (shuffled(2), "was 4 and is 2"), (shuffled(4, 11), "was 10 and is 11"):
            with enable(), pytest.raises(seedwell.InvalidError, match=words):
                train(loader, 2, resume=(train.__name__, 1))


def a_second_fit_is_fresh_and_a_rollback_repeats():
    with enable():
        fits = [train(shuffled(4), 2, train.__name__) for train in TRAINERS]
        assert not repeats(sum(fits, []))
        orders = [sum(indices(fit[at : at + 3]), []) for fit in fits for at in (0, 3)]
        assert len(set(map(tuple, orders))) == 6
        assert all(sorted(order) == list(range(10)) for order in orders)
        for train, fit in zip(TRAINERS, fits, strict=True):
            assert train(shuffled(4), 2, resume=(train.__name__, 2)) == fit[2:]


def a_training_after_a_rollback_is_fresh():
    for train in TRAINERS:
        with enable():
            first = train(shuffled(4), 2, train.__name__)
            assert train(shuffled(4), 1, resume=(train.__name__, 1)) == first[1:3]
            assert not repeats(first + train(shuffled(4), 1))


def a_resumed_training_does_not_run_into_a_later_one():
    for train in TRAINERS:
        with enable():
            train(shuffled(4), 1, train.__name__)
            train(shuffled(4), 1)
            with pytest.raises(seedwell.ReuseError, match="step 3 .* another training"):
                train(shuffled(4), 2, resume=(train.__name__, 2))


def an_epoch_that_began_without_the_callback_is_not_resumed_with_it():
    for train in with_lightning, with_huggingface:
        train(shuffled(4), 1, train.__name__)
        with enable(), pytest.raises(seedwell.InvalidError, match="without Seedwell's callback"):
            train(shuffled(4), 2, resume=(train.__name__, 1))
        with enable():
            rest = train(shuffled(4), 2, resume=(train.__name__, 3))
        assert sorted(sum(indices(rest), [])) == list(range(10))


def huggingface_resumes_only_where_the_checkpoint_stood():
    def resume(batch_size, checkpoint, **options):
        with enable():
            return with_huggingface(shuffled(batch_size, 8), 3, resume=checkpoint, **options)

    with enable():
        with_huggingface(shuffled(4, 8), 2, "saved")
    for batch_size, step in (8, 2), (2, 2), (2, 4):
        with pytest.raises(seedwell.InvalidError, match="ignore_data_skip"):
            resume(batch_size, ("saved", step))
    assert len(resume(2, ("saved", 4), ignore_data_skip=True)[0]) == 2

    # Starting a new epoch leaves the Trainer's count of steps out of phase with its epochs.
    resume(4, ("saved", 1), save="shifted", ignore_data_skip=True)
    with pytest.raises(seedwell.InvalidError, match="batch 1 of epoch 0"):
        resume(4, ("shifted", 2))


def a_loader_in_order_stays_in_order():
    for train in TRAINERS:
        with enable():
            seen = train(lambda: DataLoader(Numbered(5), 2, drop_last=True), 2)
        assert indices(seen) == [[0, 1], [2, 3]] * 2 and not repeats(seen)


def samples_without_places_are_reported_and_share_nothing():
    def weighted():
        return DataLoader(Numbered(8), 2, sampler=WeightedRandomSampler(torch.ones(8), 8))

    for train, loader in itertools.product(TRAINERS, (weighted, lambda: DataLoader(Stream(), 4))):
        with enable(), pytest.warns(UserWarning, match="cannot place the training samples"):
            seen = train(loader, 2)
        assert len(seen) >= 4 and not repeats(seen)


def lightning_covers_its_hooks_and_short_epochs():
    class Augmenting(Model):
        def on_train_start(self):
            next(iter(self.trainer.train_dataloader))

        def on_after_batch_transfer(self, batch, _):
            return batch | {"noise": torch.rand(len(batch["index"]), dtype=torch.float64)}

    def fit(**options):
        with enable(), warnings.catch_warnings():
            warnings.filterwarnings("error", "seedwell")
            return with_lightning(
                shuffled(2, 20, num_workers=1),
                3,
                model=Augmenting(),
                limit_train_batches=2,
                reload_dataloaders_every_n_epochs=1,
                **options,
            )

    whole = fit(save="saved")
    assert len({tuple(batch) for batch in indices(whole)}) == 6 and not repeats(whole)
    assert fit(resume=("saved", 2)) == whole[2:]
    assert fit(resume=("saved", 3)) == whole[3:]


def lightning_resumes_the_checkpoints_that_it_writes_when_it_stops():
    for loader in shuffled, sampled:
        with enable():
            whole = with_lightning(loader(4), 3)
        for steps, accumulation in itertools.product((3, 4), (1, 2)):
            folder, model = f"{loader.__name__}{steps}{accumulation}", Model()
            saving = lightning.pytorch.callbacks.ModelCheckpoint(folder, "last")
            model.configure_callbacks = lambda saving=saving: saving
            with enable():
                with_lightning(loader(4), 3, "unused", model=model, max_steps=steps)
            with enable():
                options = {"resume": (folder, "last"), "accumulation": accumulation}
                rest = with_lightning(loader(4 // accumulation), -1, max_steps=9, **options)
            assert sum(rest, []) == sum(whole[steps:], []), folder


def lightning_resumes_a_checkpoint_from_the_end_of_a_validation():
    class Validating(Model):
        def val_dataloader(self):
            return DataLoader(Numbered(2))

        def validation_step(self, batch):
            pass

        def on_validation_end(self):
            self.trainer.save_checkpoint(f"saved/{self.global_step}.ckpt")

    for loader, limit in itertools.product((shuffled, sampled), (-1, 9)):
        options = {"max_steps": limit, "val_check_interval": 1, "num_sanity_val_steps": 0}
        with enable():
            whole = with_lightning(loader(4), 3, model=Validating(), **options)
        for step in 3, 4:
            with enable():
                options["resume"] = "saved", step
                assert with_lightning(loader(4), 3, model=Validating(), **options) == whole[step:]


def lightning_may_start_the_ranks_itself():
    class Saving(Model):
        def on_train_end(self):
            torch.save(self.seen, f"seen{self.global_rank}")

    def fit(ranks, strategy):
        with enable():
            lightning.Trainer(
                accelerator="cpu",
                devices=ranks,
                strategy=strategy,
                max_epochs=2,
                logger=False,
                enable_checkpointing=False,
                callbacks=swt.lightning.SeedwellCallback(),
            ).fit(Saving(), shuffled(4 // ranks)())
        parts = [torch.load(f"seen{rank}") for rank in range(ranks)]
        return [sum(batch, []) for batch in zip(*parts, strict=True)]

    assert fit(2, "ddp_fork") == fit(1, "auto")


def generating_between_steps_shares_nothing_and_moves_no_step():
    class Trainer(transformers.Trainer):
        def prediction_step(self, *args, **kwargs):
            text = writer.generate(
                torch.ones(1, 1, dtype=torch.long), do_sample=True, max_new_tokens=8
            )
            texts.append([tuple(text[0].tolist())])
            return None, None, None

    def fit(evaluating):
        options = transformers.TrainingArguments(
            "unused",
            num_train_epochs=2,
            per_device_train_batch_size=2,
            eval_strategy=evaluating,
            eval_steps=1,
            save_strategy="no",
            use_cpu=True,
            disable_tqdm=True,
        )
        with enable():
            trainer = Trainer(Model(), options, None, Numbered(8), Numbered(4))
            trainer.add_callback(swt.huggingface.SeedwellCallback(trainer))
            trainer.train()
        return trainer.model.seen

    config = transformers.GPT2Config(
        vocab_size=99, n_embd=8, n_layer=1, n_head=1, eos_token_id=None
    )
    torch.manual_seed(0)
    writer, texts = transformers.GPT2LMHeadModel(config).eval(), []
    assert fit("steps") == fit("no")
    assert len(set(sum(of_all_ranks(texts), []))) == 2 * 4


def an_accelerate_loop_may_take_its_batches_before_it_uses_them():
    def train(batches_of, accumulation=3):
        accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=accumulation)
        with enable():
            model, loader = Model(), accelerator.prepare(shuffled(2, 19)())
            swt.accelerate.follow(accelerator, loader)
            for batch in batches_of(loader):
                accelerator.backward(model(**batch)["loss"])
        return of_all_ranks(model.seen)

    def in_threes(loader):
        batches = iter(loader)
        while taken := list(itertools.islice(batches, 3)):
            yield from taken

    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Seedwell")
        whole, firsts = train(iter), train(lambda loader: (next(iter(loader)) for _ in range(3)))
        assert train(in_threes) == whole and firsts[0] == whole[0]
        assert not repeats(whole) and not repeats(firsts)
    for loop in (in_threes, 1), (lambda loader: itertools.islice(loader, 1, None), 3):
        with pytest.warns(UserWarning, match="which batch"):
            assert not repeats(train(*loop))


def a_callback_needs_a_run():
    accelerator = accelerate.Accelerator(cpu=True)
    with pytest.raises(seedwell.ConflictError, match="enable"):
        with_accelerate(shuffled(4), 1)
    with enable(), pytest.raises(seedwell.InvalidError, match="prepare"):
        swt.accelerate.follow(accelerator, shuffled(4)())


globals()[sys.argv[1]]()

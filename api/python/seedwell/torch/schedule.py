"""What the callbacks of all trainers share: the shuffle, and the step and rows of each batch."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from .._native import Draw
from ..errors import ConflictError, InvalidError, ReuseError
from .delivery import Source, is_accelerates, set_batch_sampler
from .run import Run, current_run
from .sampler import GlobalBatches, warn_if_other_cursor
from .shards import place_in


def enabled_run() -> Run:
    run = current_run()
    if run is None:
        raise ConflictError(
            "no run is enabled: call seedwell.torch.enable before the model is built"
        )
    return run


@contextlib.contextmanager
def replaced(holder: object, name: str, method: Callable[..., Any]) -> Iterator[None]:
    """For the moments at which a trainer calls no callback."""
    own = vars(holder).get(name)
    setattr(holder, name, method)
    try:
        yield
    finally:
        setattr(holder, name, own) if own else delattr(holder, name)


class RunOrder(GlobalBatches):
    """Takes the place of a stock sampler. An epoch's order belongs to the step that starts it."""

    def __init__(
        self, run: Run, size: int, batch_size: int, drop_last: bool, shuffle: bool
    ) -> None:
        super().__init__(size, batch_size, drop_last, shuffle)
        self._run, self._has_given_ranks = run, True

    def _order(self, epoch: int) -> Draw:
        return self._run.order(self._place(epoch * len(self))[0])

    def _name(self) -> str:
        return "run"

    def _cursor(self) -> tuple[int, int]:
        return self._run._range[:2]


def _stock_name(sampler: object) -> str:
    """Empty for a user's subclass, which may do anything."""
    kind = type(sampler)
    is_stock = kind.__module__.partition(".")[0] in ("torch", "torchdata", "accelerate")
    return kind.__name__ if is_stock else ""


def _replacement(run: Run, loader: Any, is_divided: bool) -> RunOrder | None:
    """For a loader that visits every sample once, shuffled or in order."""
    batches, rank, world_size, parts = loader.batch_sampler, 0, 1, 1
    if is_accelerates(batches, "BatchSamplerShard"):
        rank, world_size = batches.process_index, batches.num_processes
        parts, batches = 1 if batches.split_batches else world_size, batches.batch_sampler
    if _stock_name(batches) != "BatchSampler":
        return None
    order = batches.sampler
    name = _stock_name(order)
    if name in ("DistributedSampler", "StatefulDistributedSampler") and world_size == 1:
        rank, world_size, parts = order.rank, order.num_replicas, order.num_replicas
        size, shuffle = len(order.dataset), order.shuffle
    elif name in ("RandomSampler", "SeedableRandomSampler", "SequentialSampler") and is_divided:
        size, shuffle = len(order.data_source), name != "SequentialSampler"
        if len(order) != size or getattr(order, "replacement", False):
            return None
    else:
        return None
    sampler = RunOrder(run, size, batches.batch_size * parts, batches.drop_last, shuffle)
    sampler._divide(rank, world_size)
    return sampler


class Schedule:
    """One call of a trainer's training loop. Its steps follow those that the run has had."""

    def __init__(self) -> None:
        self.run = enabled_run()
        self.sampler: GlobalBatches | None = None  # while the samples' places are known
        self._first_step: int | None = None  # of this epoch
        self._next_step = self.run.next_step
        self._epoch = self._batches_done = 0
        self._accumulation = 1
        self._saved: dict[str, Any] | None = None  # from a load until the next batch
        self._has_begun = False
        self._undo = contextlib.ExitStack()

    # ---- The loader ----

    def take_over(self, loader: Any) -> None:
        """Uses the loader's Sampler, or gives it one in place of the stock sampler."""
        is_prepared = is_accelerates(loader, "DataLoaderShard")
        loader = loader.base_dataloader if is_prepared else loader
        self.release()
        self.sampler = None
        if is_accelerates(loader, "DataLoaderDispatcher"):
            self.do_without_places("one rank loads the batches of all")
        elif not hasattr(loader, "_index_sampler"):
            self.do_without_places("the training data is not in one DataLoader")
        elif loader.num_workers and not loader.in_order:
            self.do_without_places("the DataLoader has in_order=False")
        elif (source := Source.of(loader)) is not None:
            if source.dealer is None:
                self._use(source.sampler)
            else:
                self.do_without_places("the Sampler was given world_size=1")
        elif sampler := _replacement(self.run, loader, is_prepared or place_in()[1] == 1):
            self._undo.callback(_restore, loader, dict(vars(loader)))
            set_batch_sampler(loader, sampler)
            _forget_iterator(loader)
            self._use(sampler)
        else:
            self.do_without_places("the DataLoader chooses its samples in a way of its own")

    def _use(self, sampler: GlobalBatches) -> None:
        self.sampler, sampler._awaits_numbering = sampler, True
        self._undo.callback(setattr, sampler, "_awaits_numbering", False)
        self._undo.callback(setattr, sampler, "_numbering", None)

    def do_without_places(self, reason: str) -> None:
        self.release()
        self.sampler = None
        warnings.warn(
            f"Seedwell cannot place the training samples, because {reason}. No rank shares its "
            "numbers, but they depend on the world size, and a resumed run may see other samples.",
            stacklevel=2,
        )

    def release(self) -> None:
        """Leaves the loader as it was found."""
        self._undo.close()

    def finish(self) -> None:
        """After a rollback, what the program does next must not repeat what it did then."""
        self.release()
        if current_run() is self.run:
            self.run.end_step()
            self.run.resume(self.run.next_step)

    # ---- Steps ----

    def begin_epoch(self, batch: int, accumulation: int, earlier_steps: int) -> None:
        """Before the loader is iterated from `batch` on. The trainer's count of `earlier_steps`,
        those before this epoch, matters only if it resumes a checkpoint that lacks our state."""
        self.check_resume(batch, accumulation)
        if self._first_step is None:
            self._first_step = self._next_step + earlier_steps
            self.run.resume(self._first_step + batch // accumulation)
        elif not batch or self._first_step + -(-batch // accumulation) < self._next_step - 1:
            self._first_step = self._next_step
        if self.sampler is not None:
            self.sampler._numbering = self._first_step, accumulation
            self.sampler._awaits_numbering = False
            self._epoch = self.sampler.epoch
        self._batches_done = batch

    def begin_batch(self) -> None:
        assert self._first_step is not None
        step, rows = self._first_step + self._batches_done // self._accumulation, None
        if self.sampler is not None:
            if self._batches_done >= len(self.sampler):
                raise ConflictError(
                    f"the trainer has taken more than the {len(self.sampler)} batches of an epoch, "
                    "so their numbers would repeat"
                )
            step, rows = self.sampler._place(self._batches_done)
        self._claim(step)
        is_rollback = self._saved is not None and step < self.run.next_step
        self.run.step(step, rows, again=is_rollback)
        self._batches_done, self._next_step, self._saved = self._batches_done + 1, step + 1, None

    def _claim(self, step: int) -> None:
        """Steps are consecutive, so a training that runs into another's reaches its first."""
        is_start, self._has_begun = not (self._has_begun or self._saved), True
        may_be_start = self._saved is not None and not self._saved["batches"]
        if is_start:
            self.run._first_steps.add(step)
        elif step >= self._next_step and step in self.run._first_steps and not may_be_start:
            raise ReuseError(
                f"step {step} of the run belongs to another training, whose numbers this one would "
                "repeat: enable a run with its own key for each training"
            )

    # ---- Checkpoints ----

    def _layout(self) -> dict[str, Any] | None:
        """What fixes the samples of each step."""
        if self.sampler is None:
            return None
        return {
            "samples in an epoch": self.sampler.samples_per_epoch,
            "global batch size": self.sampler.batch_size * self._accumulation,
            "shuffle": self.sampler.shuffle,
            "the cursor's checksum": self.sampler._checksum(),
        }

    def state_dict(self) -> dict[str, Any]:
        return self._saved or {
            "first_step": self._first_step,
            "next_step": self._next_step,
            "epoch": self._epoch,
            "batches": self._batches_done,
            "batch_size": None if self.sampler is None else self.sampler.batch_size,
            "layout": self._layout(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._saved = state
        self._first_step, self._next_step = state["first_step"], state["next_step"]
        self.run.resume(self._next_step)

    def converted(self, batches: int) -> int:
        """How many of today's batches hold the samples of so many of the checkpoint's."""
        if self.sampler is None or not self._saved or not self._saved["batch_size"]:
            return batches
        samples: int = batches * self._saved["batch_size"]
        if samples >= self._saved["layout"]["samples in an epoch"]:
            return len(self.sampler)
        return min(samples // self.sampler.batch_size, len(self.sampler))

    def resumed_epoch(self, batch: int) -> int | None:
        """The sampler's epoch, if the trainer is about to resume a checkpoint at that batch."""
        if not self._saved or not self._saved["layout"]:
            return None
        return int(self._saved["epoch"] + (batch == 0 and self._saved["batches"] > 0))

    def require_own_order(self, batch: int) -> None:
        """For a trainer whose checkpoints lack our state only if the callback was missing."""
        is_reshuffled = isinstance(self.sampler, RunOrder) and self.sampler.shuffle
        if is_reshuffled and self._first_step is None and 0 < batch < len(self.sampler or ()):
            raise InvalidError(
                "the checkpoint was written without Seedwell's callback, within an epoch of "
                "another order, so samples would be skipped or repeated: resume from an epoch's end"
            )

    def check_resume(self, batch: int, accumulation: int) -> None:
        """A trainer finds its place in an epoch by counting steps, whatever their size."""
        self._accumulation = accumulation
        now, then = self._layout(), self._saved and self._saved["layout"]
        if not (now and then and self._saved):
            return
        was_within = (
            0 < self._saved["batches"] * self._saved["batch_size"] < then["samples in an epoch"]
        )
        changes = [
            f"{name} was {then[name]} and is {now[name]}" for name in now if now[name] != then[name]
        ]
        if changes and (was_within or 0 < batch < len(self.sampler or ())):
            raise InvalidError(
                f"resuming within an epoch would skip or repeat samples: {'; '.join(changes)}. "
                "Keep the key, the ledger and batch size per device x ranks x accumulation as they "
                "were, or resume from the end of an epoch"
            )
        warn_if_other_cursor(then["the cursor's checksum"], now["the cursor's checksum"])


def _forget_iterator(loader: Any) -> None:
    """Persistent workers and StatefulDataLoader keep one, which reads the sampler that it knew."""
    vars(loader).update(_iterator=None, _initial_iter_for_state_dict=False)


def _restore(loader: Any, attributes: dict[str, Any]) -> None:
    vars(loader).clear()
    vars(loader).update(attributes)
    _forget_iterator(loader)

"""Names the steps of a training loop that uses accelerate. Importing this module imports that."""

import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch.utils.data
from accelerate import data_loader

from ..errors import InvalidError
from .delivery import Source, without_skipping
from .run import current_run
from .schedule import RunOrder, Schedule

_loops: list["_Loop"] = []


def take_over(schedule: Schedule, accelerator: Any, loader: Any) -> None:
    parallelism = accelerator.parallelism_config
    if parallelism is not None and (parallelism.cp_enabled or parallelism.sp_enabled):
        schedule.do_without_places("several ranks hold parts of one sequence")
    else:
        schedule.take_over(loader)


def _origin(loader: Any) -> object:
    """What a loader shares with the copies that skip_first_batches makes of it."""
    if isinstance(loader.dataset, torch.utils.data.IterableDataset):
        return loader.dataset
    batches = loader.sampler if loader.batch_sampler is None else loader.batch_sampler
    return without_skipping(batches)[0]


class _Turns:
    """Follows which batch the loop is working on. That is the latest, unless the loop has taken a
    whole step's batches first, as it must to count their tokens. Then each backward pass ends one.
    """

    def __init__(self, schedule: Schedule, accelerator: Any) -> None:
        self._schedule, self._accelerator = schedule, accelerator
        self.begin_pass()
        stock_backward = accelerator.backward

        @functools.wraps(stock_backward)
        def backward(*args: Any, **kwargs: Any) -> None:
            stock_backward(*args, **kwargs)
            if current_run() is schedule.run:
                self._count_backward()

        accelerator.backward = backward

    def begin_pass(self) -> None:
        self._is_named = self._was_queued = self._follows_unused = False
        self._queued = self._backwards = self._accumulations = 0

    def _is_unused(self) -> bool:
        is_untouched = not self._backwards and self._accumulations == self._accelerator.step
        return self._is_named and is_untouched

    def _name(self, was_queued: bool) -> None:
        self._follows_unused = self._is_unused()
        self._schedule.begin_batch()
        self._is_named, self._was_queued = True, was_queued
        self._backwards, self._accumulations = 0, self._accelerator.step

    def receive(self) -> None:
        received = self._schedule._batches_done + self._queued
        if self._is_unused() and received % self._accelerator.gradient_accumulation_steps:
            self._queued += 1
            return
        if self._is_unused() and self._was_queued:
            _warn_of_mismatch()
        for _ in range(self._queued + 1):
            self._name(False)
        self._queued = 0

    def _count_backward(self) -> None:
        self._backwards += 1
        if self._queued:
            self._queued -= 1
            self._name(True)
        elif self._follows_unused and self._backwards == 2:
            _warn_of_mismatch()

    def leave(self) -> None:
        """The step stays open for a batch whose passes are still to come."""
        if current_run() is self._schedule.run and not self._is_unused():
            self._schedule.run.end_step()


def _warn_of_mismatch() -> None:
    warnings.warn(
        "Seedwell cannot tell which batch each pass holds, because the loop skips batches within a "
        "step or takes more at once than gradient_accumulation_steps. No rank shares its numbers, "
        "but they depend on the world size.",
        stacklevel=2,
    )


class _Loop:
    def __init__(self, accelerator: Any, train: Any, evaluation: tuple[Any, ...]) -> None:
        self.schedule, self._accelerator = Schedule(), accelerator
        take_over(self.schedule, accelerator, train)
        self._turns = _Turns(self.schedule, accelerator)
        self.train, self.evaluation = _origin(train), [_origin(loader) for loader in evaluation]

    def state_dict(self) -> dict[str, Any]:
        return self.schedule.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.schedule.load_state_dict(state)
        sampler, batch = self.schedule.sampler, self.schedule.converted(state["batches"])
        if sampler is not None:
            sampler.step = state["epoch"] * len(sampler) + batch

    def _begin_pass(self, loader: Any) -> None:
        sampler, accumulation = self.schedule.sampler, self._accelerator.gradient_accumulation_steps
        if sampler is None:
            skipped = without_skipping(loader.batch_sampler)[1] + loader.skip_batches
            self.schedule.begin_epoch(skipped, accumulation, 0)
            return
        length = len(sampler)
        if isinstance(sampler, RunOrder) and not sampler._is_resuming:
            sampler._reach(sampler.step + -sampler.step % length)  # as a stock loader starts afresh
        source = Source.of(loader.base_dataloader)
        assert source is not None
        batch = length - len(source.next_pass())
        self.schedule.begin_epoch(batch, accumulation, sampler.epoch * -(-length // accumulation))
        # load_state restores this count only on the ranks that there were, and in their batches.
        if batch and self._accelerator.gradient_state.sync_with_dataloader:
            self._accelerator.step = batch % length

    def steps(self, loader: Any, batches: Iterator[Any]) -> Iterator[Any]:
        self._begin_pass(loader)
        self._turns.begin_pass()
        for batch in batches:
            self._turns.receive()
            try:
                yield batch
            finally:
                self._turns.leave()

    def evaluations(self, batches: Iterator[Any]) -> Iterator[Any]:
        for batch in batches:
            with self.schedule.run.evaluation():
                yield batch


def follow(accelerator: Any, train_loader: Any, *evaluation_loaders: Any) -> None:
    """Shuffles from the enabled run, and tells it the step and the samples of each training batch.

    Call it with the loaders that `accelerator.prepare` gave, before `accelerator.load_state`. The
    position is then part of the accelerator's state. In a loop over one of `evaluation_loaders`,
    each rank has numbers of its own.
    """
    for loader in train_loader, *evaluation_loaders:
        if not issubclass(type(loader), data_loader.DataLoaderAdapter):
            raise InvalidError("follow() takes the loaders that accelerator.prepare has returned")
    _loops[:] = [loop for loop in _loops if loop.schedule.run is current_run()]
    if any(loop.train is _origin(train_loader) for loop in _loops):
        raise InvalidError("follow() has been called for this loader already")
    _loops.append(_Loop(accelerator, train_loader, evaluation_loaders))
    accelerator.register_for_checkpointing(_loops[-1])


def _following(iterate: Callable[[Any], Iterator[Any]]) -> Callable[[Any], Iterator[Any]]:
    def __iter__(loader: Any) -> Iterator[Any]:
        for loop in _loops:
            if loop.schedule.run is not current_run():
                continue
            if _origin(loader) is loop.train:
                return loop.steps(loader, iterate(loader))
            if any(_origin(loader) is origin for origin in loop.evaluation):
                return loop.evaluations(iterate(loader))
        return iterate(loader)

    return __iter__


# On the classes, because skip_first_batches builds a new loader.
for _kind in data_loader.DataLoaderShard, data_loader.DataLoaderDispatcher:
    _kind.__iter__ = _following(_kind.__iter__)

"""The callback for Lightning's Trainer. Importing this module imports Lightning."""

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

import lightning.pytorch

from .sampler import GlobalBatches
from .schedule import Schedule, enabled_run, replaced


class SeedwellCallback(lightning.pytorch.Callback):
    """Shuffles from the enabled run, and tells it the step and the samples of each batch."""

    def __init__(self) -> None:
        self._schedule: Schedule | None = None
        self._hooks, self._evaluation = contextlib.ExitStack(), contextlib.ExitStack()
        self._epoch: int | None = None  # the one that began last, by Lightning's count
        self._epoch_shift: int | None = None  # from that count to the sampler's, after a resume
        self._epoch_of_loader: int | None = None
        self._is_in_batch = False

    @property
    def _fit(self) -> Schedule:
        assert self._schedule is not None
        return self._schedule

    # ---- Setting up ----

    def setup(self, trainer: Any, pl_module: Any, stage: str) -> None:
        """Three moments have no callback: a loader is made, an epoch's first batch is fetched, and
        a batch is handed to the hooks that may augment it on its way to the device."""
        enabled_run()
        if stage != "fit":
            return
        self._schedule = Schedule()
        self._epoch = self._epoch_shift = self._epoch_of_loader = None
        self._hooks.callback(self._fit.finish)
        strategy, loop, precision = (
            trainer.strategy,
            trainer.fit_loop.epoch_loop,
            trainer.precision_plugin,
        )
        process, start, convert = (
            strategy.process_dataloader,
            loop.on_run_start,
            precision.convert_input,
        )

        def process_dataloader(loader: Any) -> Any:
            if trainer.training:
                self._take_over(trainer, loader)
            return process(loader)

        def on_run_start(fetcher: Any) -> None:
            self._begin_epoch(trainer, fetcher, start)

        def convert_input(batch: Any) -> Any:
            if trainer.training:
                self._begin_batch()
            return convert(batch)

        for holder, method in (
            (strategy, process_dataloader),
            (loop, on_run_start),
            (precision, convert_input),
        ):
            self._hooks.enter_context(replaced(holder, method.__name__, method))

    def _take_over(self, trainer: Any, loader: Any) -> None:
        if (
            "dataloader_iter"
            in inspect.signature(trainer.lightning_module.training_step).parameters
        ):
            self._fit.do_without_places("training_step fetches its own batches")
        elif self._epoch_of_loader == trainer.current_epoch:
            self._fit.do_without_places("the training data is not in one DataLoader")
        else:
            self._fit.take_over(loader)
        self._epoch_of_loader = trainer.current_epoch

    def teardown(self, trainer: Any, pl_module: Any, stage: str) -> None:
        self._evaluation.close()
        self._end_batch()
        self._hooks.close()

    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self.teardown(trainer, pl_module, "")

    # ---- Checkpoints ----

    def state_dict(self) -> dict[str, Any]:
        if self._schedule is None:
            return {}
        return self._schedule.state_dict() | {"trainer_epoch": self._epoch}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self._schedule is not None:
            self._schedule.load_state_dict(state_dict)
            self._epoch = state_dict["trainer_epoch"]

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        """Lightning counts an epoch in batches, whose size changes with the accumulation."""
        counts = trainer.fit_loop.epoch_loop.batch_progress.current
        change = self._fit.converted(counts.ready) - counts.ready
        for name in "ready", "started", "processed", "completed":
            setattr(counts, name, max(getattr(counts, name) + change, 0))

    # ---- Training ----

    def _begin_epoch(self, trainer: Any, fetcher: Any, start: Callable[[Any], None]) -> None:
        schedule, accumulation = self._fit, trainer.accumulate_grad_batches
        progress = trainer.fit_loop.epoch_loop.batch_progress
        epoch = trainer.fit_loop.epoch_progress.current.processed
        # A run that has max_steps resumes with the counts of its last epoch, even if that was
        # complete, and Lightning would train it for one batch more.
        is_complete = progress.current.ready >= trainer.num_training_batches
        if is_complete and self._epoch is not None and epoch > self._epoch:
            progress.reset_on_run()
            is_complete = False
        self._epoch, batch = epoch, progress.current.ready
        is_new_loader = schedule.sampler is not None and schedule.sampler._awaits_numbering
        if schedule.sampler is not None and not is_complete:
            batch = self._move(schedule.sampler, epoch, batch)
        earlier_steps = max(trainer.global_step - batch // accumulation, 0)
        schedule.require_own_order(batch)
        schedule.begin_epoch(batch, accumulation, earlier_steps)
        if is_new_loader:  # its workers have read ahead, with no places for their samples
            iter(fetcher)
        start(fetcher)
        fetcher.done |= is_complete

    def _move(self, sampler: GlobalBatches, epoch: int, batch: int) -> int:
        """Also undoes the move of a hook that took a batch to look at. Gives the batch reached."""
        resumed_epoch = self._fit.resumed_epoch(batch)
        if resumed_epoch is not None:
            # Lightning counts an epoch that max_steps has interrupted twice.
            self._epoch_shift = resumed_epoch - epoch
        if self._epoch_shift is not None or batch:
            sampler.step = (epoch + (self._epoch_shift or 0)) * len(sampler) + batch
        else:
            sampler.set_epoch(epoch)
        return sampler.step % len(sampler)

    def _begin_batch(self) -> None:
        if not self._is_in_batch:
            self._fit.begin_batch()
            self._is_in_batch = True

    def _end_batch(self) -> None:
        if self._is_in_batch:
            self._is_in_batch = False
            self._fit.run.end_step()

    def on_train_batch_start(self, *_: Any) -> None:
        self._begin_batch()

    def on_train_batch_end(self, *_: Any) -> None:
        self._end_batch()

    def on_train_epoch_end(self, *_: Any) -> None:
        self._end_batch()

    # ---- Evaluation ----

    def on_validation_start(self, *_: Any) -> None:
        self._evaluation.enter_context(enabled_run().evaluation())

    def on_validation_end(self, *_: Any) -> None:
        self._evaluation.close()

    on_test_start = on_predict_start = on_validation_start
    on_test_end = on_predict_end = on_validation_end

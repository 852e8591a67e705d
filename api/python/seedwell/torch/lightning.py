"""The callback for Lightning's Trainer. Importing this module imports Lightning."""

import contextlib
import inspect
from typing import Any

import lightning.pytorch

from .schedule import Schedule, enabled_run, replaced


class SeedwellCallback(lightning.pytorch.Callback):
    """Shuffles from the enabled run, and tells it the step and the samples of each batch."""

    def __init__(self) -> None:
        self._schedule: Schedule | None = None
        self._hooks, self._evaluation = contextlib.ExitStack(), contextlib.ExitStack()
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
        self._schedule, self._epoch_of_loader = Schedule(), None
        self._hooks.callback(self._fit.release)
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
            self._begin_epoch(trainer, fetcher)
            start(fetcher)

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
        return {} if self._schedule is None else self._schedule.state_dict()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if self._schedule is not None:
            self._schedule.load_state_dict(state_dict)

    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        """Lightning counts an epoch in batches, whose size changes with the accumulation."""
        counts = trainer.fit_loop.epoch_loop.batch_progress.current
        change = self._fit.converted(counts.ready) - counts.ready
        for name in "ready", "started", "processed", "completed":
            setattr(counts, name, max(getattr(counts, name) + change, 0))

    # ---- Training ----

    def _begin_epoch(self, trainer: Any, fetcher: Any) -> None:
        schedule, accumulation = self._fit, trainer.accumulate_grad_batches
        batch, sampler = trainer.fit_loop.epoch_loop.batch_progress.current.ready, schedule.sampler
        is_new_loader = sampler is not None and sampler._awaits_numbering
        if sampler is not None and batch < len(sampler):
            if batch:
                schedule.seek(batch)
            else:  # once more, since a hook may have taken a batch to look at
                sampler.set_epoch(trainer.fit_loop.epoch_progress.current.processed)
            batch = sampler.step % len(sampler)
        schedule.begin_epoch(
            batch, accumulation, max(trainer.global_step - batch // accumulation, 0)
        )
        if is_new_loader:  # its workers have read ahead, with no places for their samples
            iter(fetcher)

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

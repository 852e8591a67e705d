"""The callback for Hugging Face's Trainer. Importing this module imports transformers."""

import contextlib
import functools
from typing import Any

import transformers

from ..errors import InvalidError, UnsupportedError
from .accelerate import take_over
from .schedule import Schedule, enabled_run

_STATE_KEY = "seedwell"


def _length(loader: Any) -> int | None:
    return len(loader) if transformers.trainer_utils.has_length(loader) else None


class SeedwellCallback(transformers.TrainerCallback):
    """Shuffles from the enabled run, and tells it the step and the samples of each batch.

    `trainer.add_callback(SeedwellCallback(trainer))`. It needs the trainer because no event marks
    a failure, or the start of an evaluation, in which each rank must have numbers of its own.
    """

    def __init__(self, trainer: transformers.Trainer) -> None:
        self._trainer = trainer
        self._schedule: Schedule
        self._start = 0, 0  # the next epoch's first batch, and the steps before that epoch
        self._training = contextlib.ExitStack()
        stock_train, evaluation_loop = trainer.train, trainer.evaluation_loop

        @functools.wraps(stock_train)
        def train(*args: Any, **kwargs: Any) -> Any:
            with self._training:
                return stock_train(*args, **kwargs)

        def evaluate(*args: Any, **kwargs: Any) -> Any:
            with enabled_run().evaluation():
                return evaluation_loop(*args, **kwargs)

        trainer.train, trainer.evaluation_loop = train, evaluate

    def on_train_begin(
        self, args: Any, state: Any, control: Any, train_dataloader: Any = None, **_: Any
    ) -> None:
        self._schedule, length = Schedule(), _length(train_dataloader)
        self._training.callback(self._schedule.finish)
        take_over(self._schedule, self._trainer.accelerator, train_dataloader)
        if _length(train_dataloader) != length:
            raise UnsupportedError(
                f"the Trainer has counted on {length} batches an epoch, and equal shares for the "
                f"ranks make {len(train_dataloader)}: leave even_batches on"
            )
        if _STATE_KEY in state.stateful_callbacks:
            self._schedule.load_state_dict(state.stateful_callbacks[_STATE_KEY])
        accumulation = args.gradient_accumulation_steps
        steps = -(-length // accumulation) if length else state.max_steps
        epochs, done = divmod(state.global_step, steps)
        done = 0 if args.ignore_data_skip else done
        self._start = done * accumulation, state.global_step - done
        self._schedule.require_own_order(done * accumulation)
        if _STATE_KEY in state.stateful_callbacks and not args.ignore_data_skip:
            self._check_position(state, epochs, done * accumulation, accumulation)

    def _check_position(self, state: Any, epochs: int, batch: int, accumulation: int) -> None:
        """The Trainer finds its place by dividing its steps by those of an epoch as it is now."""
        schedule, saved = self._schedule, state.stateful_callbacks[_STATE_KEY]
        if schedule.sampler is None or not saved["layout"]:
            return
        schedule.check_resume(0, accumulation)
        reached = int(state.epoch), schedule.converted(saved["batches"]) % len(schedule.sampler)
        if reached != (epochs, batch):
            raise InvalidError(
                f"the checkpoint is at batch {reached[1]} of epoch {reached[0]}, but the Trainer "
                f"would go on from batch {batch} of epoch {epochs}, and skip or repeat samples. "
                "Keep the data and batch size per device x ranks x accumulation as they were, or "
                "set ignore_data_skip=True to start a new epoch"
            )

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        (batch, earlier_steps), self._start = self._start, (0, 0)
        self._schedule.begin_epoch(batch, args.gradient_accumulation_steps, earlier_steps)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._schedule.begin_batch()

    def on_substep_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._schedule.begin_batch()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._schedule.run.end_step()
        state.stateful_callbacks[_STATE_KEY] = self._schedule.state_dict()

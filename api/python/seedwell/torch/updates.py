"""At an optimizer's step, finds the mistakes in a training loop that make it repeat numbers."""

import warnings
import weakref
from typing import Any

import torch

from ..errors import ReuseError
from ..notices import ReuseWarning
from .agreement import Agreement
from .positions import CAUGHT_UP_LATE, NOT_RESUMED, describe, ranks


def _has_trained(optimizer: Any) -> bool:
    return any(
        state.get("step", 0) > 0 or state.get("momentum_buffer") is not None
        for state in optimizer.state.values()
        if isinstance(state, dict)
    )


def _changes_no_weight(optimizer: Any) -> bool:
    """torch.distributed.checkpoint takes such a step, to make a state that it can load into."""
    return all(group.get("lr") == 0 for group in optimizer.param_groups)


def _is_training_on(optimizer: Any) -> bool:
    return _has_trained(optimizer) and not _changes_no_weight(optimizer)


class UpdateCheck:
    """The hook that all optimizers call before a step."""

    def __init__(self, agreement: Agreement) -> None:
        self._agreement = agreement
        self._namings, self._named = 0, (0, range(0))
        self._counts_steps = False
        self._namings_at_update: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()

    def note_naming(self, step: int, rows: range) -> None:
        self._namings, self._named = self._namings + 1, (step, rows)
        self._counts_steps = True

    def note_resume(self) -> None:
        self._counts_steps = True

    def __call__(self, optimizer: Any, *_: object) -> None:
        if torch.compiler.is_compiling():
            return
        ranks.update()
        position = describe()
        is_named = position.is_in_step or self._namings_at_update.get(optimizer, 0) != self._namings
        if is_named:
            self._agreement.check_rows(*self._named)
        elif ranks.world_size > 1 and not _changes_no_weight(optimizer):
            raise ReuseError(
                "outside a step all ranks draw alike, so their samples would share numbers: call "
                "run.step(n) before each forward pass"
            )
        elif position.next_step and not self._counts_steps and _is_training_on(optimizer):
            raise ReuseError(
                "the checkpoint is of a run that named its steps, and this one names none, so it "
                "may skip or repeat samples: add the trainer's callback, or call run.step(n)"
            )
        is_first = optimizer not in self._namings_at_update
        self._namings_at_update[optimizer] = self._namings
        is_at_start = position.resumption == NOT_RESUMED and position.next_step <= 1
        is_late = position.resumption == CAUGHT_UP_LATE and position.next_step == 0
        if is_first and (is_at_start or is_late) and _has_trained(optimizer):
            warnings.warn(
                "seedwell: the optimizer has trained before, but batches have drawn the numbers of "
                "the run's start. Under the same key those repeat: add the trainer's callback, or "
                "call run.resume(step) before the loader and count the steps on from there",
                ReuseWarning,
                stacklevel=3,
            )

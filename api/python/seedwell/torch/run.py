"""enable(): every draw from PyTorch's default generators comes from one cursor."""

import contextlib
import mmap
import operator
import os
import warnings
from collections.abc import Iterator
from typing import NoReturn

import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook

from .. import _native
from ..cursor import Cursor
from ..errors import ConflictError, InvalidError, ReuseError
from ..notices import ReuseWarning
from . import attention, checkpointing, coverage, leaves, loading, masks, positions, watching
from .agreement import Agreement
from .patches import Patches
from .positions import Area, ranks
from .updates import UpdateCheck

_NO_NUMBERS = (0, 0, 0, 0, 1)  # an area without draws

_current: "Run | None" = None
_patches: Patches | None = None  # those of the run, or of a worker that was not forked
_child_area: Area = _NO_NUMBERS


def current_run() -> "Run | None":
    """The run that is enabled, if any."""
    return _current


def is_taken_over() -> bool:
    """Whether the default generators are ours, as they also are in a run's spawned workers."""
    return _patches is not None


def enable(cursor: Cursor, *, strict: bool = False) -> "Run":
    """Takes over PyTorch's default generators, on the CPU and on CUDA, until run.disable().

    Every rank passes the same cursor. With `strict`, attention with dropout takes the math backend,
    and any other draw that PyTorch would make itself raises UnsupportedError.
    """
    return Run(cursor, strict)


def _take_over(strict: bool) -> Patches:
    global _patches
    positions.find_generator_memory()
    watching.pause()
    patches = Patches()
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(watching.resume)
        on_failure.callback(patches.close)
        positions.install(patches)
        coverage.install(patches, strict)
        leaves.install(patches)
        masks.install(patches)
        attention.install(patches)
        checkpointing.install(patches)
        loading.install(patches)
        on_failure.pop_all()
    _patches = patches
    return patches


def take_over_worker(area: Area | None, strict: bool) -> None:
    """In a loader's worker that was not forked. Between its batches it draws from `area`."""
    if _patches is None:
        _take_over(strict)
    elif area is None:
        return
    _native.steps_fork_into(area or _NO_NUMBERS)


def _reserve_for_child() -> None:
    global _child_area
    _child_area = _NO_NUMBERS
    if _patches is not None:
        ranks.update()
        _child_area = _native.steps_reserve(True)
    if _current is not None:
        _current._launches.steps_done()


def _enter_child() -> None:
    if _patches is not None:
        _native.steps_fork_into(_child_area)


def _leave_fork(samples: range | None) -> None:
    if samples is None or torch.utils.data.get_worker_info():
        raise ReuseError(
            "this process was forked from the run's, so its steps would repeat those of the "
            "others: call init_process_group first, or name its samples"
        )
    _native.steps_fork_into(None)


os.register_at_fork(before=_reserve_for_child, after_in_child=_enter_child)


class _Launches:
    """How far the ranks came that were forked from this process, as a notebook's are."""

    def __init__(self) -> None:
        self._shared = memoryview(mmap.mmap(-1, 8)).cast("Q")
        self._done = 0

    def note(self, step: int) -> None:
        if ranks.has_group:
            self._shared[0] = max(self._shared[0], step + 1)

    def steps_done(self) -> int:
        """A rank keeps the count that it was forked with, since the others may be ahead of it."""
        if not ranks.has_group:
            self._done = self._shared[0]
        return self._done


class _CursorOfRun(Cursor):
    """What a cursor becomes in enable(). Being addressed, it already refuses every other use."""

    __slots__ = ()

    def at(self, *args: object, **kwargs: object) -> NoReturn:
        raise ReuseError(
            "the run has taken all of this cursor, so at() would repeat its numbers: split the "
            "cursor with children(), and give enable one of them"
        )


class _Step:
    """What Run.step returns. As a context manager it ends the step."""

    def __init__(self, run: "Run") -> None:
        self._run = run

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._run.end_step()


class Run:
    """What enable() returns. As a context manager it is disabled at the end of the block."""

    def __init__(self, cursor: Cursor, strict: bool) -> None:
        global _current
        from . import compiling

        if not isinstance(cursor, Cursor):
            raise TypeError(f"enable takes a Cursor, not {type(cursor).__name__}")
        if _patches is not None:
            raise ConflictError("a run is enabled already: disable it first")
        self.strict, self._launches = strict, _Launches()
        self._steps_named = 0  # which a rollback does not lower
        self._first_steps: set[int] = set()  # of each call of a trainer's loop
        self._patches, _current = _take_over(strict), self
        self._uncovered = coverage.counts
        try:
            _native.steps_enable(cursor._for_only("run"))
            cursor.__class__, self._cursor = _CursorOfRun, cursor
            self._range = positions.describe().range
            ranks.update()
            compiling.install(self._patches)
            agreement = Agreement(*self._range[:2])
            self._updates = UpdateCheck(agreement)
            if torch.distributed.is_available():
                from . import parallel

                parallel.install(self._patches)
                agreement.install(self._patches)
            self._patches.enter_context(register_optimizer_step_pre_hook(self._updates))
            watching.report_earlier_draws()
        except BaseException:
            self.disable()
            raise

    def disable(self) -> None:
        """Gives the draws back to PyTorch."""
        global _current, _patches
        if _current is self:
            _current = _patches = None
            self._patches.close()
            _native.steps_disable()
            watching.resume()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.disable()

    def _position(self) -> positions.Position:
        if _current is not self:
            raise ConflictError("this run has been disabled")
        ranks.update()
        return positions.describe()

    def step(self, step: int, samples: range | None = None, *, again: bool = False) -> _Step:
        """Names the step that the next forward pass belongs to, and the rows of the step's global
        batch that it holds along axis 0. Without `samples`, the rank has numbers of its own.

        The step lasts until the next one, end_step() or the end of a `with` block. An earlier step
        raises ReuseError, unless `again` says that its numbers are meant to repeat.
        """
        if samples is not None and not (isinstance(samples, range) and samples.step == 1):
            raise InvalidError(f"samples must be a range of consecutive rows, not {samples!r}")
        has_early_areas = self._position().has_early_areas
        if _native.steps_is_in_area():
            _leave_fork(samples)
        rows = samples or range(0)
        _native.steps_begin(step, rows.start, len(rows), again)
        self._updates.note_naming(operator.index(step), rows)
        self._launches.note(operator.index(step))
        self._steps_named = max(self._steps_named, operator.index(step) + 1)
        if has_early_areas and operator.index(step) > 1:
            warnings.warn(
                f"seedwell: the first step is {step}, but the batches that were loaded before it "
                "got the numbers of the run's first batches: call run.resume(step) sooner",
                ReuseWarning,
                stacklevel=2,
            )
        return _Step(self)

    def end_step(self) -> None:
        """From here to the next step, ranks draw alike."""
        self._position()
        _native.steps_end()

    def resume(self, step: int) -> None:
        """Says that an earlier process finished the steps below `step`. Call it once the model is
        built, so that no draw before the next step repeats one of the set-up's."""
        self._position()
        _native.steps_resume(step)
        self._updates.note_resume()

    @contextlib.contextmanager
    def evaluation(self) -> Iterator[None]:
        """In the block each rank has numbers of its own, and no step's calls are counted."""
        before = self._position().is_evaluating
        _native.steps_evaluate(True)
        try:
            yield
        finally:
            if _current is self:
                _native.steps_evaluate(before)

    def order(self, step: int) -> _native.Draw:
        """A draw that nothing else uses, the same on every rank and after a resume, with which to
        shuffle the epoch that begins at that step."""
        self._position()
        return _native.steps_order(self._range, step)

    @property
    def next_step(self) -> int:
        """The first step that has not been named, here or by the ranks of an earlier fork."""
        return max(self._position().next_step, self._steps_named, self._launches.steps_done())

    @property
    def steps(self) -> int:
        """How many steps the cursor has room for."""
        return self._position().steps

    @property
    def uncovered(self) -> dict[str, int]:
        """How many draws of each kind PyTorch has made itself in this process."""
        return dict(self._uncovered)

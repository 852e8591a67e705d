"""Observers: callbacks at the start and end of kernels, instructions, steps and grants."""

from __future__ import annotations

import atexit
import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from . import _native
from ._paths import Path
from .errors import InvalidError

_SCOPE_NAMES = {number: name for name, number in _native.SCOPES.items()}


class Call(NamedTuple):
    params: dict[str, float]  # those that are numbers
    shape: tuple[int, ...]
    dtype: str
    device: str
    stream: int
    layout: str
    shard: tuple[tuple[int, ...], tuple[int, ...]] | None


class Event(NamedTuple):
    """Fields that do not apply to the scope are zero or None. Arrays are copies."""

    scope: str
    name: str  # of the op, the statement or the generator
    file: str | None  # with `line`: the caller's, or the program's
    line: int
    seed: int  # with `offset`: a draw's, or a grant's at its end
    offset: int
    increment: int
    step: int
    instruction: int
    thread_id: int
    failure: str | None  # at the end: the status, if the work failed
    call: Call | None
    inputs: tuple[NDArray[Any] | None, ...]  # at the start, if asked for; None for one on CUDA
    output: NDArray[Any] | None  # at the end, likewise


def _event_of(fields: tuple[Any, ...]) -> Event:
    event = Event(*fields)
    return event._replace(scope=_SCOPE_NAMES[fields[0]], call=event.call and Call(*event.call))


class Observer:
    """Calls `start(event)` and then `end(event, what start returned)`, until it is closed.

    It sees each event of `scopes` ("kernel", "instruction", "step", "grant") with `probability`,
    on the thread that does the work. An observer changes no result: a callback's first exception is
    kept for check() and close() to raise.
    """

    def __init__(
        self,
        start: Callable[[Event], Any] | None = None,
        end: Callable[[Event, Any], object] | None = None,
        *,
        scopes: str | Iterable[str] = tuple(_native.SCOPES),
        probability: float = 1,
        inputs: bool = False,
        output: bool = False,
        this_thread_only: bool = False,
    ) -> None:
        names = {scopes} if isinstance(scopes, str) else set(scopes)
        if not names or names - _native.SCOPES.keys():
            raise InvalidError(f"the scopes are {', '.join(_native.SCOPES)}, not {scopes!r}")
        self._start, self._end = start, end
        self._failure: Exception | None = None
        mask = sum(_native.SCOPES[name] for name in names)
        self._handle = _native.observer_add(
            self._report, mask, probability, inputs, output, this_thread_only
        )
        # No thread of the library may call into an interpreter that is shutting down.
        atexit.register(self.close)

    def _report(self, is_end: bool, context: Any, fields: tuple[Any, ...]) -> Any:
        try:
            if is_end:
                return self._end and self._end(_event_of(fields), context)
            return self._start and self._start(_event_of(fields))
        except Exception as failure:
            self._failure = self._failure or failure

    def enable(self, enabled: bool = True) -> None:
        _native.observer_enable(self._handle, enabled)

    def check(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure

    def close(self) -> None:
        atexit.unregister(self.close)
        _native.observer_remove(self._handle)
        self.check()

    def __enter__(self) -> Observer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextlib.contextmanager
def trace(path: Path, probability: float = 1) -> Iterator[None]:
    """Writes the block's events, of every thread, as a Chrome trace that Perfetto opens."""
    handle = _native.trace_open(os.fsencode(path), probability)
    try:
        yield
    finally:
        _native.trace_close(handle)

"""Programs: lists of random and tensor ops, compiled once and run on any source."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, Literal

from . import _native
from ._native import Draw, Source
from ._paths import Path, encode_optional
from .errors import InvalidError
from .generator import Engine

Executor = Literal["graph", "interpreter"]


class Program:
    """A compiled .swl text. `inputs` lends contiguous arrays, which may change between runs.

    Files that the text names are looked for in `folder`; without one, it may read none.
    """

    steps: int
    increment: int
    """The offsets that a run takes."""
    engine_draws: int
    """An engine grant that is ample for its paddle-cpu draws."""
    outputs: dict[str, tuple[tuple[int, ...], str]]
    """The shape and dtype of each, for one step."""

    def __init__(
        self,
        text: str,
        inputs: Mapping[str, Any] | None = None,
        *,
        name: str = "<program>",
        folder: Path | None = None,
    ) -> None:
        self._compile(name, text, folder, inputs)

    @classmethod
    def load(cls, path: Path, inputs: Mapping[str, Any] | None = None) -> Program:
        program = cls.__new__(cls)
        program._compile(path, None, None, inputs)
        return program

    def _compile(
        self, name: Path, text: str | None, folder: Path | None, inputs: Mapping[str, Any] | None
    ) -> None:
        self._inputs = dict(inputs or {})
        self._kept: list[object] = []
        self._handle = _native.program_new(
            os.fsencode(name), text, encode_optional(folder), self._inputs, self._kept
        )
        self._places = {name: _native.array_settle(array) for name, array in self._inputs.items()}
        described = _native.program_describe(self._handle)
        self.steps, self.increment, self.engine_draws, self.outputs = described

    def run(
        self,
        source: Source | None = None,
        *,
        engine: Engine | None = None,
        out: Mapping[str, Any] | None = None,
        on_step: Callable[[int, dict[str, Any]], object] | None = None,
        executor: Executor = "graph",
        device: str = "cpu",
        threads: int | None = None,
    ) -> dict[str, Any]:
        """Runs every step on the source's numbers, and gives the outputs as the last left them.

        Outputs go to the arrays in `out`, or else to new NumPy arrays. `on_step(step, outputs)`
        sees them after each step. `engine` serves paddle-cpu draws. No other option changes a bit.
        """
        if source is None and self.increment:
            raise InvalidError("the program draws, so it needs a Cursor or a Draw")
        for name, array in self._inputs.items():
            if _native.array_settle(array) != self._places[name]:
                raise InvalidError(
                    f"the input {name} has been given other memory since the program was compiled: "
                    "change it in place, or compile again"
                )
        outputs = {
            name: out[name] if out and name in out else _native.array_new(*kind)
            for name, kind in self.outputs.items()
        }
        for name, array in (out or {}).items():
            outputs[name] = array  # if there is no such output, the library says so
            _native.array_settle(array)
        options = _options(executor, device, threads, True)
        _native.program_run(self._handle, options, outputs, on_step, source or Draw(0), engine)
        return outputs

    def graph(self, *, device: str = "cpu", threads: int | None = None, fused: bool = True) -> str:
        """The actors and arrows that would run it, in Graphviz's DOT."""
        return _native.program_graph(self._handle, _options("graph", device, threads, fused))


def _options(executor: str, device: str, threads: int | None, fused: bool) -> tuple[Any, ...]:
    if executor not in ("graph", "interpreter"):
        raise InvalidError(f"the executors are graph and interpreter, not {executor!r}")
    count = _native.threads() if threads is None else threads
    return executor == "interpreter", str(device), count, fused

"""Paddle: moving seeds and states between a daemon's generator and Paddle's default ones.

`device` is "cpu", or "gpu:N" (also written "cuda:N"). A state moves whole, engine included, through
the tuple that Paddle pickles, since it has no other way to set an offset or an engine.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from paddle.base import core

from . import _native
from .errors import ExhaustedError, InvalidError, UnsupportedError
from .generator import EngineGrant, Grant, State

__all__ = ["get_state", "set_state", "use"]

# On a GPU a float64 draw reads up to twice the offsets that Paddle counts. The excess is about the
# number of elements for each of the card's threads, which its memory keeps far below this.
_MOST_UNCOUNTED_OFFSETS = 2**20


def _default_generator(device: str) -> Any:
    kind, _, index = device.partition(":")
    if device == "cpu":
        return core.default_cpu_generator()
    if kind not in ("gpu", "cuda") or not (index or "0").isdecimal():
        raise InvalidError(f'the device must be "cpu" or "gpu:N", not {device!r}')
    if not core.is_compiled_with_cuda() or int(index or 0) >= core.get_cuda_device_count():
        raise UnsupportedError(f"this Paddle has no device {device}")
    return core.default_cuda_generator(int(index or 0))


def _fields_of(generator: Any) -> tuple[Any, ...]:
    fields = tuple(generator.get_state().__getstate__())
    if len(fields) != 4:
        raise UnsupportedError("this Paddle does not show its engine: move only the seed")
    return fields


def get_state(device: str = "cpu") -> State:
    """Where Paddle's generator stands, for Generator.set_state or register_state."""
    _, seed, offset, text = _fields_of(_default_generator(device))
    *words, position = map(int, bytes(text).split())
    return State(seed % 2**64, offset, engine=(tuple(words), position))


def set_state(state: State, device: str = "cpu") -> None:
    """Puts Paddle's generator there. This reserves nothing: to draw safely, see use()."""
    generator = _default_generator(device)
    words, position = state.engine or _native.engine_at(state.seed, state.draws or 0)
    _native.Engine((words, position), 0)  # refuses one that is not valid
    text = " ".join(map(str, (*words, position))).encode()
    signed_seed = (state.seed + 2**63) % 2**64 - 2**63
    made = core.GeneratorState.__new__(core.GeneratorState)
    made.__setstate__((_fields_of(generator)[0], signed_seed, state.offset, list(text)))
    generator.set_state(made)


@contextlib.contextmanager
def use(grant: EngineGrant | Grant, device: str | None = None) -> Iterator[None]:
    """In the block Paddle draws from a grant: an engine grant on the CPU, or offsets on a GPU.

    Leaving it puts Paddle's own state back, and raises ExhaustedError if it went past the end,
    even if the block raised something else. On a GPU that includes the offsets that a float64 draw
    may have read without counting them.
    """
    device = device or ("cpu" if isinstance(grant, EngineGrant) else "gpu:0")
    if isinstance(grant, EngineGrant) != (device == "cpu"):
        raise InvalidError(
            "Paddle draws from an engine grant on the CPU, and from a grant on a GPU"
        )
    generator = _default_generator(device)
    grant._mark_open()
    outer = generator.get_state()
    if isinstance(grant, EngineGrant):
        set_state(State(grant.seed, engine=grant.start), device)
    else:
        set_state(State(grant.seed, grant.offset), device)
    try:
        yield
    finally:
        reached = get_state(device)
        generator.set_state(outer)
        if not _is_inside(reached, grant):
            raise ExhaustedError(
                "Paddle left the grant, or on a GPU came within a float64 draw's reach of its end, "
                "so its last draws may be someone else's: take a larger one"
            )


def _is_inside(reached: State, grant: EngineGrant | Grant) -> bool:
    if reached.seed != grant.seed:
        return False
    if isinstance(grant, Grant):
        used = reached.offset - grant.offset
        return 0 <= used <= grant.increment - min(used, _MOST_UNCOUNTED_OFFSETS)
    assert reached.engine
    return _native.engine_distance(grant.start, reached.engine, grant.count) is not None

"""Dropout as a function of a draw, and as a layer that numbers its calls."""

import secrets
import threading
import weakref
from collections.abc import MutableMapping
from typing import Any, Literal

import torch

from .._native import Draw
from .._pytorch import is_in_backward
from ..cursor import Cursor
from ..errors import InvalidError, NotFoundError, ReuseError
from ..kernels import Shard
from .dropout_op import (
    PLACE_LENGTH,
    Mask,
    axes_of,
    drop,
    is_unwatched,
    library,
    place_of,
    shard_of,
    unwrap,
    wrap,
)
from .shards import is_distributed, place_in, shard_among

_CALLS_REMEMBERED = 1024  # far more than any pipeline has between a forward and its backward
_MOST_ELEMENTS = 2**56  # of a draw
_COUNT_KEY = "_extra_state"

_numbering = threading.Lock()  # nn.DataParallel's replicas share a layer's count
_layers: MutableMapping[int, "Dropout"] = weakref.WeakValueDictionary()  # by their handles
_groups: dict[str, Any] = {}  # by name, since a layer that held its group could not be copied


def _check_probability(p: float) -> None:
    if not 0 <= p <= 1:
        raise InvalidError(f"the dropout probability must be from 0 to 1, not {p}")


def dropout(
    x: torch.Tensor, draw: Draw, p: float = 0.5, *, shard: Shard | None = None
) -> torch.Tensor:
    """Zeroes each element with probability `p` and scales the rest, with autograd.

    The mask depends on `draw` and on each element's global index, so recomputing gives it again.
    """
    if not isinstance(draw, Draw):
        raise TypeError("dropout takes a Draw, such as cursor.at(step), so that it can be repeated")
    _check_probability(p)
    values, shard = unwrap(x, shard)
    return wrap(drop(values, (draw, shard), p), x)


def _new_mark() -> torch.Tensor:
    return torch.randint(2**63 - 1, (), device="cpu")


class _Calls:
    """Numbers a layer's calls, and gives a recomputed one the number that it had.

    Activation checkpointing repeats a call during the backward pass, with PyTorch's CPU generator
    set back. So a value from that generator marks which call it is.
    """

    def __init__(self) -> None:
        self.count = 0
        self._numbers: dict[int, int | None] = {}  # of recent calls; None if two share a mark
        self._recomputed: set[int] = set()

    def number(self, mark: int) -> int:
        with _numbering:
            return self._recall(mark) if is_in_backward() else self._assign(mark)

    def _assign(self, mark: int) -> int:
        is_ambiguous = mark in self._numbers and mark not in self._recomputed
        self._forget(mark)
        self._numbers[mark] = None if is_ambiguous else self.count
        if len(self._numbers) > _CALLS_REMEMBERED:
            self._forget(next(iter(self._numbers)))
        self.count += 1
        return self.count - 1

    def _recall(self, mark: int) -> int:
        number = self._numbers.get(mark)
        if number is None:
            raise ReuseError(
                "cannot tell which call is being recomputed: keep preserve_rng_state on and do not "
                "reseed PyTorch between calls, or give each call its step"
            )
        self._recomputed.add(mark)
        return number

    def _forget(self, mark: int) -> None:
        self._numbers.pop(mark, None)
        self._recomputed.discard(mark)


class Dropout(torch.nn.Dropout):
    """nn.Dropout on a cursor of its own: call number `step` in training uses `cursor.at(step)`.

    With several ranks, say how they divide the activations. With an integer `axis`, the ranks of
    `group` hold parts along it, and tell each other their shapes at each call. With
    axis="replicated" they all hold the same. With axis="independent" each has masks of its own,
    and asks nothing of the others. Or give each call its `shard`.

    `step` is part of the state dict. Where runs make different numbers of calls, as when the number
    of micro-batches changes, give each call its `step` too.
    """

    inplace = False
    _group_name: str | None = None
    _is_count_rounded = False

    def __init__(
        self,
        p: float,
        cursor: Cursor,
        axis: int | Literal["replicated", "independent"] | None = None,
        group: Any = None,
    ) -> None:
        _check_probability(p)
        if not isinstance(axis, int) and axis not in ("replicated", "independent", None):
            raise InvalidError(f'axis is an integer, "replicated" or "independent", not {axis!r}')
        super().__init__(p)
        self.cursor, self._calls = cursor._for_only("Dropout").address(), _Calls()
        self.axis, self._place = axis, None if group is None else place_in(group)
        if group is not None:
            self._group_name = group.group_name
            _groups[group.group_name] = group
        self._register()

    def _register(self) -> None:
        """A graph finds the layer by a tensor, so that one compiled block serves all its copies."""
        number = secrets.randbits(63)
        _layers[number] = self
        with torch.inference_mode(False):
            self._handle = torch.tensor(number, device="cpu")
        self._shards: dict[tuple[int, ...], Shard] = {}  # of recent calls, by step and shape

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._register()

    def forward(
        self, x: torch.Tensor, shard: Shard | None = None, step: int | None = None
    ) -> torch.Tensor:
        if not self.training or self.p == 0 or x.is_meta:
            return x
        values, shard = unwrap(x, shard)
        mark = _new_mark() if step is None else None
        is_whole = is_distributed(x) and not x.ndim
        mask: Mask | torch.Tensor
        if is_unwatched(values):
            mask = self._next_mask(mark, step, values.shape, shard, is_whole)
        else:
            call = mark, step, values.shape, axes_of(shard), is_whole
            mask = torch.ops.seedwell.next_mask(self._handle, *call)
        return wrap(drop(values, mask, self.p), x)

    def _next_mask(
        self, mark: Any, step: int | None, shape: Any, shard: Shard | None, is_whole: bool
    ) -> Mask:
        is_placed = shard is not None or is_whole or self.axis == "replicated"
        rank, world_size = (0, 1) if is_placed else self._place or place_in()
        is_alone = not is_placed and world_size == 1
        if self.cursor._is_copy or (is_alone and self.cursor._is_inherited):
            raise ReuseError(
                "this Dropout was copied or forked, and would repeat the original's masks: build "
                "each layer on its own child, or call module.cursor.resume() if it takes the "
                "original's place"
            )
        if world_size > 1 and self.axis is None:
            raise ReuseError(
                "every rank would drop alike: give Dropout the axis along which they divide its "
                'input (0 for data parallelism) or axis="replicated", or give the call its shard'
            )
        if step is None:
            if self._is_count_rounded:
                raise ReuseError(
                    "the state dict was cast to a dtype that rounded this Dropout's count of "
                    "calls, so it could repeat masks: cast only floating tensors, or set its step"
                )
            step = self._calls.number(mark.item())
        if world_size > 1 and isinstance(self.axis, int):
            shard = self._shard_among_ranks(self.axis, step, tuple(shape), rank, world_size)
        elif world_size > 1:
            shard = Shard((_MOST_ELEMENTS,), (_MOST_ELEMENTS // world_size * rank,))
        return self.cursor.at(step), shard

    def _shard_among_ranks(
        self, axis: int, step: int, shape: tuple[int, ...], rank: int, world_size: int
    ) -> Shard:
        """No rank can tell from its own shape where its part starts, or how wide the whole is."""
        key = step, *shape
        if is_in_backward() and key in self._shards:
            return self._shards[key]
        group = _groups.get(self._group_name) if self._group_name else None
        if torch.distributed.get_world_size(group) != world_size:
            raise InvalidError("this Dropout's group is not in this process: build the layer here")
        calls: list[Any] = [None] * world_size
        torch.distributed.all_gather_object(calls, (step, shape), group)
        steps, shapes = zip(*calls, strict=True)
        if len(set(steps)) > 1:
            raise ReuseError(
                f"the ranks are at the steps {steps} of one layer, and could share masks: "
                'keep them in step, or give Dropout axis="independent"'
            )
        self._shards[key] = shard_among(shapes, rank, axis)
        if len(self._shards) > _CALLS_REMEMBERED:
            del self._shards[next(iter(self._shards))]
        return self._shards[key]

    @property
    def step(self) -> int:
        """That of the next call."""
        return self._calls.count

    @step.setter
    def step(self, step: int) -> None:
        self._calls.count, self._is_count_rounded = step, False

    def get_extra_state(self) -> torch.Tensor:
        # A count that was rounded stays recognisable.
        dtype = torch.bfloat16 if self._is_count_rounded else torch.int64
        return torch.tensor(self.step, dtype=dtype, device="cpu")

    def set_extra_state(self, state: torch.Tensor) -> None:
        is_rounded = state.is_floating_point() and float(state) >= 2 / torch.finfo(state.dtype).eps
        self.step = int(min(state.item(), 2**62))
        self._is_count_rounded = is_rounded

    def _load_from_state_dict(self, state: Any, prefix: str, *others: Any) -> None:
        """The stock model's weights come with no count, and leave this one as it is."""
        state = {prefix + _COUNT_KEY: self.get_extra_state(), **state}
        torch.nn.Module._load_from_state_dict(self, state, prefix, *others)

    def extra_repr(self) -> str:
        return f"p={self.p}"


def _load_ignoring_count(layer: torch.nn.Dropout, state: Any, prefix: str, *others: Any) -> None:
    """Lets the stock layer load our state dicts strictly.

    The count has to be a key: metadata would not outlast safetensors or a sharded checkpoint, and
    a resumed run would then repeat its masks.
    """
    if type(layer).set_extra_state is torch.nn.Module.set_extra_state:
        state = {key: value for key, value in state.items() if key != prefix + _COUNT_KEY}
    super(torch.nn.Dropout, layer)._load_from_state_dict(state, prefix, *others)


torch.nn.Dropout._load_from_state_dict = _load_ignoring_count

# The mark is a random number of the graph's, so no compiler merges two calls or folds one.
library.define(
    "next_mask(Tensor layer, Tensor? mark, SymInt? step, SymInt[] shape, SymInt[] shard, "
    "bool is_whole) -> Tensor",
    tags=(torch.Tag.cudagraph_unsafe,),
)


@torch.library.impl("seedwell::next_mask", "CompositeExplicitAutograd", lib=library)
def _next_mask(
    handle: torch.Tensor, mark: Any, step: Any, shape: list[int], axes: list[int], is_whole: bool
) -> torch.Tensor:
    layer = _layers.get(int(handle))
    if layer is None:
        raise NotFoundError(
            "this graph was traced from a Dropout in training mode, which is gone or in another "
            "process: keep the model, or trace it in eval mode"
        )
    return place_of(layer._next_mask(mark, step, shape, shard_of(axes), is_whole))


@torch.library.register_fake("seedwell::next_mask", lib=library)
def _fake_next_mask(handle: torch.Tensor, *_: object) -> torch.Tensor:
    return handle.new_empty(PLACE_LENGTH)

"""The order of samples, cut into global batches, and a run's position in it."""

import functools
import sys
import warnings
import weakref
import zlib
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch.utils.data

from .._native import Draw
from ..cursor import Cursor
from ..errors import ExhaustedError, InvalidError
from ..kernels import Shard
from .agreement import check_order
from .run import Run, current_run
from .shards import place_in

_INDICES_AT_ONCE = 2**16
_STREAMS = 256


def warn_if_other_cursor(then: int, now: int) -> None:
    """For two checksums at the end of an epoch, where a new key may be meant."""
    if then and now and then != now:
        warnings.warn(
            "the checkpoint was written under another key or ledger, so this run goes on with "
            "other numbers than the first would have had. If that is not meant, check the key, "
            "and the folder that seedwell.local was given",
            stacklevel=3,
        )


_stream_owners: weakref.WeakKeyDictionary[Run, dict[int, str]] = weakref.WeakKeyDictionary()


class Index(int):
    """A sample's index that also tells a worker, however long it has lived, which epoch it is."""

    __slots__ = ()
    epoch: ClassVar[int]

    def __reduce__(self) -> tuple[Any, ...]:
        return _index_of, (self.epoch, int(self))


@functools.lru_cache(4)
def _index_type(epoch: int) -> type[int]:
    """A class for each epoch, since an attribute on each index would cost several times as much."""
    return type("Index", (Index,), {"__slots__": (), "epoch": epoch})


def _index_of(epoch: int, value: int) -> int:
    return _index_type(epoch)(value)


class _PlacedIndex(Index):
    """It also tells an enabled run where the dataset and the collator draw for the sample."""

    place: tuple[int, int, int]  # stream, step, row

    def __reduce__(self) -> tuple[Any, ...]:
        return _placed_index, (int(self), self.epoch, self.place)


def _placed_index(value: int, epoch: int, place: tuple[int, int, int]) -> int:
    index = _PlacedIndex(value)
    vars(index).update(epoch=epoch, place=place)
    return index


def _stream_of(run: Run, owner: str) -> int:
    """Starts from a hash, because a resumed run may open its loaders in another order."""
    owners, start = _stream_owners.setdefault(run, {}), zlib.crc32(owner.encode())
    for stream in (number % _STREAMS for number in range(start, start + _STREAMS)):
        if owners.setdefault(stream, owner) == owner:
            return stream
    raise ExhaustedError(f"a run has room for {_STREAMS} Samplers: use each for many epochs")


class GlobalBatches(torch.utils.data.DistributedSampler):
    """Everything of a Sampler but the source of its order. The base class tells trainers that the
    batches are divided among the ranks already."""

    def __init__(self, size: int, batch_size: int, drop_last: bool, shuffle: bool) -> None:
        self.size, self.batch_size, self.shuffle = size, batch_size, shuffle
        self.steps_per_epoch = size // batch_size if drop_last else -(-size // batch_size)
        if self.steps_per_epoch < 1:
            raise InvalidError(f"{size} samples do not fill a batch of {batch_size}")
        self.samples_per_epoch = min(self.steps_per_epoch * batch_size, size)
        self._step = self._epoch_shift = self._held_back = 0
        self._is_resuming = self._has_even_parts = self._has_given_ranks = False
        self._has_checked_order = False
        # A trainer's callback says which optimizer step the epoch starts with, and how many batches
        # make a step. Until it has, the samples have no places.
        self._numbering: tuple[int, int] | None = None
        self._awaits_numbering = False

    def _order(self, epoch: int) -> Draw:
        raise NotImplementedError

    def _name(self) -> str:
        """The same in every process, and different for each source of an order."""
        raise NotImplementedError

    def _cursor(self) -> tuple[int, int]:
        """The seed and offset of the cursor that the orders come from."""
        raise NotImplementedError

    def _checksum(self) -> int:
        """Tells the orders of two cursors apart, in a number that any checkpoint can hold."""
        return zlib.crc32(str(self._cursor()).encode()) if self.shuffle else 0

    def _divide(self, rank: int, world_size: int) -> None:
        if not 0 <= rank < world_size <= self.batch_size:
            raise InvalidError(
                f"a batch of {self.batch_size} has no part for rank {rank} of {world_size}"
            )
        self.rank, self.world_size, self.num_replicas = rank, world_size, world_size

    # ---- The position ----

    @property
    def step(self) -> int:
        """How many batches the training loop has received, counted from the first epoch."""
        return self._step

    @step.setter
    def step(self, step: int) -> None:
        if step < 0:
            raise InvalidError(f"a Sampler's step cannot be negative, and this is {step}")
        self._reach(step)
        self._is_resuming, self._epoch_shift = step > 0, 0

    @property
    def epoch(self) -> int:
        return self._step // self.steps_per_epoch

    def _reach(self, step: int, held_back: int = 0) -> None:
        """`held_back` more batches have left the DataLoader, and wait in a wrapper round it."""
        self._step, self._held_back, self._is_resuming = step, held_back, False

    def set_epoch(self, epoch: int) -> None:
        """The next pass starts that epoch. But a position from `step` or load_state_dict() holds
        against its own epoch, and against an earlier one, which is taken to count from there."""
        if epoch < 0:
            raise InvalidError(f"an epoch cannot be negative, and this is {epoch}")
        if _is_accelerate_counting_passes(sys._getframe(1).f_back):
            return
        if self._is_resuming:
            self._epoch_shift = max(self.epoch - epoch, 0)
        if not self._is_resuming or epoch > self.epoch:
            self._reach((epoch + self._epoch_shift) * self.steps_per_epoch)

    def state_dict(self) -> dict[str, int]:
        """The position in samples, so that it suits any world size and batch size."""
        return self._state_at(self._step)

    def _state_at(self, step: int) -> dict[str, int]:
        epoch, batches = divmod(step, self.steps_per_epoch)
        return {
            "size": self.size,
            "epoch": epoch,
            "samples": batches * self.batch_size,
            "cursor": self._checksum(),
        }

    def load_state_dict(self, state: dict[str, int]) -> None:
        """If the position lies inside one of this Sampler's batches, it goes back to its start."""
        if not {"size", "epoch", "samples", "cursor"} <= state.keys():
            raise InvalidError(f"this is not a Sampler's state: its keys are {list(state)}")
        if state["size"] != self.size and state["samples"]:
            raise InvalidError(
                f"the state lies within an epoch, but the number of samples was {state['size']} "
                f"and is {self.size}: resume from the end of an epoch"
            )
        if state["cursor"] != self._checksum() and state["samples"]:
            raise InvalidError(
                "the state lies within an epoch of another order, so samples would be skipped or "
                "repeated: keep the key, the ledger and `shuffle`, or resume from an epoch's end"
            )
        warn_if_other_cursor(state["cursor"], self._checksum())
        batches = min(state["samples"] // self.batch_size, self.steps_per_epoch)
        self.step = state["epoch"] * self.steps_per_epoch + batches

    # ---- The batches ----

    def rows(self, step: int) -> range:
        """Which rows of that step's global batch are this rank's."""
        count, ranks = self._row_count(step), self.world_size
        return range(count * self.rank // ranks, count * (self.rank + 1) // ranks)

    def _row_count(self, step: int) -> int:
        """A short batch repeats its first samples if some rank would have too few."""
        count = self.size - step % self.steps_per_epoch * self.batch_size
        count = count + -count % self.world_size if self._has_even_parts else count
        return min(max(count, self.world_size), self.batch_size)

    def _place(self, step: int) -> tuple[int, range]:
        """The optimizer step that a batch is for, and this rank's rows among all of that step's."""
        rows, (epoch, batch) = self.rows(step), divmod(step, self.steps_per_epoch)
        first, accumulation = self._numbering or (epoch * self.steps_per_epoch, 1)
        steps, earlier = divmod(batch, accumulation)
        start = earlier * self.batch_size + rows.start
        return first + steps, range(start, start + len(rows))

    def __len__(self) -> int:
        return self.steps_per_epoch

    def __iter__(self) -> Iterator[list[int]]:
        for step, batch in enumerate(self._batches_from(self._step), self._step + 1):
            self._reach(step)
            yield batch

    def _batches_from(self, step: int) -> Iterator[list[int]]:
        """To the end of that step's epoch. It leaves the position where it is."""
        if self.world_size == 1 and not self._has_given_ranks:
            self._divide(*place_in())  # the process may have been started as a rank since
        run, epoch = current_run(), step // self.steps_per_epoch
        if run is None or self._awaits_numbering:
            index_type = _index_type(epoch)
            yield from (list(map(index_type, part)) for part in self._parts_from(step))
            return
        stream = _stream_of(run, self._name())
        for batch, part in enumerate(self._parts_from(step), step):
            number, rows = self._place(batch)
            yield [
                _placed_index(i, epoch, (stream, number, row))
                for i, row in zip(part, rows, strict=True)
            ]

    def _parts_from(self, step: int) -> Iterator[list[int]]:
        epoch, first = divmod(step, self.steps_per_epoch)
        draw = self._order(epoch) if self.shuffle else None
        if self.shuffle and not self._has_checked_order:
            self._has_checked_order = True
            check_order(f"{self.size} in {self.batch_size}", self.world_size, self._checksum())
        at_once = max(_INDICES_AT_ONCE // self.batch_size, 1) * self.batch_size
        for done in range(first * self.batch_size, self.samples_per_epoch, at_once):
            count = min(at_once, self.samples_per_epoch - done)
            if draw is None:
                order = np.arange(done, done + count)
            else:
                order = draw.randperm(count, shard=Shard((self.size,), (done,)))
            yield from self._own_parts(order, done // self.batch_size)

    def _own_parts(self, order: Any, step: int) -> list[list[int]]:
        """Of the batches from `step` on that `order` holds. Only an epoch's last may be short."""
        full, rest = divmod(len(order), self.batch_size)
        rows = self.rows(step)
        batches = order[: len(order) - rest].reshape(full, self.batch_size)
        parts: list[list[int]] = batches[:, rows.start : rows.stop].tolist()
        if rest:
            parts.append(order[-rest:].take(self.rows(step + full), mode="wrap").tolist())
        return parts


def _is_accelerate_counting_passes(frame: Any) -> bool:
    """A prepared loader calls set_epoch() at each pass with its own count. That count starts again
    after a resume and misses a pass that was left early, so following it would repeat data."""
    return (
        frame is not None
        and frame.f_code.co_name == "__iter__"
        and frame.f_globals.get("__name__") == "accelerate.data_loader"
    )


class Sampler(GlobalBatches):
    """A DataLoader's `batch_sampler`: each epoch is a new permutation, cut into global batches.

    This rank gets the rows of each batch that `rows` names. A pass goes from `step` to the end of
    that epoch, and moves `step` on as the loop receives each batch, however far the DataLoader has
    read ahead. Memory does not grow with `size`.
    """

    def __init__(
        self,
        size: int,
        cursor: Cursor,
        batch_size: int,
        *,
        rank: int | None = None,
        world_size: int | None = None,
        step: int = 0,
        drop_last: bool = True,
        shuffle: bool = True,
    ) -> None:
        """`batch_size` counts all ranks, which are by default those of torch.distributed."""
        has_given_ranks = world_size is not None
        if world_size is None:
            world_size = place_in()[1]
        if rank is None:
            rank = place_in()[0] if world_size > 1 else 0
        if batch_size < 1:
            raise InvalidError(f"a batch needs at least one sample, not {batch_size}")
        super().__init__(size, batch_size, drop_last, shuffle)
        self._divide(rank, world_size)
        self.step, self._has_given_ranks = step, has_given_ranks
        self._source = cursor.seed, cursor.offset
        self.cursor = cursor._for_only("Sampler").address()

    def _order(self, epoch: int) -> Draw:
        return self.cursor.at(epoch)

    def _name(self) -> str:
        return " ".join(map(str, self._source))

    def _cursor(self) -> tuple[int, int]:
        return self._source

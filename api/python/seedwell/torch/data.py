"""Sample order and per-sample draws that depend on neither the world size nor the workers."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import torch
import torch.utils.data

from .._native import DRAW_COST
from ..cursor import Cursor
from ..errors import ExhaustedError, InvalidError, ReuseError
from ..kernels import Shard
from .shards import place_in

_INDICES_AT_ONCE = 2**16
_NO_EPOCH = -1


class _Index(int):
    """A sample's index that also tells a worker, however long it has lived, which epoch it is."""

    __slots__ = ()
    epoch: ClassVar[int]

    def __reduce__(self) -> tuple[Any, ...]:
        return _index_of, (self.epoch, int(self))


@functools.lru_cache(4)
def _index_type(epoch: int) -> type[int]:
    """A class for each epoch, since an attribute on each index would cost several times as much."""
    return type("Index", (_Index,), {"__slots__": (), "epoch": epoch})


def _index_of(epoch: int, value: int) -> int:
    return _index_type(epoch)(value)


class Sampler(torch.utils.data.Sampler[list[int]]):
    """A DataLoader's `batch_sampler`: each epoch is a new permutation, cut into global batches.

    This rank gets the rows of each batch that `rows` names. Iterating goes from `step` to the end
    of that epoch, and moves `step` on. A DataLoader reads ahead, so to resume, count the steps that
    training has finished and set `step` to that. Memory does not grow with `size`.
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
    ) -> None:
        """`batch_size` counts all ranks, which are by default those of torch.distributed."""
        if world_size is None:
            world_size = place_in()[1]
        if rank is None:
            rank = place_in()[0] if world_size > 1 else 0
        if not 0 <= rank < world_size <= batch_size:
            raise InvalidError(
                f"a batch of {batch_size} has no part for rank {rank} of {world_size}"
            )
        self.size, self.batch_size, self.step = size, batch_size, step
        self.rank, self.world_size = rank, world_size
        self.steps_per_epoch = size // batch_size if drop_last else -(-size // batch_size)
        if self.steps_per_epoch < 1:
            raise InvalidError(f"{size} samples do not fill a batch of {batch_size}")
        self.cursor = cursor._for_only("Sampler").address()

    def rows(self, step: int) -> range:
        """Which rows of that step's global batch are this rank's."""
        count = min(self.batch_size, self.size - step % self.steps_per_epoch * self.batch_size)
        return range(
            count * self.rank // self.world_size, count * (self.rank + 1) // self.world_size
        )

    def __len__(self) -> int:
        return self.steps_per_epoch - self.step % self.steps_per_epoch

    def __iter__(self) -> Iterator[list[int]]:
        epoch, first = divmod(self.step, self.steps_per_epoch)
        draw, index_type = self.cursor.at(epoch), _index_type(epoch)
        at_once = max(_INDICES_AT_ONCE // self.batch_size, 1) * self.batch_size
        end = min(self.steps_per_epoch * self.batch_size, self.size)
        steps = itertools.count(self.step + 1)
        for done in range(first * self.batch_size, end, at_once):
            order = draw.randperm(min(at_once, end - done), shard=Shard((self.size,), (done,)))
            for batch in self._own_parts(order, done // self.batch_size):
                self.step = next(steps)
                yield list(map(index_type, batch))

    def _own_parts(self, order: Any, step: int) -> list[list[int]]:
        """Of the batches from `step` on that `order` holds. Only an epoch's last may be short."""
        full, rest = divmod(len(order), self.batch_size)
        rows, last_rows = self.rows(step), self.rows(step + full)
        batches = order[: len(order) - rest].reshape(full, self.batch_size)
        parts: list[list[int]] = batches[:, rows.start : rows.stop].tolist()
        if rest:
            parts.append(order[-rest:][last_rows.start : last_rows.stop].tolist())
        return parts


class SeededDataset(torch.utils.data.Dataset[Any]):
    """Gives `transform(dataset[i], cursor)`, where the cursor depends only on the epoch and on i.

    It holds `draws` draws. Indices from our Sampler carry their epoch. For any others, such as
    those that a Subset has mapped, call set_epoch() before each pass.
    """

    def __init__(
        self, dataset: Any, cursor: Cursor, transform: Callable[[Any, Cursor], Any], draws: int = 16
    ) -> None:
        self.dataset, self.transform, self.size = dataset, transform, len(dataset)
        if draws < 1:
            raise InvalidError("each sample needs at least one draw")
        self.epochs = (cursor.end - cursor.offset) // (DRAW_COST * draws * max(self.size, 1))
        if not self.epochs:
            raise ExhaustedError(f"the cursor is too small for {draws} draws for every sample")
        self.cursor = cursor._for_only("dataset").split(self.epochs * max(self.size, 1))
        self._epoch = torch.tensor(_NO_EPOCH, device="cpu").share_memory_()

    def set_epoch(self, epoch: int) -> None:
        """Persistent workers hear of it too."""
        self._epoch.fill_(epoch)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> Any:
        epoch = index.epoch if isinstance(index, _Index) else int(self._epoch)
        if epoch == _NO_EPOCH:
            raise ReuseError(
                "the index does not say its epoch, so every epoch would draw alike: give the "
                "dataset seedwell's Sampler directly, or call set_epoch() before each pass"
            )
        if not 0 <= epoch < self.epochs:
            raise ExhaustedError(f"the cursor holds {self.epochs} epochs: open a larger one")
        sample = range(self.size)[index]
        return self.transform(self.dataset[sample], self.cursor.child(epoch * self.size + sample))

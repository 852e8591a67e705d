"""Ties a Sampler to the DataLoader that reads it. Loaders with other samplers are left as they are.

PyTorch tells a sampler neither what has been wrapped round it nor which batches the training loop
has received. So importing this module hooks three places:

- Setting `DataLoader.batch_sampler` takes off accelerate's second sharding, and gives the loader
  the methods that trainers look for.
- `DataLoader._index_sampler` reads the Sampler without moving it.
- The loader's `__next__` moves the Sampler, as each batch leaves.
"""

import copy
import functools
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torch.utils.data import DataLoader, DistributedSampler
from torch.utils.data.dataloader import _BaseDataLoaderIter

from ..errors import UnsupportedError
from .sampler import GlobalBatches


def is_accelerates(thing: object, class_name: str) -> bool:
    return issubclass(
        type(thing), getattr(sys.modules.get("accelerate.data_loader"), class_name, ())
    )


def without_skipping(batches: Any) -> tuple[Any, int]:
    """What accelerate's skip_first_batches has wrapped, and how many batches it skips."""
    skipped = 0
    while is_accelerates(batches, "SkipBatchSampler"):
        batches, skipped = batches.batch_sampler, skipped + batches.skip_batches
    return batches, skipped


@dataclass(frozen=True)
class Source:
    """A Sampler as one DataLoader sees it, through accelerate's wrappers."""

    sampler: GlobalBatches
    skipped: int  # from the start of the epoch
    dealer: Any  # gives each rank whole batches in turn, or is None
    outermost: Any
    loader_id: int  # a reference would keep the loader's persistent workers alive

    @classmethod
    def of(cls, loader: Any) -> "Source | None":
        outermost = _stock_index_sampler(loader)
        (batches, skipped), dealer = without_skipping(outermost), None
        if is_accelerates(batches, "BatchSamplerShard"):
            dealer, batches = batches, batches.batch_sampler
        if not isinstance(batches, GlobalBatches):
            return None
        return cls(batches, skipped, dealer, outermost, id(loader))

    @property
    def stride(self) -> int:
        """How many of the Sampler's batches make one of the loader's."""
        return 1 if self.dealer is None else int(self.dealer.num_processes)

    def next_pass(self) -> range:
        length = len(self.sampler)
        first = self.sampler.epoch * length
        skipped = min(self.skipped * self.stride, length)
        return range(max(self.sampler.step, first + skipped), first + length)

    def __len__(self) -> int:
        return len(self.outermost)

    def __iter__(self) -> "_Pass":
        return _Pass(self)


class _Pass:
    """Hands indices to a DataLoader's iterator, which numbers them from 0 as it takes them."""

    def __init__(self, source: Source) -> None:
        self._source, self._sampler = source, source.sampler
        self._taken = 0
        self._held_back: int | None = None  # known once the loop asks for its first batch
        self._open()

    def _open(self) -> None:
        self._steps, self._outdated = self._source.next_pass(), self._taken
        self._batches: Iterator[list[int]] | None = None

    def _start(self) -> Iterator[list[int]]:
        if not self._steps:
            return iter(())
        batches = self._sampler._batches_from(self._steps.start)
        if self._source.dealer is None:
            return batches
        dealer = copy.copy(self._source.dealer)
        dealer.batch_sampler = batches
        return (batch for batch in dealer)

    def _step_after(self, count: int) -> int:
        done = max(count - self._outdated, 0) * self._source.stride
        return min(self._steps.start + done, self._steps.stop)

    def __iter__(self) -> "_Pass":
        return self

    def __next__(self) -> list[int]:
        self._batches = self._batches or self._start()
        batch = next(self._batches)
        self._taken += 1
        return batch

    def state_dict(self) -> dict[str, int]:
        """StatefulDataLoader keeps one with each batch that it reads ahead."""
        return self._sampler._state_at(self._step_after(self._taken))

    def load_state_dict(self, state: dict[str, int]) -> None:
        self._sampler.load_state_dict(state)
        self._open()

    def deliver(self, iterator: Any) -> Any:
        if self._held_back is None:
            self._held_back = self._read_ahead_of_wrapper()
            self._follow_sampler(iterator)
        try:
            batch = _stock_next(iterator)
        except StopIteration:
            self._finish()
            raise
        left = self._left(iterator)
        step = self._step_after(left - self._held_back)
        self._sampler._reach(step, self._step_after(left) - step)
        return batch

    def _left(self, iterator: Any) -> int:
        """How many batches have left the loader with none missing before them."""
        return int(getattr(iterator, "_rcvd_idx", self._taken))

    def _finish(self) -> None:
        """A loop that resumes at an epoch's end may skip all of that epoch's batches. The Sampler
        stands at the next epoch by then, and must not lose it."""
        sampler, steps = self._sampler, self._steps
        is_within = steps.stop - len(sampler) <= sampler.step < steps.stop
        if is_within and (steps or not sampler._is_resuming):
            sampler._reach(steps.stop)

    def _follow_sampler(self, iterator: Any) -> None:
        """Lightning starts the workers first, and sets the epoch afterwards."""
        if self._steps == self._source.next_pass():
            return
        if self._taken and not getattr(iterator, "_in_order", True):
            raise UnsupportedError(
                "the Sampler was moved after a DataLoader with in_order=False had begun to read "
                "it: move it before iter(loader), or leave in_order on"
            )
        self._open()
        while self._left(iterator) < self._outdated:
            _stock_next(iterator)

    def _read_ahead_of_wrapper(self) -> int:
        """A prepared loader of accelerate keeps a batch in hand, to know which is the last."""
        state = sys.modules.get("accelerate.state")
        wrapper = state.GradientState().active_dataloader if state else None
        if wrapper is None or id(wrapper.base_dataloader) != self._source.loader_id:
            return 0
        if not is_accelerates(wrapper, "DataLoaderDispatcher"):
            return 1
        if self._sampler.world_size > 1:
            raise UnsupportedError(
                "with dispatch_batches, accelerate would share out the first rank's part of each "
                "batch and drop the others: turn it off, as a Sampler divides its own batches"
            )
        return int(wrapper.state.num_processes)


class _EpochRelay(DistributedSampler):
    """Stands as the loader's unused `sampler`. Lightning looks there for set_epoch(), and to see
    whether the loader is divided among the ranks."""

    def __init__(self, batches: GlobalBatches) -> None:
        super().__init__(range(batches.size), num_replicas=1, rank=0, shuffle=False)
        self.set_epoch = batches.set_epoch


def _state_of_loader(sampler: GlobalBatches) -> dict[str, int]:
    return sampler._state_at(sampler.step + sampler._held_back)


def _without_second_sharding(batches: Any) -> Any:
    if not is_accelerates(batches, "BatchSamplerShard"):
        return batches
    sampler = batches.batch_sampler
    if not isinstance(sampler, GlobalBatches):
        return batches
    if sampler._has_given_ranks and sampler.world_size == 1 and not batches.split_batches:
        return batches
    if not sampler._has_given_ranks or sampler.world_size == 1:
        sampler._divide(batches.process_index, batches.num_processes)
    sampler._has_given_ranks, sampler._has_even_parts = True, batches.even_batches
    return sampler


def set_batch_sampler(loader: Any, batches: Any) -> None:
    attributes = vars(loader)
    batches = attributes["batch_sampler"] = _without_second_sharding(batches)
    source = None if batches is None else Source.of(loader)
    if source is None:
        return
    sampler = source.sampler
    attributes["sampler"] = _EpochRelay(sampler)
    if batches is not sampler:
        batches.set_epoch = sampler.set_epoch
    methods = {
        "set_epoch": sampler.set_epoch,
        "state_dict": functools.partial(_state_of_loader, sampler),
        "load_state_dict": sampler.load_state_dict,
    }
    attributes.update({name: f for name, f in methods.items() if not hasattr(type(loader), name)})


class _BatchSamplerSetter:
    """With no __get__, reading the attribute finds the instance's own value."""

    def __set__(self, loader: Any, batches: Any) -> None:
        set_batch_sampler(loader, batches)


def _index_sampler(loader: Any) -> Any:
    source = Source.of(loader)
    return _stock_index_sampler(loader) if source is None else source


def _next(iterator: Any) -> Any:
    indices = iterator._sampler_iter
    return indices.deliver(iterator) if isinstance(indices, _Pass) else _stock_next(iterator)


_stock_index_sampler, _stock_next = DataLoader._index_sampler.fget, _BaseDataLoaderIter.__next__
DataLoader.batch_sampler = _BatchSamplerSetter()
DataLoader._index_sampler = property(_index_sampler)
_BaseDataLoaderIter.__next__ = _next

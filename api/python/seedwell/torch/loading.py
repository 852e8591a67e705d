"""Gives each batch of a DataLoader numbers of its own, in whichever process loads it."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import torch.utils.data
from torch.utils.data._utils import fetch, worker

from .. import _native
from ..audit import Auditor, Settings, open_auditors
from ..cursor import Cursor
from . import coverage, positions
from .patches import Patches
from .positions import Area

SamplePlace = tuple[int, int, int]  # stream, step, row
_Audit = tuple[Settings, bytes]  # an auditor, and the saved cursor of the run


class _Batch(NamedTuple):
    """What a fetcher gets in place of its indices. It has an area, or else they have places."""

    indices: Any
    area: Area | None
    run: tuple[int, int, int]
    is_strict: bool

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive_batch, tuple(self)


def _receive_batch(*fields: Any) -> _Batch:
    from .run import take_over_worker

    batch = _Batch(*fields)
    take_over_worker(None, batch.is_strict)  # for a loader with a worker loop of its own
    return batch


@contextlib.contextmanager
def _drawing_in(area: Area | None) -> Iterator[None]:
    """Only the main thread keeps the position in the generator, which all threads share."""
    is_main = threading.current_thread() is threading.main_thread()
    _native.steps_load_in(area, is_main)
    try:
        yield
    finally:
        _native.steps_load_in(None, is_main)


def _has_places(indices: Any) -> bool:
    each = indices if isinstance(indices, list | tuple) and indices else [indices]
    return hasattr(each[0], "place") and all(hasattr(index, "place") for index in each)


def _load_samples(fetcher: Any, batch: _Batch) -> list[Any]:
    dataset, areas = fetcher.dataset, _native.steps_area_of_loaded
    load_many = getattr(dataset, "__getitems__", None)
    if load_many and not getattr(fetcher, "draws_while_loading", False):
        # Loading them together is faster, and right unless it turns out to draw.
        with _drawing_in(areas(batch.run, batch.indices[0].place, 1, False)):
            samples: list[Any] = load_many(batch.indices)
            fetcher.draws_while_loading = positions.describe().has_drawn_in_area
        if not fetcher.draws_while_loading:
            return samples
    samples, is_main = [], threading.current_thread() is threading.main_thread()
    with _drawing_in(None):
        for index in batch.indices:
            _native.steps_load_in(areas(batch.run, index.place, 1, False), is_main)
            samples.append(load_many([index])[0] if load_many else dataset[index])
    return samples


def _fetch_placed(fetcher: Any, batch: _Batch, stock: Callable[[Any, Any], Any]) -> Any:
    is_list = isinstance(batch.indices, list | tuple)
    places: list[SamplePlace] = [i.place for i in (batch.indices if is_list else [batch.indices])]
    stream, step, row = places[0]
    is_in_order = all(tuple(place) == (stream, step, row + i) for i, place in enumerate(places))
    area = _native.steps_area_of_loaded(
        batch.run, places[0], len(places) if is_in_order else 1, True
    )
    if not fetcher.auto_collation:
        with _drawing_in(area):
            return stock(fetcher, batch.indices)
    samples = _load_samples(fetcher, batch)
    with _drawing_in(area):
        return fetcher.collate_fn(samples)


def _fetch_with_numbers(stock: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def fetch_batch(fetcher: Any, batch: Any) -> Any:
        if not isinstance(batch, _Batch):
            return stock(fetcher, batch)
        if batch.area is None:
            return _fetch_placed(fetcher, batch, stock)
        with _drawing_in(batch.area):
            return stock(fetcher, batch.indices)

    return fetch_batch


class _WorkerLoop:
    """A worker that is not forked gets this by pickle, before it runs any of the caller's code."""

    def __init__(self, stock: Callable[..., None]) -> None:
        self._stock = stock

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        self._stock(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        from .run import current_run

        run = current_run()
        audits = [(each, run._cursor.save()) for each in open_auditors()] if run else []
        return _receive_worker_loop, (_native.steps_reserve(True), coverage.is_strict, audits)


def _receive_worker_loop(area: Area, is_strict: bool, audits: list[_Audit]) -> Any:
    from .run import take_over_worker

    take_over_worker(area, is_strict)
    return functools.partial(_work, audits)


def _work(audits: list[_Audit], *args: Any, **kwargs: Any) -> None:
    with contextlib.ExitStack() as auditors:
        for settings, blob in audits:
            if settings not in open_auditors():  # as it is if the main module opens it on import
                folder, one_in, quote_source = settings
                options: dict[str, Any] = {"one_in": one_in, "quote_source": quote_source}
                auditors.enter_context(Auditor(os.fsdecode(folder), Cursor.load(blob), **options))
        worker._worker_loop(*args, **kwargs)


def install(patches: Patches) -> None:
    iterator = torch.utils.data.dataloader._BaseDataLoaderIter
    stock_next_index: Callable[[Any], Any] = iterator._next_index
    stock_start: Callable[[Any, Any], None] = iterator.__init__

    def next_index(self: Any) -> Any:
        indices = stock_next_index(self)
        positions.ranks.update()
        if _native.steps_is_in_area():  # a loader within a dataset goes on with its numbers
            return indices
        area = None if _has_places(indices) else _native.steps_reserve(False)
        return _Batch(indices, area, positions.describe().range, coverage.is_strict)

    def start(self: Any, loader: Any) -> None:
        """Workers seed NumPy and `random` from the base seed, so no two ranks may share it."""
        with positions.apart(positions.describe().is_in_step):
            stock_start(self, loader)
        if loader.generator is None:
            with positions.apart(True):
                self._base_seed = int(torch.empty((), dtype=torch.int64, device="cpu").random_())

    patches.replace(iterator, "__init__", start)
    patches.replace(iterator, "_next_index", next_index)
    for fetcher in fetch._MapDatasetFetcher, fetch._IterableDatasetFetcher:
        patches.replace(fetcher, "fetch", _fetch_with_numbers(fetcher.fetch))
    patches.replace(worker, "_worker_loop", _WorkerLoop(worker._worker_loop))

"""Per-sample draws that depend on neither the world size nor the workers."""

import threading
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.data

from .._native import DRAW_COST
from ..cursor import Cursor
from ..errors import ExhaustedError, InvalidError, ReuseError
from .run import is_taken_over
from .sampler import Index

_NO_EPOCH = -1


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
        epoch = index.epoch if isinstance(index, Index) else int(self._epoch)
        if epoch == _NO_EPOCH:
            raise ReuseError(
                "the index does not say its epoch, so every epoch would draw alike: give the "
                "dataset seedwell's Sampler directly, or call set_epoch() before each pass"
            )
        if not 0 <= epoch < self.epochs:
            raise ExhaustedError(f"the cursor holds {self.epochs} epochs: open a larger one")
        sample = range(self.size)[index]
        return self._transform(self.dataset[sample], self.cursor.child(epoch * self.size + sample))

    def _transform(self, item: Any, cursor: Cursor) -> Any:
        # Beside a thread that reads ahead, it may be training that moves the generator.
        if is_taken_over() or threading.current_thread() is not threading.main_thread():
            return self.transform(item, cursor)
        before = torch.get_rng_state()
        made = self.transform(item, cursor)
        if not torch.equal(torch.get_rng_state(), before):
            raise ReuseError(
                "the transform drew from PyTorch's default generator, whose numbers depend on the "
                "worker and may repeat across ranks: draw from the transform's cursor, or call "
                "seedwell.torch.enable()"
            )
        return made

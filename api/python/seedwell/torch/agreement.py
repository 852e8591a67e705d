"""Checks that ranks which divide a batch have one cursor, and name different rows.

The first rank to reach a question leaves its answer in the store of torch.distributed. So no rank
waits for another, and of two that disagree the later one says so.
"""

import collections
import os
import warnings
from typing import Any

import torch
import torch.distributed as dist

from ..errors import ConflictError, ReuseError
from ..notices import ReuseWarning
from .patches import Patches
from .positions import ranks

_BACKENDS_WITHOUT_STORE = ("mpi", "fake")
_ROWS_CHECKED = 16

_times_asked: collections.Counter[str] = collections.Counter()


def _has_store() -> bool:
    is_ready = dist.is_available() and dist.is_initialized()
    return is_ready and dist.get_backend() not in _BACKENDS_WITHOUT_STORE


def _new_question(topic: str) -> str:
    """The ranks' first questions on a topic are one question, and so are their second."""
    _times_asked[topic] += 1
    restarts = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")  # the store outlives them
    return f"seedwell/{restarts}/{topic}/{_times_asked[topic]}"


def _first_answer(question: str, own: str) -> tuple[int, str]:
    """The rank that gave it, which may be this one, and the answer."""
    store = dist.distributed_c10d._get_default_store()
    rank, answer = store.compare_set(question, "", f"{dist.get_rank()} {own}").decode().split()
    return int(rank), answer


def _require_one_cursor(topic: str, cursor: str, consequence: str) -> None:
    rank, theirs = _first_answer(_new_question(topic), cursor)
    if theirs != cursor:
        raise ConflictError(
            f"ranks {rank} and {dist.get_rank()} have different cursors, so {consequence}: open it "
            "with the same key on every rank, from one ledger"
        )


def check_order(name: str, world_size: int, checksum: int) -> None:
    """For a shuffle that is divided among all ranks."""
    if _has_store() and 1 < world_size == dist.get_world_size():
        _require_one_cursor(f"order of {name}", str(checksum), "an epoch would lose samples")


class Agreement:
    """Knows the groups of ranks over which DDP or FSDP2 is set up while a run is enabled."""

    def __init__(self, seed: int, offset: int) -> None:
        self._cursor = f"{seed}:{offset}"
        self._groups: set[tuple[int, ...]] = set()
        self._has_checked_rows = False

    def install(self, patches: Patches) -> None:
        from torch.distributed.fsdp._fully_shard._fsdp_common import DataParallelMeshInfo

        ddp = torch.nn.parallel.DistributedDataParallel
        stock_ddp, stock_fsdp = ddp._ddp_init_helper, DataParallelMeshInfo.__post_init__

        def set_up_ddp(model: Any, *args: Any, **kwargs: Any) -> None:
            stock_ddp(model, *args, **kwargs)
            self._add(model.process_group)

        def set_up_fsdp(info: Any) -> None:
            stock_fsdp(info)
            for axis in info.shard_mesh_dim, info.replicate_mesh_dim:
                if axis is not None:
                    self._add(info.mesh.get_group(axis))

        patches.replace(ddp, "_ddp_init_helper", set_up_ddp)
        patches.replace(DataParallelMeshInfo, "__post_init__", set_up_fsdp)

    def _add(self, group: Any) -> None:
        members = tuple(dist.get_process_group_ranks(group))
        if members not in self._groups and _has_store():
            self._groups.add(members)
            topic = f"run of {len(members)} from {members[0]} to {members[-1]}"
            _require_one_cursor(topic, self._cursor, "their data splits would differ")

    def check_rows(self, step: int, rows: range) -> None:
        """Only the run's first update is checked, so that later ones cost nothing."""
        if self._has_checked_rows or not _has_store():
            return
        self._has_checked_rows = True
        question = _new_question(f"rows of {self._cursor}")
        own = str(dist.get_rank() if ranks.leader is None else ranks.leader)
        for row in rows[:_ROWS_CHECKED]:
            rank, theirs = _first_answer(f"{question}/{step}/{row}", own)
            if theirs != own:
                self._tell_of_sharing(rank, f"row {row} of step {step}")
                return

    def _tell_of_sharing(self, rank: int, row: str) -> None:
        fact = f"ranks {rank} and {dist.get_rank()} have both named {row}, so they share numbers"
        if any(rank in members for members in self._groups):
            raise ReuseError(f"{fact}: `samples` counts rows of the global batch, over all ranks")
        warnings.warn(
            f"seedwell: {fact}. Unless they hold copies of the same tensors, name rows of the "
            "global batch, or leave `samples` out, as the stages of a pipeline must",
            ReuseWarning,
            stacklevel=5,
        )

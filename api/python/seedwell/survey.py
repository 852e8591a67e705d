"""Which of a campaign's items are done, which failed and why, and which are running."""

from __future__ import annotations

import contextlib
import json
import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._paths import Path, encode_optional
from .bundles import Bundle
from .client import Client
from .plan import Plan

_NOTABLE = "failed", "running", "conflict", "rerolled"


@dataclass(frozen=True)
class Status:
    """What `seedwell status` says of a plan. The dicts are its JSON, with seeds as strings."""

    name: str
    items: int
    done: int
    failed: int
    missing: str  # the items that are neither done nor running: "0-3,7"
    running: int = 0
    conflicts: int = 0
    rerolled: int = 0
    by_seed: list[dict[str, Any]] = field(default_factory=list)
    batches: list[dict[str, Any]] = field(default_factory=list)
    listed: list[dict[str, Any]] = field(default_factory=list, repr=False)
    withdrawn_runs: list[dict[str, Any]] = field(default_factory=list)


def _joined(words: str | Iterable[str] | None) -> str | None:
    return (words if words is None or isinstance(words, str) else ",".join(words)) or None


def _survey(
    plan: object,
    prefix: str,
    source: Client | Bundle | None,
    receipts: Path | None,
    sync: bool,
    seeds: str | Iterable[str] | None,
    listing: str | Iterable[str],
    array_size: int = 0,
) -> list[Status]:
    handle = None if source is None else source._handle
    client, bundle = (None, handle) if isinstance(source, Bundle) else (handle, None)
    told: list[tuple[str, bytes]] = []
    choice = _joined(seeds), array_size, _joined(listing)
    with source._lock if isinstance(source, Bundle) else contextlib.nullcontext():
        _native.survey(plan, prefix, client, bundle, encode_optional(receipts), sync, *choice, told)
    found: list[Status] = []
    for kind, text in told:
        if kind == "warning":
            warnings.warn(os.fsdecode(text), stacklevel=3)
        elif kind == "plan":
            found.append(Status(**{**json.loads(text), "withdrawn_runs": []}))
        else:
            (found[-1].listed if kind == "item" else found[-1].withdrawn_runs).append(
                json.loads(text)
            )
    return found


def status(
    plan: Plan,
    source: Client | Bundle | None = None,
    *,
    receipts: Path | None = None,
    sync: bool = False,
    seeds: str | Iterable[str] | None = None,
    listing: str | Iterable[str] = _NOTABLE,
    array_size: int = 0,
) -> Status:
    """The plan's progress, by the daemon or a bundle, by a folder of receipts, or by both.

    With a client, it brings `plan` up to date, and with `sync` it uploads the folder's receipts.
    Only the named `seeds` decide an item's state. `listing` chooses the items for `Status.listed`.
    With an `array_size`, `Status.batches` has the missing items as offsets and smaller indices.
    """
    if source is None and receipts is None:
        raise TypeError("status needs a client, a bundle or a folder of receipts")
    with plan._lock:
        return _survey(plan._handle, "", source, receipts, sync, seeds, listing, array_size)[0]


def statuses(
    prefix: str,
    source: Client | Bundle,
    *,
    receipts: Path | None = None,
    sync: bool = False,
    seeds: str | Iterable[str] | None = None,
    listing: str | Iterable[str] = _NOTABLE,
) -> list[Status]:
    """As `status`, for each plan and claim whose name starts with `prefix`."""
    return _survey(None, prefix, source, receipts, sync, seeds, listing)

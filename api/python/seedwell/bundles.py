"""Reading and checking a bundle, drawing its receipts again, and comparing two runs."""

import json
import os
import tempfile
import threading
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import bfloat16
from ._paths import Path, encode_each
from .client import Client, Json
from .errors import InvalidError
from .plan import Plan

_TO_THE_END = -1


class Report(NamedTuple):
    """Four verdicts, each "pass", "fail" or "not checked". True if the whole passes."""

    intact: str
    disjoint: str
    items: str
    receipts: str
    text: str
    findings: Json

    @property
    def verdict(self) -> str:
        """Of the whole: "fail" if a check or a file fails, and otherwise that of `intact`."""
        return str(self.findings["verdict"])

    @property
    def files(self) -> list[Json]:
        """For each file, its "verdict", "summary" and the "runs" that made it."""
        return list(self.findings.get("files", {}).get("each", ()))

    def __bool__(self) -> bool:
        return self.verdict == "pass"

    def __str__(self) -> str:
        return self.text


class Replay(NamedTuple):
    values: NDArray[Any]
    verdict: str  # against the receipt's digest; "not checked" for another offset or a slice


class Comparison(NamedTuple):
    """True if a difference or an overlap was found."""

    found: bool
    text: str
    findings: Json

    def __bool__(self) -> bool:
        return self.found

    def __str__(self) -> str:
        return self.text


class Bundle:
    """The plans and seeds in a bundle from Client.export, read with no daemon.

    A damaged bundle is refused, as is one that `public_key` did not sign. With None for the key,
    anyone could have written what it says.
    """

    def __init__(self, path: Path, public_key: str | None) -> None:
        if public_key is not None:
            _native.check_signature(os.fsencode(path), encode_each(public_key))
        self._handle, time_us, self.plans = _native.bundle_open(os.fsencode(path))
        self.exported = datetime.fromtimestamp(time_us / 1e6, timezone.utc)
        self._lock = threading.Lock()

    def plan(self, name: str | None = None) -> Plan:
        """As it stood at the export. The name may be left out if the bundle has one plan."""
        return Plan(_native.bundle_plan(self._handle, name))

    def whois(self, seed: int, offset: int | None = None) -> Json:
        """As Client.whois, for the bundle's records."""
        with self._lock:
            return dict(json.loads(_native.bundle_whois(self._handle, seed, offset)))


def verify(
    bundle: Path,
    public_key: str | None,
    *,
    files: Path | Iterable[Path] = (),
    report: Path | None = None,
    checkpoints: Path | Iterable[Path] = (),
    inputs: Iterable[Any] = (),
) -> Report:
    """Checks a bundle from Client.export offline, and replays its receipts on this CPU.

    Each of `files` must be traced to the run that made it. `report` names a page of HTML to write.
    The bundle must extend `checkpoints`. `inputs` are arrays that draws took as arguments.
    """
    given = encode_each(checkpoints), tuple(inputs), _native.threads()
    page = None if report is None else os.fsencode(report)
    fields = _native.verify(os.fsencode(bundle), public_key, *given, encode_each(files), page)
    return Report(*fields[:5], json.loads(fields[5]))


def replay(
    source: Path | Client,
    record: int | str,
    *,
    offset: int | None = None,
    start: int | None = None,
    stop: int | None = None,
    inputs: Iterable[Any] = (),
    public_key: str | None = None,
) -> Replay:
    """Draws again what the receipt of that number describes, from a bundle or from the daemon.

    `offset` gives the same call elsewhere, as in another step. `start` and `stop` are flat indices
    of the whole tensor. For a native dropout the values are its mask, true where it drops.
    With `public_key`, a bundle that it did not sign is refused.
    """
    if min(start or 0, stop or 0) < 0:
        raise InvalidError("start and stop count from the first element")
    bundle = None if isinstance(source, Client) else os.fsencode(source)
    if public_key is not None:
        if bundle is None:
            raise InvalidError("public_key goes with a bundle")
        _native.check_signature(bundle, encode_each(public_key))
    client = source._handle if isinstance(source, Client) else None
    is_sliced = (start, stop) != (None, None)
    part = start or 0, _TO_THE_END if stop is None else stop
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        how = tuple(inputs), _native.threads(), os.fsencode(file.name)
        verdict = _native.replay(bundle, client, int(record), offset, is_sliced, part, *how)
        values = np.load(file.name)
    return Replay(values.view(bfloat16()) if values.dtype.kind == "V" else values, verdict)


def diff(first: Path, second: Path, public_keys: str | Iterable[str] = ()) -> Comparison:
    """The first draw at which two runs part. Each is a bundle or a folder of receipts.

    A damaged bundle is refused, as is one that none of `public_keys` signed, if any are given.
    """
    return _compare(first, second, public_keys, False)


def overlap(first: Path, second: Path, public_keys: str | Iterable[str] = ()) -> Comparison:
    """The numbers that two bundles both hold, even if they are of different ledgers.

    The bundles are checked as in diff().
    """
    return _compare(first, second, public_keys, True)


def _compare(
    first: Path, second: Path, public_keys: str | Iterable[str], is_overlap: bool
) -> Comparison:
    keys = encode_each(public_keys)
    unchecked = [
        f"{os.fsdecode(path)}: {why}"
        for path in (first, second)
        if (why := _native.check_signature(os.fsencode(path), keys))
    ]
    found, text, findings = _native.compare(os.fsencode(first), os.fsencode(second), is_overlap)
    text += "".join(f"{line}\n" for line in unchecked)
    return Comparison(found, text, {**json.loads(findings), "not_checked": unchecked})

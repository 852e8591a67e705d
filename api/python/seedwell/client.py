"""A connection to the daemon."""

from __future__ import annotations

import json
import math
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from . import _native
from ._paths import Path, encode_each, encode_optional
from .cursor import DEFAULT_INCREMENT, Cursor
from .errors import InvalidError
from .generator import Generator
from .item import Item
from .notices import tell
from .plan import Plan, as_names
from .seeds import seed_bytes

Json = dict[str, Any]

_RECORDS_AT_ONCE = 4096


class Pool(NamedTuple):
    low: int
    high: int
    position: int  # how many seeds it has issued or passed over


class Synced(NamedTuple):
    files: int
    receipts: int
    flagged: int  # outside their grant, or contradicting another


class Reopened(NamedTuple):
    pools: int
    generators: int
    plans: int


class Client:
    """Talks to a running daemon; see also `seedwell.local` and `seedwell.connect`.

    What is left out comes from SEEDWELL_URL, SEEDWELL_TOKEN, SEEDWELL_STATE, SEEDWELL_CA_FILE and
    SEEDWELL_TIMEOUT. Every call retries under one key for `timeout` seconds. Threads may share a
    client, and so may the child of a fork.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        state: Path | None = None,
        ca_file: Path | None = None,
        timeout: float | None = None,
    ) -> None:
        if timeout is not None and not 0 < timeout <= 86400:
            raise InvalidError(f"the timeout must be above 0 and at most a day, not {timeout} s")
        timeout_ms = math.ceil((timeout or 0) * 1000)
        paths = encode_optional(state), encode_optional(ca_file)
        self._open: object = _native.client_new(url, token, *paths, timeout_ms)

    @property
    def _handle(self) -> object:
        if self._open is None:
            raise InvalidError("the client has been closed")
        return self._open

    def close(self) -> None:
        """Calls that are under way, and cursors that refill, keep the connection until they end."""
        self._open = None

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("a Client holds a token, so it does not pickle: connect in each worker")

    def generator(self, name: str = "default") -> Generator:
        """A handle on `NAME/DEVICE`, or on `NAME/cpu`. Only "default" exists without create()."""
        return Generator(self, name)

    def cursor(
        self,
        generator: str = "default",
        *,
        key: str | None = None,
        increment: int = DEFAULT_INCREMENT,
        refill: bool = False,
    ) -> Cursor:
        """A cursor on a grant: the same numbers for the same key, and new ones without a key."""
        return self.generator(generator).cursor(increment, key=key, refill=refill)

    def plan(
        self,
        name: str,
        items: int | None = None,
        *,
        names: Iterable[str] | None = None,
        first: int = 0,
        seeds: Iterable[str] | None = None,
        max_seed: int | None = None,
        pool: str | None = None,
        replay_of: str | None = None,
        reuse: str | None = None,
    ) -> Plan:
        """Reserves seeds for a number of `items` or for `names`, once; more names add items.

        With `replay_of` and a `reuse` it takes that plan's seeds again. With none of the three it
        fetches the plan.
        """
        if items is not None and names is not None:
            raise InvalidError("give either items or names")
        if 0 in (items, max_seed):
            raise InvalidError("items and max_seed must be at least 1")
        if items is None and names is None and replay_of is None:
            if first or (seeds, max_seed, reuse) != (None, None, None):
                raise InvalidError("give items, names or replay_of to make a plan")
            handle = _native.plan_fetch(self._handle, name)
        else:
            listed = () if names is None else as_names(names, "names")
            seed_names = () if seeds is None else as_names(seeds, "seeds")
            shape = items or 0, listed, first, seed_names, max_seed or 0, pool, replay_of
            handle = _native.plan_make(self._handle, name, *shape, (None, reuse, None))
        plan = Plan(handle)
        tell(plan[plan.first + len(plan) - 1].restore, plan.reuse)
        return plan

    def claim(
        self,
        key: str,
        item: int | None = None,
        *,
        max_seed: int | None = None,
        pool: str | None = None,
    ) -> Item:
        """The whole seed that belongs to a key, or to a numbered item under it."""
        if max_seed is not None and pool is not None:
            raise InvalidError("give either max_seed or pool")
        claimed = Item(*_native.claim(self._handle, key, item, pool, max_seed))
        if claimed.restore:
            tell(claimed.restore, self.plan(claimed.plan).reuse)
        return claimed

    def sync(self, folder: Path, *, again: bool = False) -> Synced:
        """Uploads a folder of receipts. It is safe to repeat."""
        return Synced(*_native.receipts_sync(self._handle, os.fsencode(folder), again))

    def export(
        self,
        path: Path,
        name: str | None = None,
        *,
        prefix: str | None = None,
        checkpoints: Path | Iterable[Path] = (),
    ) -> None:
        """Writes the bundle of one generator, plan or pool, of a prefix, or of the whole ledger.

        It proves that it extends `checkpoints`, which are files of those or earlier bundles.
        """
        _native.export(self._handle, os.fsencode(path), name, prefix, encode_each(checkpoints))

    def public_key(self) -> str:
        """The line that `verify` needs. Keep it apart from the bundles."""
        return _native.public_key(self._handle)

    def checkpoint(self) -> str:
        """The ledger's signed checkpoint, to keep in a file that later bundles must extend."""
        return _native.checkpoint(self._handle)

    def reopen(
        self,
        reason: str,
        *,
        generator: str | None = None,
        plan: str | None = None,
        pool: str | None = None,
        lost: Iterable[Plan] = (),
        accept_risk: bool = False,
    ) -> Reopened:
        """Unseals one generator, plan or pool after a restore, or else all that is sealed.

        Pools leap on from beyond the `lost` plans, which become plans of the ledger again. A small
        pool needs `accept_risk`, with which it may issue lost seeds again. Tokens stay off.
        """
        names = generator, plan, pool
        if names.count(None) < 2:
            raise InvalidError("name at most one generator, plan or pool")
        handles = tuple(each._handle for each in lost)
        return Reopened(*_native.reopen(self._handle, *names, reason, accept_risk, handles))

    def create_pool(self, name: str, low: int, high: int, *, reuse: str | None = None) -> None:
        """A pool of the seeds in [low, high), below 2**31. It skips what others have issued."""
        _native.pool_create(self._handle, name, low, high, (None, reuse, None))

    def pool(self, name: str) -> Pool:
        return Pool(*_native.pool_get(self._handle, name))

    def exclude(
        self, pool: str, seeds: Iterable[int], reason: str, *, key: str | None = None
    ) -> tuple[int, int]:
        """Keeps a pool from issuing these. Gives how many were new, and how many already issued."""
        return _native.pool_exclude(self._handle, pool, seed_bytes(seeds), reason, key)

    def abandon_exclusions(self, pool: str, reason: str, *, key: str | None = None) -> None:
        """Gives up an exclude() that was cut short, so that plans go on. Its rest may be issued."""
        _native.pool_abandon(self._handle, pool, reason, (key, None, None))

    def create_token(self, name: str, rights: str, prefix: str | None = None) -> str:
        """The secret of a new "read", "draw" or "admin" token. It cannot be shown again."""
        return _native.token_create(self._handle, name, rights, prefix)

    def revoke_token(self, name: str) -> None:
        _native.token_revoke(self._handle, name)

    def enable_token(self, name: str) -> None:
        """Lets a token work again after a restore or a fork, which turns them all off."""
        _native.token_enable(self._handle, name)

    # The rest answer in the HTTP API's own JSON, where 64-bit values are decimal strings.

    def whoami(self) -> Json:
        """This client's token: its name and rights, and any prefix and quota."""
        return self.call("GET", "/v1/whoami")

    def whois(self, seed: int, offset: int | None = None) -> Json:
        """Who held a seed, and which grants took one of its offsets."""
        return dict(json.loads(_native.whois(self._handle, seed, offset)))

    def subjects(self, kind: str = "generators", prefix: str | None = None) -> list[Json]:
        """The "generators", "pools", "plans" or "tokens" that the token may see."""
        texts: list[str] = []
        _native.subjects(self._handle, kind, prefix, texts)
        return [json.loads(text) for text in texts]

    def records(
        self,
        *,
        prefix: str | None = None,
        generator: str | None = None,
        pool: str | None = None,
        plan: str | None = None,
        start: int = 0,
    ) -> Iterator[Json]:
        """The ledger's records from number `start`, oldest first, fetched as they are read."""
        while True:
            texts: list[str] = []
            names = prefix, generator, pool, plan
            start = _native.records(self._handle, *names, start, _RECORDS_AT_ONCE, texts)
            yield from map(json.loads, texts)
            if len(texts) < _RECORDS_AT_ONCE:
                return

    def batch(
        self, operations: Iterable[Mapping[str, Any]], *, key: str | None = None
    ) -> list[Json]:
        """Makes many changes in one commit, all or none."""
        body = {"operations": [dict(operation) for operation in operations]}
        return list(self.call("POST", "/v1/batch", body, key=key)["results"])

    def call(
        self, method: str, path: str, body: Json | None = None, *, key: str | None = None
    ) -> Json:
        """Any route of the HTTP API that answers in JSON."""
        text = None if body is None else json.dumps(body, default=operator.index)
        return dict(json.loads(_native.call(self._handle, method, path, text, (key, None, None))))

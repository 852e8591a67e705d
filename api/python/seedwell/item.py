"""An item of a plan, and the task that runs it."""

from __future__ import annotations

import contextlib
import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NoReturn, overload

from . import _native
from ._once import OpensOnce
from ._paths import Path, encode_each, receipts_folder
from .cursor import Cursor
from .errors import InvalidError, NotFoundError

if TYPE_CHECKING:
    from .client import Client

Paths = Path | Iterable[Path]
Names = str | Iterable[str]
Templates = Mapping[Any, Path]


@dataclass(frozen=True)
class Item(OpensOnce):
    """No other item of the ledger has the same low 32 bits in its seed, which are `seed32`.

    An item with several seeds has neither: `item["sim"]` is the item with that seed alone.
    """

    plan: str
    item: int
    seed: int
    seed32: int
    restore: int = 0  # how many restores and forks came before it
    name: str | None = None
    seed_name: str | None = None
    # The last number of its plan, if the item came from Plan.mine.
    _last: int | None = field(default=None, compare=False, repr=False, kw_only=True)

    @staticmethod
    def _of(name: str | None, seeds: Iterable[tuple[str | None, _native._Item]]) -> Item:
        parts = tuple(Item(*fields, name, seed_name) for seed_name, fields in seeds)
        return parts[0] if len(parts) == 1 else _SeveralSeeds(parts)

    def _parts(self) -> tuple[Item, ...]:
        return (self,)

    def _inferred(self, last: int) -> Item:
        return replace(self, _last=last)

    @classmethod
    def inherit(cls, seed_name: str | None = None) -> Item:
        """The item that `seedwell exec` gave this process, with all its seeds or the one named."""
        item = cls._of(*_native.inherit_seeds())
        return item if seed_name is None else item[seed_name]

    @property
    def seeds(self) -> dict[str, int]:
        """Its named seeds."""
        return {part.seed_name: part.seed for part in self._parts() if part.seed_name}

    def __getitem__(self, seed_name: str) -> Item:
        for part in self._parts():
            if part.seed_name == seed_name:
                return part
        names = ", ".join(self.seeds) or "no name"
        raise NotFoundError(f"the item has no seed {seed_name!r}: its seeds have {names}")

    def cursor(self) -> Cursor:
        """An item opens once; see again()."""
        seed = self.seed
        self._mark_open()
        return Cursor._on_item(self.plan, self.item, seed, self.restore)

    def fill(self, template: Path, out: Path) -> None:
        """Writes `out` from a template, as `seedwell exec --template` does."""
        with self._new_task(None, None, (), {template: out}, ()) as task:
            _native.task_start(task)

    def leave_receipt(
        self,
        to: Path | Client,
        exit_status: int = 0,
        detail: Any = None,
        *,
        seeds: Names | None = None,
        command: Names = (),
        outputs: Paths = (),
    ) -> None:
        """Says how the item's task ended, to the daemon or in a folder that is synced later."""
        text = None if detail is None else json.dumps(detail, allow_nan=False)
        folder, client = _destination(to)
        with self._new_task(folder, seeds, command, {}, outputs) as task:
            _end(task, client, exit_status, None, text)

    @overload
    def task(
        self,
        receipts: Path | Client,
        *,
        command: Names = (),
        templates: Templates | None = None,
        outputs: Paths = (),
    ) -> AbstractContextManager[Cursor]: ...

    @overload
    def task(
        self,
        receipts: Path | Client,
        *,
        seeds: Names,
        command: Names = (),
        templates: Templates | None = None,
        outputs: Paths = (),
    ) -> AbstractContextManager[dict[str, Cursor]]: ...

    @contextlib.contextmanager
    def task(
        self,
        receipts: Path | Client,
        *,
        seeds: Names | None = None,
        command: Names = (),
        templates: Templates | None = None,
        outputs: Paths = (),
    ) -> Iterator[Any]:
        """What `seedwell exec` does for a program: gives the cursor, and leaves a receipt.

        With `seeds`, or on an item that has several, it gives the cursors of those in use by name.
        `command` identifies the job, and `templates` maps each template to the file to write.

        Each call is another attempt at the same task, on the same numbers. An item from
        Plan.mine is refused while another task with the same folder of receipts is running it.
        """
        folder, client = _destination(receipts)
        with self._new_task(folder, seeds, command, templates or {}, outputs) as task:
            used = Item._of(*_native.task_seeds(task))._parts()
            cursors = {part.seed_name: part.cursor() for part in used}
            _native.task_start(task)
            _tell_warnings(task)
            exit_status, cause = 0, None
            try:
                is_single = seeds is None and len(self._parts()) == 1
                yield cursors[self.seed_name] if is_single else cursors
            except SystemExit as leaving:
                code = leaving.code
                exit_status = code % 256 if isinstance(code, int) else bool(code)
                raise
            except BaseException as error:
                exit_status, cause = 1, f"raised {type(error).__name__}"
                raise
            finally:
                _end(task, client, exit_status, cause, None)

    @contextlib.contextmanager
    def _new_task(
        self,
        folder: bytes | None,
        seeds: Names | None,
        command: Names,
        templates: Templates,
        outputs: Paths,
    ) -> Iterator[object]:
        parts = tuple(
            (part.seed_name, (part.plan, part.item, part.seed, part.seed32, part.restore))
            for part in self._parts()
        )
        listed = seeds if seeds is None or isinstance(seeds, str) else ",".join(seeds)
        pairs = [path for pair in templates.items() for path in pair]
        lists = ((*encode_each(each), None) for each in (command, pairs, outputs))
        task = _native.task_new((self.name, parts), listed, folder, self._last, *lists)
        try:
            yield task
            _tell_warnings(task)
        finally:
            _native.task_free(task)


class _SeveralSeeds(Item):
    """It has no `seed`, since any value there would be one stage's seed passed off as another's."""

    _each: tuple[Item, ...]

    def __init__(self, parts: Iterable[Item]) -> None:
        each = tuple(parts)
        shared = {name: getattr(each[0], name) for name in ("plan", "item", "name", "_last")}
        vars(self).update(shared, restore=max(part.restore for part in each), _each=each)

    def _refuse(self) -> NoReturn:
        first = self._each[0].seed_name
        raise InvalidError(
            f"the item has the seeds {', '.join(self.seeds)}: choose one, as in item[{first!r}]"
        )

    seed = seed32 = property(_refuse)

    def _parts(self) -> tuple[Item, ...]:
        return self._each

    def _inferred(self, last: int) -> Item:
        return _SeveralSeeds(part._inferred(last) for part in self._each)

    def again(self) -> _SeveralSeeds:
        return _SeveralSeeds(part.again() for part in self._each)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _SeveralSeeds) and self._each == other._each

    def __hash__(self) -> int:
        return hash(self._each)

    def __repr__(self) -> str:
        return f"Item(plan={self.plan!r}, item={self.item}, name={self.name!r}, seeds={self.seeds})"


def _destination(to: Path | Client) -> tuple[bytes | None, object]:
    return (receipts_folder(to), None) if isinstance(to, str | os.PathLike) else (None, to._handle)


def _tell_warnings(task: object) -> None:
    while text := _native.task_warning(task):
        warnings.warn(os.fsdecode(text), RuntimeWarning, stacklevel=4)


def _end(
    task: object, client: object, exit_status: int, cause: str | None, detail: str | None
) -> None:
    if fault := _native.task_end(task, client, exit_status, cause, detail):
        raise NotFoundError(f"the run counts as failed: {os.fsdecode(fault)}")

"""Grants and items open once, since every opening starts from the same numbers."""

import dataclasses
from typing import Any, TypeVar

from .errors import ReuseError

T = TypeVar("T", bound="OpensOnce")


class OpensOnce:
    """The base of a frozen dataclass. Whether it was opened is no field, but a pickle keeps it.

    It cannot change, so a copy is the same object, and opens once between them.
    """

    def again(self: T) -> T:
        """An equal one that has not been opened, for drawing the same numbers on purpose."""
        fields: Any = self
        return dataclasses.replace(fields)  # type: ignore[no-any-return]

    def __copy__(self: T) -> T:
        return self

    def __deepcopy__(self: T, _: object) -> T:
        return self

    def _mark_open(self) -> None:
        opener = object()
        if vars(self).setdefault("_opener", opener) is not opener:
            raise ReuseError(
                f"this {type(self).__name__} has been opened before, and would give the same "
                "numbers: keep what you opened, or use again() to repeat them on purpose"
            )

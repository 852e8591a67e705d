"""One exception for each way in which the library fails."""

from typing import ClassVar


class Error(Exception):
    """The base of them all. `status` is the cause's name in C and in the HTTP API."""

    status: ClassVar[str] = ""


class InvalidError(Error, ValueError):
    """A bad argument, request or program."""

    status = "invalid"


class TooLargeError(Error, ValueError):
    """Input past a stated limit."""

    status = "too-large"


class UnsupportedError(Error):
    """Valid, but this build or device cannot do it."""

    status = "unsupported"


class NotFoundError(Error, LookupError):
    """No such generator, state, pool, plan, token or route."""

    status = "not-found"


class UnauthorizedError(Error):
    """No token, or one that the daemon does not know."""

    status = "unauthorized"


class ForbiddenError(Error):
    """The token lacks the right."""

    status = "forbidden"


class ConflictError(Error):
    """The request clashes with what exists already."""

    status = "conflict"


class ReuseError(Error):
    """Going on could repeat numbers."""

    status = "reuse"


class KeyMismatchError(Error):
    """The key already names another request."""

    status = "key-mismatch"


class ExhaustedError(Error):
    """Past the end of a grant, a pool or a seed's offsets."""

    status = "exhausted"


class CorruptError(Error):
    """A damaged file, blob or database."""

    status = "corrupt"


class FileError(Error, OSError):
    """The operating system refused a read or a write."""

    status = "io"


class NoMemoryError(Error, MemoryError):
    """An allocation failed."""

    status = "no-memory"


class DeviceError(Error):
    """CUDA reported an error."""

    status = "device"


class UnavailableError(Error, ConnectionError):
    """The daemon did nothing: it is unreachable, busy or stopping."""

    status = "unavailable"


class OutcomeUnknownError(Error, ConnectionError):
    """The change may or may not exist: retry with the same key."""

    status = "unknown"


_BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()} | {"bad-method": InvalidError}


def of_status(status: str, message: str) -> Error:
    return _BY_STATUS.get(status, Error)(message)

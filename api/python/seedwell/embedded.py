"""Finding a daemon, or running a private one for as long as some program needs it.

Each program that uses a folder holds a shared lock on its file `users.lock`, which the kernel drops
when the program ends, however it ends. The keeper that started the daemon waits for that lock to
be free, and holds it while it stops the daemon. So a newcomer either keeps the old daemon alive,
or waits and starts the next.
"""

import fcntl
import os
import subprocess
import sys
import warnings

from . import _native
from ._paths import Path
from .client import Client
from .errors import FileError, UnavailableError

_PACKAGE = os.path.dirname(os.path.abspath(__file__))
_MOST_SOCKET_PATH_BYTES = 107

_joined: set[tuple[int, int]] = set()  # the device and inode of each lock that we hold


def connect(
    url: str | None = None,
    token: str | None = None,
    *,
    ca_file: Path | None = None,
    timeout: float | None = None,
) -> Client:
    """The daemon at `url` or SEEDWELL_URL, which must answer. With neither, `local()`."""
    if url is None and token is None and not os.environ.get("SEEDWELL_URL"):
        return local(timeout=timeout)
    return _checked(Client(url, token, ca_file=ca_file, timeout=timeout))


def local(folder: Path | None = None, *, timeout: float | None = None) -> Client:
    """A client of the daemon on `folder`, by default that of `seedwelld`.

    If none is running there, this starts one, which stops when the last program that called this
    has ended. A folder that was copied or put back goes on with fresh seeds, and a RestoreWarning.

    A folder that is named is always the ledger. With none, SEEDWELL_URL comes before the default.
    """
    if url := os.environ.get("SEEDWELL_URL"):
        if folder is None:
            return _checked(Client(timeout=timeout))
        warnings.warn(
            f"local() uses the ledger in {folder}, and not the one at SEEDWELL_URL ({url}): "
            "connect() uses that one",
            stacklevel=2,
        )
    path = os.path.realpath(
        os.path.expanduser(_native.state_folder() if folder is None else folder)
    )
    try:
        os.makedirs(path, 0o700, exist_ok=True)
        _join(path)
        _ensure_daemon(path)
    except UnavailableError:
        raise
    except OSError as error:
        raise FileError(f"cannot use {path} as a state folder: {error}") from None
    return _checked(Client(state=path, timeout=timeout))


def _checked(client: Client) -> Client:
    _native.call(client._handle, "GET", "/v1/checkpoint", None, (None, None, None))
    return client


def _open_lock(folder: str, name: str) -> int:
    return os.open(os.path.join(folder, name), os.O_RDWR | os.O_CREAT, 0o600)


def _join(folder: str) -> None:
    users = _open_lock(folder, "users.lock")
    fcntl.flock(users, fcntl.LOCK_SH)
    status = os.fstat(users)
    if (status.st_dev, status.st_ino) in _joined:
        os.close(users)
    _joined.add((status.st_dev, status.st_ino))


def _is_served(folder: str) -> bool:
    """A daemon holds its folder's `lock` for as long as it lives."""
    lock = _open_lock(folder, "lock")
    try:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        fcntl.flock(lock, fcntl.LOCK_UN)
    except BlockingIOError:
        return True
    finally:
        os.close(lock)
    return False


def _ensure_daemon(folder: str) -> None:
    turn = _open_lock(folder, "start.lock")
    try:
        fcntl.flock(turn, fcntl.LOCK_EX)
        if not _is_served(folder):
            _start_keeper(folder)
    finally:
        # Closing would not be enough if another thread had forked meanwhile.
        fcntl.flock(turn, fcntl.LOCK_UN)
        os.close(turn)


def _start_keeper(folder: str) -> None:
    socket_fits = len(os.fsencode(folder) + b"/seedwell.sock") <= _MOST_SOCKET_PATH_BYTES
    daemon = [os.path.join(_PACKAGE, "seedwelld"), "--state", folder, "--auto-reopen"]
    daemon += ["--listen", "none" if socket_fits else "127.0.0.1:0"]
    keeper = subprocess.run(
        [sys.executable, "-I", "-S", os.path.join(_PACKAGE, "_keeper.py"), folder, *daemon],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    if keeper.stdout != b"ready":
        reason = keeper.stdout.decode(errors="replace").strip()
        raise UnavailableError(f"the daemon on {folder} did not start: {reason}")

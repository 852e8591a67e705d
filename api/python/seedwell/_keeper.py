"""A script: runs a daemon until no program uses its folder; see embedded.py.

    _keeper.py FOLDER COMMAND...

It prints "ready", or else why not, and then closes its output.
"""

import contextlib
import ctypes
import fcntl
import os
import signal
import subprocess
import sys
import time
from typing import NoReturn

PR_SET_PDEATHSIG = 1


def end_with_keeper() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def start(command: list[str]) -> "subprocess.Popen[bytes]":
    with contextlib.suppress(FileNotFoundError):
        os.unlink("url")
    # A program that systemd started has variables that the daemon would take for its own.
    own = ("NOTIFY_SOCKET", "LISTEN_", "WATCHDOG_", "JOURNAL_STREAM")
    env = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    with open("seedwelld.log", "w+", errors="replace") as log:
        daemon = subprocess.Popen(
            command, stdout=log, stderr=log, env=env, preexec_fn=end_with_keeper
        )
        while not os.path.exists("url"):
            if daemon.poll() is not None:
                log.seek(0)
                sys.exit(log.read() or f"it ended with status {daemon.returncode}")
            time.sleep(0.002)
    return daemon


def main(folder: str, *command: str) -> NoReturn:
    # Whatever ends the first program and its descendants must spare the daemon.
    if os.fork():
        os._exit(0)
    os.chdir(folder)
    users = os.open("users.lock", os.O_RDWR)
    daemon = start(list(command))
    with contextlib.suppress(BrokenPipeError):
        os.write(1, b"ready")
    os.closerange(1, 3)
    fcntl.flock(users, fcntl.LOCK_EX)
    daemon.terminate()
    daemon.wait()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Talks to one build of driver.c."""

import os
import subprocess
from dataclasses import dataclass

import numpy as np

from .dtypes import STORAGE, widen


@dataclass(frozen=True)
class Tensor:
    dtype: str
    stored: np.ndarray


@dataclass(frozen=True)
class Draw:
    op: str
    dtype: str
    shape: int | tuple[int, int]
    args: tuple = ()
    seed: int = 2027
    offset: int = 0
    whole: int = 0  # if not 0, the output is the elements from `start` of a draw this long
    start: int = 0


def describe(dtype, shape):
    return f"{dtype}:{'x'.join(map(str, np.atleast_1d(shape)))}"


class Refused(Exception):
    pass


class Driver:
    def __init__(self, *command, isa=None):
        environment = os.environ | ({"SEEDWELL_ISA": isa} if isa else {})
        self.process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.isa = self.process.stdout.readline().decode().strip()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()
        assert self.process.returncode == 0

    def stored(self, draw):
        """The output exactly as it lies in memory."""
        words = [draw.op, describe(draw.dtype, draw.shape), draw.seed, draw.offset]
        words += [draw.whole, draw.start]
        words += [
            describe(a.dtype, a.stored.shape) if isinstance(a, Tensor) else a for a in draw.args
        ]
        self.process.stdin.write(" ".join(map(str, words)).encode() + b"\n")
        for arg in draw.args:
            if isinstance(arg, Tensor):
                self.process.stdin.write(arg.stored.tobytes())
        self.process.stdin.flush()
        verdict = self.process.stdout.readline().decode().strip()
        if verdict != "ok":
            raise Refused(verdict or "the driver stopped")
        out = np.empty(draw.shape, STORAGE[draw.dtype])
        assert self.process.stdout.readinto(out) == out.nbytes
        return out

    def values(self, op, dtype, shape, *args, **where):
        return widen(self.stored(Draw(op, dtype, shape, args, **where)), dtype)

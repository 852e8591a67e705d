"""The command line, as the tests of `draw` and `run` call it."""

import json
import os
import subprocess

import numpy as np
import pytest


class Seedwell:
    def __init__(self, program, folder):
        self.program, self.folder, self.env = program, folder, {}

    def start(self, *words, **options):
        command = [self.program, *map(str, words)]
        env = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache"), **self.env}
        return subprocess.Popen(command, cwd=self.folder, env=env, **options)

    def call(self, *words, **options):
        process = self.start(*words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)
        out, errors = process.communicate(timeout=120)
        return process.returncode, out, errors.decode()

    def __call__(self, *words):
        code, out, errors = self.call(*words)
        assert (code, errors) == (0, "")
        return out

    def json(self, *words):
        return json.loads(self(*words, "--json"))

    def refuses(self, *words, **options):
        """Returns the message."""
        code, out, errors = self.call(*words, **options)
        assert code in (1, 2) and not out, errors
        return errors

    def draw(self, *words):
        self("draw", *words, "--out", "drawn.npy")
        return np.load(self.folder / "drawn.npy")

    def run(self, text, *words):
        """Returns the outputs by name."""
        (self.folder / "test.swl").write_text(text)
        report = self.json("run", "test.swl", *words, "--out", "outputs")
        return {each["output"]: np.load(self.folder / each["out"]) for each in report["outputs"]}

    def peak_bytes(self, *words):
        """Of the command alone: a child of Python would start with Python's own peak."""
        process = self.start(*words, stdout=subprocess.DEVNULL)
        peak = 0
        while process.poll() is None:
            with open(f"/proc/{process.pid}/status") as status:
                peaks = [int(line.split()[1]) for line in status if line.startswith("VmHWM")]
            peak = 1024 * peaks[0] if peaks else peak
        assert process.returncode == 0 and peak
        return peak


@pytest.fixture
def seedwell(build, tmp_path):
    return Seedwell(build / "seedwell", tmp_path)


@pytest.fixture
def connected(seedwell, daemon):
    seedwell.env = daemon.client_env
    return seedwell

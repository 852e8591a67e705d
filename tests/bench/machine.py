"""Describes this machine, and the versions of the peers that are installed on it."""

import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from report import BUILD

sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))
import postgres  # noqa: E402

PACKAGES = {
    "NumPy": "numpy",
    "SciPy": "scipy",
    "PyTorch": "torch",
    "transformers": "transformers",
    "Paddle": "paddlepaddle",
    "oneMKL": "mkl",
    "randompack": "randompack",
}


def output(*command: object) -> str:
    env = os.environ | {"LC_ALL": "C", "PYTHONPATH": str(BUILD / "python")}
    return subprocess.check_output([*map(str, command)], env=env, text=True).strip()


def cpu_name() -> str:
    return output("lscpu").split("Model name:")[1].splitlines()[0].strip()


def description(cpu: str) -> str:
    def release(*command: object) -> str:
        return next(re.finditer(r"\d+(\.\d+)+", output(*command)))[0]

    isa = output(sys.executable, "-c", "import seedwell; print(seedwell.isa())")
    kind = "a virtual machine" if "Hypervisor vendor" in output("lscpu") else "a machine"
    versions = {name: version(package).partition("+")[0] for name, package in PACKAGES.items()}
    versions["GSL"] = release("gsl-config", "--version")
    versions["Redis"] = release("redis-server", "--version")
    versions["PostgreSQL"] = release(postgres.BIN, "--version")
    return (
        f"The figures are from {kind} with {len(os.sched_getaffinity(0))} cores ({cpu}), on"
        f" which Seedwell runs its `{isa}` kernels.\n"
        f"It has {platform.freedesktop_os_release()['PRETTY_NAME']},"
        f" GCC {release('gcc', '-dumpfullversion')} and Python {platform.python_version()}.\n"
        f"The peers are {', '.join(map(' '.join, versions.items()))}."
    )

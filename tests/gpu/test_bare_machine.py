"""The project of ./dev gpu-check builds with nothing but a compiler, CMake and the CUDA toolkit."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from paths import matching

HERE = Path(__file__).parent
TOOLS = ("nvcc", "gcc", "g++", "make", "dpkg-query")
SYSTEM_PACKAGES = ("libc6", "libc6-dev", "linux-libc-dev", "libgcc-s1", "libstdc++6")

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, TOOLS)), reason=f"needs {', '.join(TOOLS)}"
)


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def lines_of(*command):
    return run(*command, check=True).stdout.splitlines()


@pytest.fixture(scope="module")
def sysroot(tmp_path_factory):
    """Links to the files of libc, Linux, libstdc++ and GCC alone. bin/ has compilers for it."""
    root = tmp_path_factory.mktemp("sysroot")
    drivers = {name: Path(shutil.which(name)).resolve() for name in ("gcc", "g++")}
    parts = [*drivers.values()]
    parts += [lines_of("g++", f"-print-prog-name={name}")[0] for name in ("cc1", "cc1plus")]
    parts += [
        lines_of("g++", f"-print-file-name={name}")[0] for name in ("libgcc.a", "libstdc++.a")
    ]
    packages = [line.split(": ")[0] for line in lines_of("dpkg-query", "--search", *parts)]
    for name in {*lines_of("dpkg-query", "--listfiles", *SYSTEM_PACKAGES, *packages)}:
        if name.startswith("/") and os.path.isfile(name):
            (root / name[1:]).parent.mkdir(parents=True, exist_ok=True)
            (root / name[1:]).symlink_to(name)

    # GCC also searches the library folders beside its own program, so a link to it would not do.
    (root / "bin").mkdir(exist_ok=True)
    for name, driver in drivers.items():
        copy = root / driver.relative_to("/")
        copy.unlink()
        shutil.copy(driver, copy)
        wrapper = root / "bin" / name
        wrapper.write_text(f'#!/bin/sh\nexec "{copy}" --sysroot="{root}" "$@"\n')
        wrapper.chmod(0o755)
    return root


@pytest.fixture
def environment(sysroot):
    """No variable adds a search path, and nvcc too finds the confined compilers first."""
    return {"PATH": f"{sysroot}/bin:{os.environ['PATH']}", "CC": "gcc", "CXX": "g++"}


@pytest.mark.parametrize("compiler", ["gcc", "g++", "nvcc"])
@pytest.mark.parametrize(("include", "flags"), [("#include <utlist.h>", []), ("", ["-lcrypto"])])
def test_other_headers_and_libraries_are_hidden(environment, tmp_path, compiler, include, flags):
    (tmp_path / "main.c").write_text(f"{include}\nint main(void) {{ return 0; }}\n")
    assert run("gcc", "main.c", *flags, cwd=tmp_path).returncode == 0
    confined = run(compiler, "main.c", *flags, cwd=tmp_path, env=environment)
    assert confined.returncode != 0
    assert ("utlist.h" if include else "-lcrypto") in confined.stderr


@pytest.mark.compiles
def test_every_program_compiles_and_links(environment, tmp_path):
    # Nothing is optimised, and the device's code stops at PTX for one architecture.
    settings = {
        "BUILD_TYPE": "None",
        "CUDA_ARCHITECTURES": "90-virtual",
        "CUDA_FLAGS": "-Xcicc -O0",
        "IGNORE_PREFIX_PATH": "/;/usr;/usr/local",
        "DISABLE_FIND_PACKAGE_PkgConfig": "ON",
    }
    options = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
    for arguments in (
        ["-S", HERE, "-B", tmp_path, "-G", "Unix Makefiles", *options],
        ["--build", tmp_path, "-j", str(len(os.sched_getaffinity(0)))],
    ):
        result = run("cmake", *arguments, env=environment)
        assert result.returncode == 0, result.stderr
    checks = [source.stem for source in matching(HERE, "check_*.c")]
    for program in ("gpu_probe", "gpu_runtime", "gpu_speed", *checks):
        assert os.access(tmp_path / program, os.X_OK)

"""./dev gpu-check, as far as it goes without a GPU. ctest runs its checks on the stepped device."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from paths import matching

HERE = Path(__file__).parent


def run(*command, **environment):
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_without_a_gpu_it_fails_at_once_and_says_why(root, tmp_path):
    if any(map(os.path.exists, ["/dev/nvidiactl", "/dev/dxg"])):
        pytest.skip("this machine has a GPU")
    result = run(root / "dev", "gpu-check", SEEDWELL_GPU_BUILD=str(tmp_path / "build"))
    assert (result.returncode, result.stdout) == (1, "")
    assert "no NVIDIA GPU" in result.stderr
    assert not (tmp_path / "build").exists()


@pytest.fixture
def pretend(root, tmp_path):
    """Runs the script over stand-ins for the tools and the programs. Gives its closing list."""
    tools, build = tmp_path / "bin", tmp_path / "build"
    checks = [source.stem for source in matching(HERE, "check_*.c")]

    def gpu_check(*arguments, **scripts):
        for folder, names in (
            (tools, ["nvidia-smi", "cmake", "compute-sanitizer", "python3"]),
            (build, ["gpu_probe", "gpu_runtime", "gpu_speed", *checks]),
        ):
            folder.mkdir(exist_ok=True)
            for name in names:
                (folder / name).write_text(f"#!/bin/sh\n{scripts.get(name.replace('-', '_'), '')}")
                (folder / name).chmod(0o755)
        path = f"{tools}:{os.environ['PATH']}"
        result = run(
            root / "dev", "gpu-check", *arguments, PATH=path, SEEDWELL_GPU_BUILD=str(build)
        )
        return result.returncode, result.stdout.rpartition("== after")[2].splitlines()[1:]

    return gpu_check


def test_the_closing_list_has_every_skip_miss_and_failure(pretend):
    assert pretend() == (0, ["Every check that ran passed."])
    assert pretend(
        check_random="echo skipped a large fill",
        check_tensor="exit 3",
        gpu_speed="echo 'bits  MISSED: cuRAND'",
        python3='case $1 in check_enable.py) echo "skipped the package";; esac',
    ) == (
        1,
        [
            "missed a speed target in speed: bits  MISSED: cuRAND",
            "skipped in check_random: a large fill",
            "skipped in check_enable: the package",
            "FAILED: check_tensor",
        ],
    )
    status, lines = pretend("--quick", python3="exit 1")
    assert status == 0 and "the timings" in lines[0] and "skipped the Python package" in lines[1]


def test_a_sanitizer_that_refuses_the_device_is_a_skip_and_its_findings_are_failures(pretend):
    status, lines = pretend(compute_sanitizer="exit 1")
    assert status == 0 and lines[0].startswith("skipped the memory checks")
    finds = 'case "$*" in *check_counts*) exit 1;; esac'
    assert pretend(compute_sanitizer=finds) == (1, ["FAILED: check_counts under memcheck"])


def test_a_wheel_is_what_the_python_checks_import(pretend, tmp_path):
    wheel = tmp_path / "seedwell-0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("seedwell/__init__.py", "print('skipped nothing but the wheel')")
        archive.writestr("seedwell-0.dist-info/METADATA", "Name: seedwell\nVersion: 0\n")
        archive.writestr("seedwell-0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        archive.writestr("seedwell-0.dist-info/RECORD", "")
    python3 = f"""case $1 in
        -m) exec {sys.executable} "$@";;
        check_python.py) exec {sys.executable} -c 'import seedwell';;
    esac"""
    status, lines = pretend("--wheel", wheel, python3=python3)
    assert (status, lines[0]) == (0, "skipped in check_python: nothing but the wheel")


def test_a_program_starts_without_cuda_and_gets_a_clear_error(build):
    program = build / "tests/gpu/check_random"
    result = run(program, "--quick", CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 1
    assert "cuda:0 is not available: " in result.stderr
    for binary in (program, build / "libseedwell_kernels.so"):
        needed = [
            line for line in run("readelf", "-d", binary).stdout.splitlines() if "NEEDED" in line
        ]
        assert needed and not any("libcu" in line or "stdc++" in line for line in needed)


@pytest.mark.parametrize("check", ["random", "tensor"])
def test_one_wrong_bit_on_the_device_fails_the_comparison(build, check):
    result = run(build / f"tests/gpu/check_{check}_corrupted", "--quick")
    assert result.returncode == 1
    assert "byte 0 of the output is" in result.stdout
    assert " checks, 1 failed" in result.stdout


@pytest.mark.frameworks
def test_the_race_with_pytorch_runs_on_the_cpu(build):
    result = run(sys.executable, HERE / "check_speed_torch.py", build, "cpu", "10")
    assert result.returncode == 0, result.stderr
    raced = re.findall(r"^(\w+) +torch\.", result.stdout, re.M)
    left_to_it = re.findall(r'"(\w+)", \w+, ARITHMETIC, NO_PEER', (HERE / "speed.c").read_text())
    assert left_to_it and set(left_to_it) <= set(raced) and "torch-cuda" in result.stdout

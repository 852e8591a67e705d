"""How CMake finds nvcc, and what it says when it cannot."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

NVCC = shutil.which("nvcc")
needs_nvcc = pytest.mark.skipif(not NVCC, reason="needs nvcc")


@pytest.fixture
def configure(root, tmp_path):
    """Configures the kernels in one folder, with nvcc off the PATH."""
    path = [p for p in os.environ["PATH"].split(":") if not (Path(p) / "nvcc").exists()]
    if not shutil.which("cc", path=":".join(path)):
        pytest.skip("nvcc lies beside cc")

    def run(*options, **environment):
        command = [shutil.which("cmake"), "-S", root, "-B", tmp_path / "build", *options]
        result = subprocess.run(
            [*command, "-DSEEDWELL_SERVICE=OFF", "-DSEEDWELL_TESTS=OFF"],
            env={"PATH": ":".join(path), **environment},
            capture_output=True,
            text=True,
        )
        return result.returncode, " ".join(result.stderr.split())

    return run


def architectures(tmp_path):
    commands = (tmp_path / "build/compile_commands.json").read_text()
    return set(re.findall(r"sm_\d+", commands))


def test_on_fails_and_auto_says_so_without_a_working_nvcc(configure, tmp_path):
    folders = ["/usr/local/cuda/bin", "/opt/cuda/bin", "/usr/local/bin"]
    status, said = configure(f"-DCMAKE_IGNORE_PATH={';'.join(folders)}")
    assert status == 0 and "building without CUDA: nvcc was not found" in said
    status, said = configure(CUDACXX=shutil.which("false"))
    assert status == 0 and "Warning" in said and "cannot compile a test program" in said
    status, said = configure("-DSEEDWELL_CUDA=ON")
    assert status == 1 and "SEEDWELL_CUDA is on, but nvcc was not found" in said
    assert configure("-DSEEDWELL_CUDA=OFF") == (0, "")


@needs_nvcc
def test_a_folder_that_lacked_nvcc_finds_it_off_the_path_and_takes_cudaarchs(configure, tmp_path):
    assert configure(CUDACXX=shutil.which("false"))[0] == 0
    assert not architectures(tmp_path)
    assert configure(CUDA_HOME=str(Path(NVCC).parents[1])) == (0, "")
    assert architectures(tmp_path) == {"sm_80", "sm_90"}
    assert configure(CUDAARCHS="86-real") == (0, "")
    assert architectures(tmp_path) == {"sm_86"}


@needs_nvcc
@pytest.mark.parametrize("flag", ["--use_fast_math", "--ftz=true", "-G"])
def test_a_kernel_of_the_users_does_not_compile_with_fast_math(root, tmp_path, flag):
    (tmp_path / "user.cu").write_text(
        "#include <seedwell/sample.h>\n"
        "__global__ void fill(float *out) { sw_normal_f32x4(1, 0, threadIdx.x, out); }\n"
    )
    includes = [f"-I{root / folder}/include" for folder in ("kernels", "generator")]
    result = subprocess.run(
        [NVCC, "-cubin", flag, *includes, "user.cu"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (result.returncode == 0) == (flag == "-G"), result.stderr
    assert ("sw_samplers_need_nvcc_without_fast_math" in result.stderr) == (flag != "-G")

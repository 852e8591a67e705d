"""The examples on the kernels' pages compile and succeed."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from manual import fenced

HEADERS = ("counts", "order", "layouts", "mt19937_64", "random", "tensor_ops")

# What the fragments take for granted.
SETTING = """
#include <stdio.h>
#include <stdlib.h>
float data[4096 * 1024], more[2][64];
bool bools[2][64];
uint64_t seed = 1, offset = 8, increment = 400, count = 64, draws[64];
sw_tensor out, x, y, keep, mask;
sw_error error;
static void set_up(void)
{
    out = x = sw_vector_of(more[0], SW_F32, 64);
    y = sw_vector_of(more[1], SW_F32, 64);
    keep = sw_vector_of(bools[0], SW_BOOL, 64);
    mask = sw_vector_of(bools[1], SW_BOOL, 64);
}
"""


def blocks(root, page, language):
    found = fenced(root / "docs" / page, language)
    assert found
    return found


def compile_example(root, fragment, *options, more=""):
    body = re.sub(r"^#include.*", "", fragment, flags=re.M)
    source = "".join(f"#include <seedwell/{name}.h>\n" for name in HEADERS) + SETTING + more
    # A fragment's own `error` is unset after a success, and it prints that after a failure.
    source += f"int main(void) {{ set_up(); {{\n{body}\n}} return error.status; }}"
    folders = [
        f"-I{f}" for part in ("kernels", "generator") for f in (root / part).rglob("include")
    ]
    command = ["cc", "-std=c11", "-Werror", *folders, "-x", "c", "-", "-x", "none", *options]
    subprocess.run(command, input=source, text=True, check=True)


@pytest.mark.parametrize(
    "page", ["kernels.md", "tensor-ops.md", "layouts.md", "engine.md", "counts.md", "choosing.md"]
)
def test_c_examples_succeed(root, build, tmp_path, page):
    for fragment in blocks(root, page, "c"):
        program = tmp_path / "example"
        library = build / "libseedwell_kernels.so"
        compile_example(root, fragment, library, f"-Wl,-rpath,{build}", "-o", program)
        done = subprocess.run([program], capture_output=True, check=True)
        assert not done.stderr


def test_cuda_examples_compile(root):
    if not (nvcc := shutil.which("nvcc")):
        pytest.skip("there is no CUDA toolkit")
    more = """#include <cuda_runtime_api.h>
        void *device_pointer; cudaStream_t stream; cudaGraph_t graph;\n"""
    toolkit = Path(nvcc).resolve().parents[1] / "include"
    for fragment in blocks(root, "cuda.md", "c"):
        compile_example(root, fragment, "-fsyntax-only", "-isystem", toolkit, more=more)


def test_the_layouts_commands_succeed(root, build):
    (script,) = blocks(root, "layouts.md", "sh")
    shown = subprocess.check_output(["/bin/sh", "-ec", script], env={"PATH": str(build)}, text=True)
    assert "0.399" in shown  # the first value of torch.rand on CUDA under seed 0

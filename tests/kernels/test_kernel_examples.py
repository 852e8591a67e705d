"""The examples on the kernels' pages compile and succeed."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from manual import fenced

HEADERS = ("counts", "order", "layouts", "mt19937_64", "observers", "random", "tensor_ops")
PAGES = ("kernels", "distributions", "tensor-ops", "layouts", "engine", "counts", "choosing")

# What the fragments take for granted.
SETTING = """
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
float data[4096 * 1024], more[2][64], alpha = 3;
bool bools[2][64];
uint64_t seed = 1, offset = 8, increment = 400, count = 64, draws[64];
sw_tensor out, x, y, keep, mask, shapes;
sw_error error;
static void set_up(void)
{
    out = x = sw_vector_of(more[0], SW_F32, 64);
    y = sw_vector_of(more[1], SW_F32, 64);
    shapes = sw_vector_of(&alpha, SW_F32, 1);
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
    source += f"int main(void) {{ set_up(); {{\n{body}\n}}\n"
    source += "fputs(error.message, stderr); return error.status; }"
    folders = [f"-I{root / part / 'include'}" for part in ("api", "kernels", "generator")]
    command = ["cc", "-std=c11", "-Werror", *folders, "-x", "c", "-", "-x", "none", *options]
    subprocess.run(command, input=source, text=True, check=True)


@pytest.fixture
def run_example(root, build, tmp_path):
    def run(fragment, more="", library="libseedwell_kernels.so", **options):
        program = tmp_path / "example"
        linking = build / library, f"-Wl,-rpath,{build}"
        compile_example(root, fragment, *linking, "-o", program, more=more)
        done = subprocess.run([program], capture_output=True, text=True, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


@pytest.mark.parametrize("page", PAGES)
def test_c_examples_succeed(root, run_example, page):
    for fragment in blocks(root, f"{page}.md", "c"):
        run_example(fragment)


def test_the_observer_prints_the_draw(root, run_example):
    (example,) = blocks(root, "observers.md", "c")
    callback, statements = example.split("\n}\n")
    assert run_example(statements, more=callback + "}") == "normal at offset 8\n"


def test_the_program_runs_from_c(root, run_example, daemon):
    (example,) = blocks(root, "programs.md", "c")
    more = """#include <seedwell/program.h>
        #include <seedwell/generator.h>
        sw_client *client; sw_grant grant;\n"""
    connect = "sw_client_new(NULL, &client, &error);\n"
    report = 'printf("%d", (int)sw_tensor_count(pruned));'
    options = {"cwd": root / "docs/examples", "env": daemon.client_env}
    assert run_example(connect + example + report, more, "libseedwell.so", **options) == "1048576"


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


def test_the_command_with_a_tensor_parameter(root, build, tmp_path):
    np.save(tmp_path / "shapes.npy", [0.001, 1.0, 250.0])
    (script,) = blocks(root, "distributions.md", "sh")
    subprocess.run(["/bin/sh", "-ec", script], cwd=tmp_path, env={"PATH": str(build)}, check=True)


def test_the_page_on_programs_quotes_its_example_and_error(root, build, tmp_path):
    page = (root / "docs/programs.md").read_text()
    text = (root / "docs/examples/layer.swl").read_text()
    (tmp_path / "layer.swl").write_text(text.replace("std=", "sd="))
    command = [build / "seedwell", "run", "layer.swl", "--seed", "1"]
    message = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
    assert f"```\n{text}```" in page and f"```\n{message}```" in page

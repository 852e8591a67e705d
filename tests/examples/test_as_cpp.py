"""The manual's C examples are also standard C++20, since many readers paste them into that."""

import re
import subprocess

import pytest
from manual import fenced
from paths import ROOT

pytestmark = pytest.mark.quick

# tests/install builds the programs of rng.md.
PAGES = [p for p in sorted((ROOT / "docs").glob("*.md")) if fenced(p, "c") and p.name != "rng.md"]

# What the fragments take for granted.
SETTING = """
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
extern float data[];
uint64_t seed, offset, increment, count, draws[64];
sw_tensor out, x, y, keep, mask, shapes;
sw_client *client;
sw_cursor *cursor;
sw_grant grant;
sw_error error;
void *device_pointer, *stream, *graph;
int cudaMalloc(...), cudaMemcpy(...), cudaStreamBeginCapture(...), cudaStreamEndCapture(...);
int cudaMemcpyHostToDevice, cudaStreamCaptureModeGlobal;
"""
FUNCTION = re.compile(r"^\w[^\n;=]*\)\n\{\n.*?^\}\n", re.M | re.S)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_c_examples_compile_as_cpp(root, page):
    folders = [root / top / "include" for top in ("api", "generator", "kernels")]
    headers = [h.name for f in folders for h in f.glob("seedwell/*.h") if h.name != "sample.h"]
    source = "".join(f"#include <seedwell/{name}>\n" for name in headers) + SETTING
    for number, fragment in enumerate(fenced(page, "c")):
        functions, statements = "".join(FUNCTION.findall(fragment)), FUNCTION.sub("", fragment)
        source += f"{functions}void example{number}() {{\n{statements}}}\n"
    command = ["c++", "-std=c++20", "-pedantic-errors", "-fsyntax-only", "-xc++", "-"]
    subprocess.run([*command, *(f"-I{f}" for f in folders)], input=source, text=True, check=True)

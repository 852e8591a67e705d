"""A short libFuzzer run on the compiler with its executors, and on the .npy reader.

SEEDWELL_FUZZ_SECONDS makes it longer."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(not shutil.which("clang"), reason="needs Clang and libFuzzer")

ARCHIVES = "sw_kernels", "sw_observers", "sw_engines", "sw_base"
SYNTAX = """update output steps input( const( shape= dtype= whole= start= layout= grid_cap= forward=
    paddle-cpu paddle-gpu torch-cuda bf16 u8 complex64 inf nan 1e30 18446744073709551616"""
SMALL_PROGRAM = """steps 2
k = const([1, 2.5, 3], dtype=f16)
x = normal(0, 2, shape=[2, 3], layout=torch-cuda, grid_cap="H100")
d = dropout(x, p=0.25)
g = dropout_backward(x, forward=d)
m = bernoulli(k)
c = categorical(k, shape=[5], whole=9, start=2)
update k = where(m, k, 0)
output g, c, k
"""


def build_fuzzer(name, sources, build, folder):
    """Instruments `sources`, and takes the rest of the kernels from the build as they are."""
    commands = json.loads((build / "compile_commands.json").read_text())
    command = next(c["command"] for c in commands if c["file"].endswith("program/compiler.c"))
    libraries = [next(build.glob(f"[gk]*/**/lib{archive}.a")) for archive in ARCHIVES]
    if "-DSW_HAVE_CUDA=1" in command:
        known = next(build.glob("CMakeFiles/*/CMakeCUDACompiler.cmake")).read_text()
        folders = re.search(r'CUDA_IMPLICIT_LINK_DIRECTORIES "(.*)"', known)[1].split(";")
        libraries += [*(f"-L{path}" for path in folders), "-lcudart_static"]
    flags = "-O1", "-g1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"
    includes = re.findall(r" (-I\S+|-D_GNU_SOURCE)", command)
    target = Path(__file__).with_name(f"{name}.c")
    subprocess.run(
        ["clang", *flags, *includes, target, *sources, *libraries, "-o", folder / name], check=True
    )
    return folder / name


def fuzz(program, corpus, words):
    dictionary = corpus.parent / "dictionary"
    dictionary.write_text("".join(f'"{word}"\n' for word in words))
    seconds = os.environ.get("SEEDWELL_FUZZ_SECONDS", "3")
    options = f"-max_total_time={seconds}", "-max_len=2048", "-timeout=60", f"-dict={dictionary}"
    # Older sanitizer runtimes cannot cope with the address randomisation of newer kernels.
    result = subprocess.run(
        ["setarch", "-R", program, *options, corpus],
        cwd=corpus.parent,
        capture_output=True,
        errors="replace",
    )
    assert result.returncode == 0, result.stderr[-6000:]
    print(result.stderr.splitlines()[-1])


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus").mkdir()
    return tmp_path / "corpus"


def test_any_text_is_refused_or_runs_alike_on_both_executors(root, build, corpus):
    for example in root.glob("docs/examples/*.swl"):
        (corpus / example.name).write_text(
            example.read_text().replace("1024", "24").replace("1000", "3")
        )
    (corpus / "small.swl").write_text(SMALL_PROGRAM)
    listing = subprocess.check_output([build / "seedwell", "draw", "--help"], text=True)
    ops = [f"{op}(" for op in re.findall(r"^  (\w+) ", listing, re.M)]
    sources = [*root.glob("kernels/program/*.c"), root / "kernels/core/arg.c"]
    fuzz(build_fuzzer("fuzz_program", sources, build, corpus.parent), corpus, SYNTAX.split() + ops)


def test_any_bytes_are_refused_or_read_as_an_array(root, build, corpus):
    array = np.arange(6).reshape(2, 3)
    for name, form in ("c", array), ("f", array.astype(">c8").T), ("scalar", np.bool_(1)):
        np.save(corpus / name, form)
    sources = [root / "kernels/program/npy_read.c"]
    words = "'descr'", "'shape'", "'fortran_order'", "True", "False", "|V2", "72057594037927936"
    fuzz(build_fuzzer("fuzz_npy", sources, build, corpus.parent), corpus, words)

"""What can be read off the native and tensor kernels' code without a GPU.

Each file is compiled to PTX with the very command that the build uses.
"""

import json
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytestmark = pytest.mark.compiles

ROUNDING = {"add", "sub", "mul", "mad", "fma", "div", "rcp", "sqrt"}
APPROXIMATE = {"rsqrt", "sin", "cos", "lg2", "ex2", "tanh"}
FLOAT = re.compile(r"(b?f16(x2)?|f32(x2)?|f64|tf32)$")


def instructions(ptx):
    code = re.sub(r"//.*", "", ptx)
    return set(re.findall(r"(?<![\w.%$])[a-z][a-z0-9]*(?:\.\w+)+", code))


def inexact(ptx):
    """Without a stated rounding, ptxas is free to fuse a multiply with an add."""
    found = set()
    for instruction in instructions(ptx):
        name, *modifiers = instruction.split(".")
        unrounded = name in ROUNDING and any(map(FLOAT.match, modifiers)) and "rn" not in modifiers
        if unrounded or name in APPROXIMATE or {"approx", "full", "ftz"} & set(modifiers):
            found.add(instruction)
    return found


def entries(ptx):
    bodies = ptx.split(".entry ")[1:]
    return {re.match(r"_Z\d+(\w+?)_entry", body)[1]: body for body in bodies}


def name_of(source):
    return f"{source.parent.name}-{source.stem}"


@pytest.fixture(scope="module")
def commands(build, root):
    listed = json.loads((build / "compile_commands.json").read_text())
    found = {name_of(Path(each["file"])): each for each in listed if "-x cu" in each["command"]}
    if not found:
        pytest.skip("this build has no CUDA")
    assert sorted(found) == sorted(map(name_of, (root / "kernels").rglob("*.cu")))
    del found["layouts-grid_kernel"]  # it imitates the frameworks, approximations included
    return found


def to_ptx(command, out, source=None, change=lambda words: words):
    words = [w for w in shlex.split(command["command"]) if not w.startswith("--generate-code")]
    words = [*words[: words.index("-x")], "-ptx", source or command["file"], "-o", out]
    subprocess.run(change(words), cwd=command["directory"], check=True)
    return out.read_text()


@pytest.fixture(scope="module")
def compiled(commands, tmp_path_factory):
    """Each file's PTX, and what ptxas says of it."""
    folder = tmp_path_factory.mktemp("ptx")

    def compile_one(name):
        out = folder / f"{name}.ptx"
        ptx = to_ptx(commands[name], out)
        nvcc = next(w for w in shlex.split(commands[name]["command"]) if w.endswith("nvcc"))
        report = subprocess.run(
            [nvcc, "-cubin", "-arch=sm_90", "-Xptxas=-v", out, "-o", f"{out}.cubin"],
            capture_output=True,
            text=True,
            check=True,
        )
        return ptx, report.stderr

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(compile_one, commands))
    return tuple("".join(texts) for texts in zip(*results, strict=True))


def test_no_operation_is_approximate_flushing_or_contractable(compiled):
    ptx = compiled[0]
    assert {"fma.rn.f32", "mul.rn.f32", "add.rn.f64", "sqrt.rn.f32"} <= instructions(ptx)
    assert inexact(ptx) == set()
    assert set(re.findall(r"\.extern \.func (\w+)", ptx)) == {"__assertfail"}


@pytest.mark.parametrize(
    ("dropped", "added", "expected"),
    [
        ("", [], {"lg2.approx.f32"}),
        ("--fmad=false", [], {"lg2.approx.f32", "mul.f32"}),
        ("--prec-div=true", ["--prec-div=false"], {"lg2.approx.f32", "div.full.f32"}),
        ("--ftz=false", ["--ftz=true"], {"lg2.approx.ftz.f32", "mul.rn.ftz.f32", "div.rn.ftz.f32"}),
    ],
)
def test_a_planted_operation_or_a_lost_flag_is_caught(commands, tmp_path, dropped, added, expected):
    source = tmp_path / "planted.cu"
    source.write_text("__global__ void planted(float *x) { x[0] = __log2f(x[1] * x[2] / x[3]); }")
    ptx = to_ptx(
        commands["random-native"],
        tmp_path / "planted.ptx",
        source,
        lambda words: [word for word in words if word != dropped] + added,
    )
    assert inexact(ptx) == expected


def test_kernels_stay_in_registers(compiled):
    ptx, report = compiled
    frames = dict(re.findall(r"properties for _Z\d+(\w+?)_entry\w+\s+(\d+) bytes stack", report))
    assert set(frames) == set(entries(ptx))
    # A shuffle of at most 256 items indexes an array of them.
    assert {name for name in frames if frames[name] != "0"} == {
        "draw_shuffle_i32",
        "draw_shuffle_i64",
    }
    assert set(re.findall(r"(\d+) bytes spill", report)) == {"0"}


def test_no_kernel_divides_integers_to_find_its_place(compiled):
    for name, body in entries(compiled[0]).items():
        divisions = {i for i in instructions(body) if re.match(r"(div|rem)\.[su]\d+", i)}
        assert not divisions or name.startswith("draw_shuffle"), (name, divisions)


def test_kernels_move_16_bytes_at_a_time_if_they_have_that_many(compiled, root):
    catalogue = (root / "kernels/include/seedwell/maths/catalogue.h").read_text()
    kernels = entries(compiled[0])
    rows = re.findall(r"X\((\w+), (\d+), (\d+), (\d+), \w*, \w*\)", catalogue)
    wanted = {f"draw_{name}": (int(n) * int(i), int(n) * int(o)) for name, n, i, o in rows}
    wanted |= {name: (16, 16) for name in kernels if name.startswith("tensor_dense")}
    assert len(wanted) > 80
    for name, (read, written) in wanted.items():
        assert read < 16 or "ld.global.v4.u32" in kernels[name], name
        assert written < 16 or "st.global.v4.u32" in kernels[name], name

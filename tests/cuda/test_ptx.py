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

ARCHITECTURE = 90  # new enough for every branch that is meant for a particular card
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
    words = [*words[: words.index("-x")], "-ptx", f"-arch=compute_{ARCHITECTURE}"]
    words += [source or command["file"], "-o", out]
    subprocess.run(change(words), cwd=command["directory"], check=True)
    return out.read_text()


@pytest.fixture(scope="module")
def compiled(commands, tmp_path_factory):
    """The PTX of all the files."""
    folder = tmp_path_factory.mktemp("ptx")
    with ThreadPoolExecutor(2) as pool:
        return "".join(
            pool.map(lambda name: to_ptx(commands[name], folder / f"{name}.ptx"), commands)
        )


def test_no_operation_is_approximate_flushing_or_contractable(compiled):
    assert {"fma.rn.f32", "mul.rn.f32", "add.rn.f64", "sqrt.rn.f64"} <= instructions(compiled)
    assert inexact(compiled) == {"rsqrt.approx.ftz.f32"}  # the first step of sw_lane_sqrt32
    assert set(re.findall(r"\.extern \.func (\w+)", compiled)) == {"__assertfail"}


def test_only_the_exact_square_root_starts_from_an_approximation(root):
    sources = [*(root / "kernels").rglob("*.h"), *(root / "kernels").rglob("*.cu")]
    found = [path.name for path in sources for _ in re.findall("rsqrt", path.read_text())]
    assert found == ["lanes.h"]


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


def test_no_kernel_divides_integers_to_find_its_place(compiled):
    for name, body in entries(compiled).items():
        divisions = {i for i in instructions(body) if re.match(r"(div|rem)\.[su]\d+", i)}
        assert not divisions or name.startswith("draw_shuffle"), (name, divisions)


def test_kernels_move_16_bytes_at_a_time_if_they_have_that_many(compiled, root):
    catalogue = (root / "kernels/include/seedwell/maths/catalogue.h").read_text()
    kernels = entries(compiled)
    rows = re.findall(r"X\((\w+), (\d+), (\d+), (\d+), \w*, \w*\)", catalogue)
    wanted = {f"draw_{name}": (int(n) * int(i), int(n) * int(o)) for name, n, i, o in rows}
    wanted |= {name: wanted[f"draw_{name[6:]}"] for name in kernels if name.startswith("dense_")}
    wanted |= {name: (16, 16) for name in kernels if name.startswith("tensor_dense")}
    assert len(wanted) > 160
    for name, (read, written) in wanted.items():
        assert read < 16 or "ld.global.v4.u32" in kernels[name], name
        assert written < 16 or "st.global.v4.u32" in kernels[name], name

"""sw_rng in C, C++, Fortran and GSL programs that are built against the installed package."""

import math
import os
import resource
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command_line import Cli
from manual import fenced

from .building import cmake_build, pkg_config, run, search_path

HERE = Path(__file__).parent
STRICT = ["-O2", "-Wall", "-Werror"]

needs_fortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="there is no gfortran")
needs_gsl = pytest.mark.skipif(not shutil.which("gsl-config"), reason="GSL is not installed")


@pytest.fixture(scope="module")
def compile_program(prefix, tmp_path_factory):
    def compile_(*command):
        folder = tmp_path_factory.mktemp("program")
        flags = pkg_config(prefix, "--cflags", "--libs")
        rpath = f"-Wl,-rpath,{pkg_config(prefix, '--variable=libdir')[0]}"
        run(*command, *STRICT, *flags, rpath, "-o", "program", cwd=folder)
        return folder / "program"

    return compile_


@pytest.fixture
def cli(prefix, tmp_path):
    return Cli(prefix / "bin", tmp_path)


@pytest.fixture
def example(root, tmp_path):
    def save(language, number, name):
        (tmp_path / name).write_text(fenced(root / "docs/rng.md", language)[number])
        return tmp_path / name

    return save


@pytest.fixture
def under_exec(cli, daemon, prefix):
    """Runs a program on item 0, 0 again and 1 of a plan, and gives its two distinct answers."""
    cli.using(**daemon.client_env)("plan", "sweep", "--items", 2, "--out", "sweep.plan")
    offline = cli.using(LD_LIBRARY_PATH=pkg_config(prefix, "--variable=libdir")[0])

    def answers(program):
        first, again, other = (
            float(offline("exec", "--plan", "sweep.plan", "--item", item, "--", program))
            for item in (0, 0, 1)
        )
        assert first == again
        return [first, other]

    return answers


def attempt(*command, folder, **env):
    return subprocess.run(
        command,
        cwd=folder,
        env=env,
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    )


# ---- The manual's examples ----


def test_the_c_example_gives_one_answer_as_c_and_as_cpp(compile_program, example):
    source = example("c", 0, "depth.c")
    (answer,) = {run(compile_program(compiler, source)) for compiler in ("cc", "c++")}
    assert float(answer) == pytest.approx(1 / math.e, abs=0.007)


@pytest.mark.parametrize("flags", [["-std=c++11", "-pedantic"], ["-fno-exceptions", "-ffast-math"]])
def test_the_cpp_example(compile_program, example, flags):
    program = compile_program("c++", *flags, example("cpp", 0, "sum.cpp"))
    assert float(run(program)) == pytest.approx(3, abs=0.03)


@needs_gsl
def test_the_gsl_example(compile_program, example, under_exec, tmp_path):
    program = compile_program("cc", example("c", 1, "vegas.c"), "-lgsl", "-lm")
    assert under_exec(program) == pytest.approx([8, 8], abs=0.01)
    alone = attempt(program, folder=tmp_path)
    assert alone.returncode == 1 and "seedwell exec" in alone.stderr


@needs_fortran
def test_the_fortran_example_built_both_ways(root, prefix, example, under_exec, tmp_path):
    example("fortran", 0, "walk.f90")
    page = root / "docs/install.md"
    (command,) = (text for text in fenced(page, "sh") if "gfortran" in text)
    (project,) = (text for text in fenced(page, "cmake") if "Fortran" in text)
    by_cmake = cmake_build(tmp_path, project, "walk", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("sh", "-ec", command, cwd=tmp_path, env=os.environ | search_path(prefix))
    answers = under_exec(tmp_path / "walk")
    assert under_exec(by_cmake) == answers == pytest.approx([10, 10], abs=0.3)


def test_the_command_gives_the_generators_normals(root, prefix, compile_program, tmp_path):
    (command,) = fenced(root / "docs/rng.md", "sh")
    run("/bin/sh", "-ec", command, cwd=tmp_path, env={"PATH": str(prefix / "bin")})
    (tmp_path / "z.c").write_text(
        "#include <seedwell/rng.h>\n#include <stdio.h>\n"
        "int main(void) { sw_rng g; sw_rng_open(&g, 42, 0, NULL);\n"
        'for (int i = 0; i < 3; i++) printf("%a ", sw_rng_normal(&g)); }'
    )
    printed = run(compile_program("cc", tmp_path / "z.c")).split()
    assert list(map(float.fromhex, printed)) == np.load(tmp_path / "z.npy").tolist()


# ---- C++ and GSL ----


@pytest.fixture(scope="module")
def cpp_cases(compile_program):
    return compile_program("c++", "-std=c++20", "-pthread", HERE / "bindings.cpp", "-lgsl")


@needs_gsl
@pytest.mark.parametrize(
    "case",
    [
        "standard_library",
        "moves",
        "sources",
        "race",
        "forks",
        "gsl_values",
        "gsl_seeds",
        "gsl_checkpoint",
    ],
)
def test_cpp_and_gsl(cpp_cases, case, tmp_path):
    done = attempt(cpp_cases, case, folder=tmp_path, GSL_RNG_SEED="123")
    assert done.returncode == 0, done.stderr


@needs_gsl
@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ("gsl_unseeded", "needs an sw_rng_open call or gsl_rng_set"),
        ("gsl_second_default", "GSL_RNG_SEED seeds only the first"),
        ("gsl_set_after_open", "gsl_rng_set would move the generator"),
        ("gsl_clone", "this generator is a copy"),
    ],
)
def test_gsl_calls_that_would_repeat_numbers_stop_the_program(cpp_cases, case, reason, tmp_path):
    done = attempt(cpp_cases, case, folder=tmp_path, GSL_RNG_SEED="123")
    assert done.returncode != 0 and reason in done.stderr


# ---- Fortran ----

ITEM = {"SEEDWELL_PLAN": "p", "SEEDWELL_PLAN_ITEM": "0", "SEEDWELL_SEED": "9"}


@pytest.fixture(scope="module")
def fortran_cases(prefix, compile_program):
    (module,) = pkg_config(prefix, "--variable=fortran_source")
    checks = ["-std=f2018", "-pedantic", "-fcheck=all", "-fno-backtrace"]
    return compile_program("gfortran", *checks, module, HERE / "bindings.f90")


@needs_fortran
def test_fortran_gets_the_values_of_the_ops(fortran_cases, compile_program, cli, tmp_path):
    def draw(op, dtype, first, count):
        source = "--seed", 2**64 - 1, "--offset", 8, "--slice", f"{first}:{first + count}"
        cli("draw", op, "--dtype", dtype, "--shape", 2**56, *source, "--out", "x.npy")
        return np.load(tmp_path / "x.npy").tolist()

    lines = [line.split() for line in run(fortran_cases, env=ITEM).splitlines()]
    bits, (uniform,), (small,), (large,), reals, sizes, *places, refusal = lines
    *words, a, b, c = draw("bits", "u64", 0, 603)
    assert [int(word) % 2**64 for word in bits] == words
    assert (float(uniform), int(small), int(large)) == ((a >> 11) / 2**53, b >> 54, c >> 24)
    expected = draw("normal", "f64", 2**54, 1) + draw("exponential", "f64", 2**55, 1)
    assert list(map(float, reals)) == expected
    assert places == [["9", str(offset)] for offset in (-20, -24, 0, 44)]
    assert refusal[0] != "0" and refusal[-3:] == ["no", "stream", str(2**64 - 1)]

    (tmp_path / "sizes.c").write_text(
        "#include <seedwell/rng.h>\n"
        f'_Static_assert(sizeof(sw_rng) == {sizes[0]} && sizeof(sw_rng_state) == {sizes[1]}, "");'
    )
    compile_program("cc", "-c", tmp_path / "sizes.c")


@needs_fortran
def test_fortran_opens_a_named_seed(prefix, compile_program, cli, daemon, tmp_path):
    (tmp_path / "named.f90").write_text(
        "use seedwell_rng\ntype(sw_item) item\ntype(sw_rng) g\ntype(sw_rng_state) state\n"
        "call sw_item_inherit_named('sim   ', item)\ncall sw_rng_open_item(g, item, 0_8)\n"
        "call sw_rng_save(g, state)\nprint *, state%seed\nend\n"
    )
    (module,) = pkg_config(prefix, "--variable=fortran_source")
    program = compile_program("gfortran", module, tmp_path / "named.f90")
    plan = "plan", "p", "--items", 1, "--seeds", "gen,sim", "--out", "p.plan"
    cli.using(**daemon.client_env)(*plan)
    script = f"{program}; echo {{seed:sim}}"
    opened, given = cli("exec", "--plan", "p.plan", "--item", 0, "--", "sh", "-c", script).split()
    assert int(opened) % 2**64 == int(given)


@needs_fortran
@pytest.mark.parametrize("mistake", ["copy", "bound", "offset"])
def test_a_mistake_stops_a_fortran_program(fortran_cases, mistake, tmp_path):
    done = attempt(fortran_cases, mistake, folder=tmp_path, **ITEM)
    assert done.returncode != 0 and "seedwell: " in done.stderr and mistake in done.stderr

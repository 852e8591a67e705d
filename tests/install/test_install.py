"""What a user gets from `cmake --install`, the .deb and FetchContent, outside the checkout."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from paths import matching

from .building import cmake_build, pkg_config, run


@pytest.fixture
def project(tmp_path):
    shutil.copy(Path(__file__).with_name("user.c"), tmp_path)
    return tmp_path


@pytest.fixture
def check_user(daemon, prefix, project):
    """The user's program must draw what the installed command draws under the same key."""

    def check(program, **env):
        env = {"HOME": str(project), **daemon.client_env, **env}
        value = float.fromhex(run(program, env=env))
        draw = ["draw", "normal", "--shape", "1", "--generator", "default", "--key", "user"]
        run(prefix / "bin/seedwell", *draw, "--out", "one.npy", env=env, cwd=project)
        assert np.load(project / "one.npy").tolist() == [value]

    return check


def build_with_cmake(project, how, *options):
    targets = "add_executable(user user.c)\ntarget_link_libraries(user PRIVATE Seedwell::seedwell)"
    return cmake_build(project, f"project(user C)\n{how}\n{targets}", "user", *options)


def test_find_package(prefix, project, check_user):
    check_user(
        build_with_cmake(
            project, "find_package(Seedwell 0.1 REQUIRED)", f"-DCMAKE_PREFIX_PATH={prefix}"
        )
    )


def test_pkg_config(prefix, project, check_user):
    run("cc", "user.c", *pkg_config(prefix, "--cflags", "--libs"), "-o", "user", cwd=project)
    check_user(project / "user", LD_LIBRARY_PATH=pkg_config(prefix, "--variable=libdir")[0])


@pytest.mark.compiles
@pytest.mark.frameworks
def test_fetch_content_from_git(root, project, check_user):
    commit = run("git", "-C", root, "rev-parse", "HEAD").strip()
    how = (
        "include(FetchContent)\n"
        f"FetchContent_Declare(seedwell GIT_REPOSITORY file://{root} GIT_TAG {commit})\n"
        "FetchContent_MakeAvailable(seedwell)"
    )
    check_user(build_with_cmake(project, how, "-DSEEDWELL_CUDA=OFF"))
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (project / "build/CMakeCache.txt").read_text()


def test_the_library_is_versioned_and_exports_just_what_its_headers_declare(prefix):
    library = next(prefix.rglob("libseedwell.so"))
    assert "libseedwell.so.0" in run("objdump", "-p", library)
    exported = set(run("nm", "-Dj", "--defined-only", library).split())
    headers = "".join(path.read_text() for path in prefix.rglob("*.h"))
    assert exported == set(re.findall(r"^SW_API [^;(]*?\b(sw_\w+)\s*[(;\[]", headers, re.M))


@pytest.mark.parametrize("compiler", [["cc", "-xc", "-std=c11"], ["c++", "-xc++"]])
def test_each_header_stands_alone(prefix, compiler):
    for header in matching(prefix, "include/seedwell/*.h"):
        source = f"#include <seedwell/{header.name}>\nint unused;\n"
        run(
            *compiler, "-Wall", "-Werror", "-fsyntax-only", f"-I{prefix}/include", "-", input=source
        )


def test_the_unit_and_man_pages_match_the_programs(prefix):
    assert (
        f"ExecStart={prefix}/bin/seedwelld "
        in (prefix / "lib/systemd/system/seedwell.service").read_text()
    )
    for program, page in (("seedwell", "man1/seedwell.1"), ("seedwelld", "man8/seedwelld.8")):
        done = subprocess.run(
            ["groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man" / page],
            capture_output=True,
            text=True,
        )
        assert done.stderr == ""
        usage = run(prefix / "bin" / program, "--help")
        for word in re.findall(r"--[a-z-]+|(?<=^  )[a-z]+(?: [a-z]+)?(?=  )", usage, re.M):
            assert word in done.stdout


def test_the_deb_holds_the_same_files_and_names_its_needs(build, prefix, tmp_path):
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (package,) = tmp_path.glob("seedwell_*.deb")
    run("dpkg-deb", "-x", package, tmp_path / "root")

    def names(folder):
        return {path.name for path in folder.rglob("*") if path.is_file()}

    assert names(tmp_path / "root") == names(prefix)
    assert (
        "ExecStart=/usr/bin/seedwelld "
        in (tmp_path / "root/usr/lib/systemd/system/seedwell.service").read_text()
    )
    needs = run("dpkg-deb", "-f", package, "Depends")
    assert (
        all(name in needs for name in ("libmicrohttpd", "libsqlite3", "libcurl4"))
        and "cuda" not in needs
    )


def test_completion_and_the_user_unit_lie_where_they_are_looked_for(prefix):
    for shell, place in {
        "bash": "bash-completion/completions/seedwell",
        "zsh": "zsh/site-functions/_seedwell",
        "fish": "fish/vendor_completions.d/seedwell.fish",
    }.items():
        script = run(prefix / "bin" / "seedwell", "completion", shell)
        assert (prefix / "share" / place).read_text() == script
    unit = (prefix / "share/systemd/user/seedwell.service").read_text()
    assert f"ExecStart={prefix}/bin/seedwelld " in unit

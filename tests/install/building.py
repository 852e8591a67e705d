"""Building programs as their authors would."""

import os
import subprocess


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def search_path(prefix):
    return {"PKG_CONFIG_PATH": str(next(prefix.rglob("seedwell.pc")).parent)}


def pkg_config(prefix, *options):
    return run("pkg-config", *options, "seedwell", env=os.environ | search_path(prefix)).split()


def cmake_build(project, text, target, *options):
    (project / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.22)\n{text}\n")
    run("cmake", "-S", project, "-B", project / "build", "-G", "Ninja", *options)
    run("cmake", "--build", project / "build", "--target", target)
    return project / "build" / target

"""The reference pages' examples, each page from top to bottom against a daemon of its own."""

import re
import shutil
import subprocess
import sys

import pytest
from manual import fenced
from transcript import follow

# Stands in for each program that the pages leave to the reader, and logs what it was given.
PROGRAM = """#!/bin/sh
echo "$0 $*${SEEDWELL_SEED_DIGI:+$SEEDWELL_SEED_SIM $SEEDWELL_SEED_DIGI}" >>runs.log
[ "$3" != --out ] || echo "$2" >"$4"
"""


@pytest.fixture
def page(root, build, env, daemon, tmp_path):
    """Runs a page's shell examples and then its Python, and returns all of their outputs."""
    env = env | daemon.client_env | {"PYTHONPATH": str(build / "python")}
    for name in ("sim", "generate", "detector", "both"):
        (tmp_path / name).write_text(PROGRAM)
        (tmp_path / name).chmod(0o755)

    def run(name):
        path = root / "docs" / name
        if "parallel seedwell" in path.read_text() and not shutil.which("parallel"):
            pytest.skip("needs GNU parallel")
        outputs = follow(path.read_text(), tmp_path, env)
        for program in fenced(path, "python"):
            command = [sys.executable, "-W", "ignore", "-c", program]
            outputs.append(subprocess.check_output(command, cwd=tmp_path, env=env, text=True))
        return outputs

    return run


def test_the_exec_page_gives_each_run_its_own_seeds(page, shell, tmp_path):
    page("exec.md")
    runs = (tmp_path / "runs.log").read_text()
    seeds = re.findall(r"\d{6,}", runs)
    assert len(runs.splitlines()) == 12 and len(seeds) == len(set(seeds)) == 14
    assert shell("seedwell status prod7.plan --missing") == "0-2,7-9,14-511\n"
    assert (tmp_path / "5.dat").read_text().strip() in shell("seedwell items prod7.plan --item 5")
    assert (tmp_path / "mu5.npy").exists()


def test_the_status_page_s_examples(page, shell):
    assert page("status.md")[-1].startswith("T1.0 failed")
    assert shell("seedwell status sweep.plan --missing --seeds sim") == ""


def test_the_plans_page_s_examples(page, shell):
    planned, _, grants, _, printed = page("plans.md")
    assert "1.2_100" in planned
    assert len(set(re.findall(r"^seed +(\d+)", grants, re.M))) == 1
    assert printed.split()[0] in shell("seedwell items melt.again --item 0.8_100").split(",")


def test_the_audit_page_s_examples(page):
    *_, with_checkpoint, printed = page("audit.md")
    assert "earlier checkpoints extended: 1" in with_checkpoint
    assert printed.startswith("pass ")


@pytest.mark.quick
@pytest.mark.parametrize("name", ["cli.md", "input-files.md"])
def test_the_page_prints_what_it_shows(page, name):
    assert any(page(name))


def test_the_man_page_s_example(root, shell):
    (example,) = re.findall(
        r"^\.EX\n(.*?)^\.EE", (root / "docs/man/seedwell.1.in").read_text(), re.M | re.S
    )
    assert "1 of 512 items done" in shell(example.replace("\\-", "-"))


@pytest.mark.quick
def test_an_example_that_prints_something_else_is_caught(env, tmp_path):
    for example in ("$ echo 3 of 4\n2 of 4\n", "$ false\n"):
        with pytest.raises(AssertionError):
            follow(f"```console\n{example}```\n", tmp_path, env)

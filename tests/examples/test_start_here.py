"""The README and the tutorial, as they are printed."""

import subprocess
import sys

import pytest
from manual import fenced
from transcript import follow


def test_the_readme_s_commands_print_what_it_shows(root, env, tmp_path):
    text = (root / "README.md").read_text().split("Start the daemon")[1].split("## Speed")[0]
    # The default port may be taken.
    text = text.replace("seedwelld &", "seedwelld --listen 127.0.0.1:0 2>daemon.log &")
    drawn, _, ran, _ = follow(text, tmp_path, env)
    assert "[8, 1024]" in drawn and 1 <= int(ran.split()[-1]) <= 900_000_000


@pytest.mark.parametrize(
    ("library", "result"),
    [
        ("default_rng", "resampled.mean()"),
        pytest.param("torch", "loss.item()", marks=pytest.mark.frameworks),
    ],
)
def test_the_readme_s_python_depends_on_its_key_alone(root, build, env, tmp_path, library, result):
    (program,) = (text for text in fenced(root / "README.md", "python") if library in text)
    env["PYTHONPATH"] = str(build / "python")
    other = program.replace('key="', 'key="other-')
    show = f"print({result})\n"

    def run(text):
        command = [sys.executable, "-c", text]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    first, second = run(program + show + other + show)
    assert run(program + show) == [first] != [second]

    secrets = "git init -q; git status --short --untracked-files=all seeds"
    assert subprocess.check_output(["sh", "-ec", secrets], cwd=tmp_path, env=env) == b""


@pytest.mark.quick
def test_the_tutorial_prints_what_it_shows(root, env, tmp_path_factory):
    folder = tmp_path_factory.mktemp("t")  # short enough for the path of a socket
    outputs = follow((root / "docs/tutorial.md").read_text(), folder, env)
    alice, bob, again = outputs[1:4]
    assert alice == again and alice.split()[:2] == bob.split()[:2]

    (items,) = (text for text in outputs if text.startswith("item,name"))
    (report,) = (text for text in outputs if "pass for large.txt" in text)
    assert f"seed {items.split(',')[-1]}" in report
    estimate = float((folder / "tutorial/medium.txt").read_text().split()[-1])
    assert estimate == pytest.approx(3.14, abs=0.15)  # nine standard deviations

import os
import shutil
import subprocess

import pytest
from command_line import clean_environment


@pytest.fixture
def env(build, tmp_path):
    """A user's environment, with our programs on the PATH."""
    return {**clean_environment(tmp_path), "PATH": f"{build}:{os.environ['PATH']}"}


@pytest.fixture
def copy_example(root, tmp_path):
    return lambda name: shutil.copytree(root / "docs" / "examples" / name, tmp_path / name)


@pytest.fixture
def shell(env, daemon, tmp_path):
    def run(script, folder=tmp_path):
        command = ["bash", "-ec", script]
        return subprocess.check_output(command, cwd=folder, env=env | daemon.client_env, text=True)

    return run

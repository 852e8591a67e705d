"""The manual's recipes for a user without root."""

import configparser
import os
import shlex
import shutil
import signal
import socket
import subprocess

import pytest
from command_line import Cli, clean_environment
from manual import fenced


@pytest.fixture
def home(root, tmp_path):
    """A home folder whose state folder is a link to another disk, as the manual makes it."""
    (tmp_path / "home").mkdir()
    (steps,) = (text for text in fenced(root / "docs/operations.md", "sh") if "ln -s" in text)
    steps = steps.replace("/local/$USER", str(tmp_path / "disk"))
    subprocess.run(["sh", "-ec", steps], env=clean_environment(tmp_path / "home"), check=True)
    return tmp_path / "home"


@pytest.fixture
def unit(root, build):
    text = (root / "systemd/user/seedwell.service.in").read_text()
    return text.replace("@SEEDWELLD@", str(build / "seedwelld"))


def words_of_unit(unit):
    parsed = configparser.ConfigParser(interpolation=None)
    parsed.read_string(unit)
    name, value = shlex.split(parsed["Service"]["Environment"])[0].split("=", 1)
    return parsed["Service"]["ExecStart"].replace(f"${name}", value).split()


@pytest.fixture(params=["systemd", "cron"])
def start(request, root, build, home, unit):
    """Starts the daemon with the words and the few variables that its manager would give it."""
    (line,) = fenced(root / "docs/operations.md", "crontab")
    command = line.split(None, 5)[5].replace("/usr/bin/seedwelld", str(build / "seedwelld"))
    assert "%" not in command
    words = ["/bin/sh", "-c", command] if request.param == "cron" else words_of_unit(unit)
    env, started = {"HOME": str(home), "PATH": "/usr/bin:/bin"}, []

    def start(**more):
        started.append(subprocess.Popen(words, cwd=home, env=env | more, start_new_session=True))
        return started[-1]

    yield start
    for process in started:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def test_the_daemon_comes_back_with_its_ledger(build, home, start):
    cli = Cli(build, home)
    first = start()
    seed = cli("claim", "--key", "k")
    assert start().wait(60) != 0 and first.poll() is None
    assert (home / ".local/state/seedwell/url").read_text().startswith("unix:")
    os.killpg(first.pid, signal.SIGKILL)
    first.wait()
    assert cli.fails("whoami", "--timeout", 0.3, code=75)
    start()
    assert cli("claim", "--key", "k") == seed
    assert cli("claim", "--key", "new") != seed


def test_no_second_ledger_is_made_where_the_link_leads_nowhere(tmp_path, home, start):
    shutil.rmtree(tmp_path / "disk/seedwell")
    assert start().wait(60) != 0
    assert not list(tmp_path.rglob("seedwell.db"))


def test_the_user_unit_is_valid_and_its_daemon_reports_ready(tmp_path, home, unit):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd is not installed")
    (tmp_path / "seedwell.service").write_text(unit)
    env = clean_environment(home) | {"XDG_RUNTIME_DIR": str(tmp_path)}
    verify = "systemd-analyze --user verify --man=no --recursive-errors=no ./seedwell.service"
    subprocess.run(verify.split(), cwd=tmp_path, env=env, check=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(str(tmp_path / "notify"))
        manager.settimeout(60)
        env["NOTIFY_SOCKET"] = manager.getsockname()
        with subprocess.Popen(words_of_unit(unit), env=env) as daemon:
            try:
                while b"READY=1" not in manager.recv(4096):
                    pass
            finally:
                daemon.terminate()
    assert daemon.returncode == 0

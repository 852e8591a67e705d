"""The private daemon lives exactly as long as some program that uses its folder."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import seedwell

# Takes a grant at the start and for each line of input.
USER = """
import seedwell, sys
generator = seedwell.local(sys.argv[1]).generator()
print(generator.grant(4).offset, flush=True)
for _ in sys.stdin:
    print(generator.grant(4).offset, flush=True)
"""


def processes_on(folder):
    """The daemon and its keeper."""
    found = []
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            words = (entry / "cmdline").read_bytes().split(b"\0")
        except OSError:
            continue
        if b"--state" in words and os.fsencode(folder) in words:
            found.append(int(entry.name))
    return found


def ends_soon(folder):
    deadline = time.monotonic() + 30
    while processes_on(folder) and time.monotonic() < deadline:
        time.sleep(0.01)
    return not processes_on(folder)


@pytest.fixture
def start_user():
    users = []

    def start(folder):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [sys.executable, "-c", USER, folder]
        users.append(subprocess.Popen(command, text=True, start_new_session=True, **pipes))
        return users[-1]

    yield start
    for user in users:
        user.kill()
        user.communicate()


@pytest.mark.parametrize("name", ["a folder, né", "deep/" * 30 + "end"], ids=["short", "deep"])
def test_the_daemon_outlives_its_starter_and_ends_with_the_last_user(start_user, tmp_path, name):
    folder = tmp_path / name
    first = start_user(folder)
    assert first.stdout.readline() == "0\n"
    second = start_user(folder)
    assert second.stdout.readline() == "4\n"
    running = processes_on(folder)
    assert len(running) == 2

    os.killpg(first.pid, signal.SIGKILL)
    first.wait()
    time.sleep(0.2)
    print(file=second.stdin, flush=True)
    assert second.stdout.readline() == "8\n" and processes_on(folder) == running

    second.kill()
    assert ends_soon(folder)
    assert start_user(folder).communicate()[0] == "12\n"
    assert ends_soon(folder)


def test_programs_that_come_and_go_together_share_one_ledger(start_user, tmp_path):
    offsets = []
    for _ in range(3):
        users = [start_user(tmp_path / "s") for _ in range(4)]
        offsets += [int(user.communicate()[0]) for user in users]
    assert sorted(offsets) == list(range(0, 48, 4)) and ends_soon(tmp_path / "s")


def test_the_daemon_ends_with_its_keeper_and_the_next_call_starts_another(start_user, tmp_path):
    user = start_user(tmp_path / "s")
    user.stdout.readline()
    for pid in processes_on(tmp_path / "s"):
        if b"_keeper" in Path(f"/proc/{pid}/cmdline").read_bytes():
            os.kill(pid, signal.SIGKILL)
    assert ends_soon(tmp_path / "s")
    assert start_user(tmp_path / "s").communicate()[0] == "4\n"
    assert user.communicate("\n")[0] == "8\n" and ends_soon(tmp_path / "s")


def test_a_daemon_that_someone_else_started_is_used_and_left_running(start_user, daemon):
    assert start_user(daemon.state).communicate()[0] == "0\n"
    assert daemon.http.get("/v1/generators/default/cpu")["offset"] == "4"


def test_connect_needs_no_set_up(python, tmp_path):
    script = "import seedwell; print(seedwell.connect().cursor(key='k').bits(2))"
    assert python(script) == python(script)
    folder = tmp_path / ".local/state/seedwell"
    assert (folder / "seedwell.db").exists() and ends_soon(folder)


def test_a_configured_url_is_used_or_is_an_error(daemon, monkeypatch, tmp_path):
    monkeypatch.setenv("SEEDWELL_URL", daemon.url)
    monkeypatch.setenv("SEEDWELL_TOKEN", daemon.token)
    seedwell.local().generator().grant(4)
    assert daemon.http.get("/v1/generators/default/cpu")["offset"] == "4"
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SEEDWELL_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        for way in seedwell.connect, seedwell.local:
            with pytest.raises(seedwell.UnavailableError):
                way(timeout=0.1)
    assert not (tmp_path / ".local").exists()


def test_a_named_folder_is_the_ledger_whatever_the_environment_says(daemon, python):
    script = """
        import seedwell, warnings
        with warnings.catch_warnings(record=True) as told:
            print(seedwell.local("s").cursor(key="k").seed, any("URL" in str(w) for w in told))
    """
    seed, _ = python(script).split()
    assert python(script, SEEDWELL_URL=daemon.url, SEEDWELL_TOKEN=daemon.token) == f"{seed} True"


# Prints the first words of each key, and each warning.
DRAWS = """
import os, seedwell, sys, warnings
with warnings.catch_warnings(record=True) as told:
    warnings.simplefilter("always")
    for key in sys.argv[2:]:
        print(seedwell.local(sys.argv[1]).cursor(key=key).bits(2), flush=True)
print(*(f"{each.category.__name__} {each.filename}" for each in told), flush=True)
os._exit(0)
"""


def draws(python, folder, *keys):
    lines = python(DRAWS, folder, *keys).splitlines()
    assert ends_soon(folder)
    return lines


def test_a_copied_project_goes_on_with_fresh_seeds_and_one_warning(python, tmp_path):
    (first,) = draws(python, tmp_path / "a/seeds", "first")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (alice,) = draws(python, tmp_path / "a/seeds", "alice")
    kept, bob, carol, told = draws(python, tmp_path / "b/seeds", "first", "bob", "carol")
    assert kept == first and len({first, alice, bob, carol}) == 4
    assert told == "RestoreWarning <string>"
    assert draws(python, tmp_path / "b/seeds", "first") == [first]
    (tmp_path / "a").rename(tmp_path / "c")
    assert len(draws(python, tmp_path / "c/seeds", "alice", "dave")) == 2


def test_a_disk_that_is_rolled_back_after_a_killed_job_goes_on_too(python, tmp_path):
    folder = tmp_path / "seeds"
    draws(python, folder, "first")
    shutil.copytree(folder, tmp_path / "snapshot")
    os.link(folder / "seedwell.marker", tmp_path / "marker")
    (alice,) = draws(python, folder, "alice")
    (tmp_path / "marker").rename(folder / "seedwell.marker")
    shutil.copytree(tmp_path / "snapshot", folder, dirs_exist_ok=True)
    bob, told = draws(python, folder, "bob")
    assert bob != alice and told.startswith("RestoreWarning")
    assert "a client had seen" in (folder / "seedwelld.log").read_text()


def test_a_full_disk_is_named(tmp_path):
    script = 'mount -t tmpfs -o size=4k none s && head -c 4096 /dev/zero > s/full && exec "$@"'
    (tmp_path / "s").mkdir()
    in_namespace = ["unshare", "-rm", "sh", "-c", script, "-"]
    if subprocess.run([*in_namespace, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    program = [sys.executable, "-c", "import seedwell; seedwell.local('s')"]
    assert b"No space left" in subprocess.run([*in_namespace, *program], capture_output=True).stderr


def test_a_folder_that_cannot_serve_says_why(tmp_path):
    (tmp_path / "s").mkdir()
    (tmp_path / "s/admin.token").write_text("left by a ledger that is gone\n")
    with pytest.raises(seedwell.UnavailableError, match="has been used"):
        seedwell.local("s")
    with pytest.raises(seedwell.FileError, match="state folder"):
        seedwell.local("s/admin.token")
    assert ends_soon(tmp_path / "s")

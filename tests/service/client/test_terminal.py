"""What shows only on a terminal: progress, and completion in real shells."""

import os
import pty
import select
import shutil
import subprocess
import time

import pytest
from command_line import clean_environment
from relay import Relay


def read_until(terminal, text):
    seen, deadline = b"", time.monotonic() + 30
    while text.encode() not in seen:
        assert select.select([terminal], [], [], max(0, deadline - time.monotonic()))[0], seen
        seen += os.read(terminal, 4096)
    return seen.decode(errors="replace")


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("place", [("--url", "unix:none"), ("--state", "none")])
def test_a_wait_for_a_dead_daemon_shows_and_is_wiped(offline, terminal, place):
    cli, words = offline.using(SEEDWELL_TOKEN="x"), ("list", *place, "--timeout", 1.9)
    with cli.start(*words) as quiet, cli.start(*words, stderr=terminal[1]):
        shown = read_until(terminal[0], "\r\n")
        assert quiet.stderr.read().startswith("seedwell: ")
    assert "\rwaiting for the daemon, 1 of 1.9 s" in shown and "\r\x1b[Kseedwell: " in shown


def test_slow_input_shows_a_stopwatch(offline, terminal):
    with offline.start("check", "-", stderr=terminal[1]) as process:
        read_until(terminal[0], "reading seeds, 1 s")
        assert process.communicate("5\n")[0].startswith("seeds: 1,")
    assert "\r\x1b[Kseedwell: standard input: read 1 seed" in read_until(terminal[0], "\r\n")


def test_a_long_exclusion_shows_how_far_it_is(cli, daemon, terminal, tmp_path):
    (tmp_path / "old").write_text("\n".join(map(str, range(20_000))))
    with Relay(daemon.url, lambda _, forward: time.sleep(0.25) or forward()) as relay:
        words = "pool", "exclude", "default", "old", "--reason", "x", "--url", relay.url
        with cli.start(*words, stderr=terminal[1]) as process:
            read_until(terminal[0], "excluding  50%")
            assert "20000" in process.communicate()[0]


# What is typed before a tab, and the line after it.
COMPLETIONS = {
    "whoa": "whoami",
    "pool excl": "pool exclude",
    "--state d --json toke": "--state d --json token",
    "--timeout=5 help verif": "--timeout=5 help verify",
    "check old --modu": "check old --modulus",
    "check only-": "check only-file",
    "list --prefix a pla": "list --prefix a plans",
    "token create a --rights dr": "token create a --rights draw",
    "--state only-": "--state only-file",
    "exec --plan p -- sim --ca-fi": "exec --plan p -- sim --ca-fi",
}

SHELLS = {
    "bash": (["--norc", "-i"], "source <(seedwell completion bash)"),
    "zsh": (
        ["-f", "-i"],
        "bindkey -e; autoload compinit; compinit -uD; source <(seedwell completion zsh)",
    ),
    "zsh from its file": (
        ["-f", "-i"],
        "bindkey -e; mkdir f; seedwell completion zsh >f/_seedwell; fpath+=f; fpath=($fpath:a); "
        "autoload compinit; compinit -uD",
    ),
    "fish": (["--no-config", "-i"], "seedwell completion fish | source"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_real_shell_completes_commands_options_and_files(build, tmp_path, terminal, shell):
    program = shutil.which(shell.split()[0]) or pytest.skip(f"{shell} is not installed")
    options, setup = SHELLS[shell]
    (tmp_path / "only-file").touch()
    env = clean_environment(tmp_path) | {"PATH": f"{build}:{os.environ['PATH']}", "TERM": "xterm"}
    ours, theirs = terminal
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    words = ["setsid", "--ctty", program, *options]
    with subprocess.Popen(words, cwd=tmp_path, env=env, **streams) as process:
        try:
            # Control-A and Control-E go to the line's ends, to make it a command that prints it.
            lines = [setup, *(f"seedwell {typed}\t\x01echo \x05 >>lines" for typed in COMPLETIONS)]
            for number, line in enumerate(lines):
                os.write(ours, f"{line}; echo done''{number}\n".encode())
                read_until(ours, f"done{number}")
                while select.select([ours], [], [], 0.05)[0]:
                    os.read(ours, 4096)
        finally:
            process.kill()
    expected = [f"seedwell {line}" for line in COMPLETIONS.values()]
    assert (tmp_path / "lines").read_text().splitlines() == expected

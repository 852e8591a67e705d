"""Each command's help shows examples that the command accepts."""

import itertools
import re
import shlex

import pytest

pytestmark = pytest.mark.quick


def commands(cli):
    names = re.findall(r"^  (\S+(?: \S+)?)  ", cli("--help"), re.M)
    assert {"exec", "pool create"} <= set(names)
    return names


def examples(cli, command):
    """The words after `seedwell` in each example, up to a pipe, a redirection or the like."""
    shown = re.search(r"^Examples?:\n((?:  .*\n)+)\Z", cli(*command.split(), "--help"), re.M)
    for line in shown[1].splitlines() if shown else ():
        if not line.startswith("  #"):
            lexer = shlex.shlex(line[line.index(f"seedwell {command}") :], None, True, True)
            lexer.whitespace_split = True
            yield list(itertools.takewhile(lambda w: w not in ("|", ">", "<", ")", "&"), lexer))[1:]


def test_every_command_has_examples_that_it_accepts(offline, tmp_path):
    cli = offline.using(SEEDWELL_URL=f"unix:{tmp_path}/none", SEEDWELL_TIMEOUT=0.001)
    cli = cli.using(SEEDWELL_TOKEN="none")
    for command in commands(cli):
        found = list(examples(cli, command))
        assert found, f"{command} has no example"
        for words in found:
            with cli.start(*words) as process:
                _, said = process.communicate(timeout=60)
            assert process.returncode in (0, 1, 75) and "SEEDWELL_TIMEOUT must" not in said, (
                words,
                said,
            )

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


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        ("verfy x", "did you mean 'verify'?"),
        ("Status", "did you mean 'status'?"),
        ("check-point", "'checkpoint'?"),
        ("revoke x", "did you mean 'token revoke'?"),
        ("pool exlcude p f", "no command 'pool exlcude'; did you mean 'pool exclude'?"),
        ("tokn create x", "did you mean 'token create'?"),
        ("pool-create x", "'pool create'"),
        ("ls", "did you mean 'list'?"),
        ("frobnicate", "'seedwell --help' lists them"),
        ("grant g --incremnet 4", "unknown option '--incremnet'; did you mean '--increment'?"),
        ("grant g -increment 4", "unknown option '-increment'; did you mean '--increment'?"),
        ("grant g --st=4", "did you mean '--state-index' or '--state'?"),
        ("check f -b 4", "unknown option '-b'; did you mean '--bits'?"),
        ("check f --columns a", "did you mean '--column'?"),
        ("list --token x", "SEEDWELL_TOKEN"),
        ("--stat d list", "did you mean '--state'?"),
        ("check f --bits 0", "from 1 to 64"),
        ("completion csh", "bash, zsh and fish"),
    ],
)
def test_a_near_miss_gets_a_suggestion(offline, words, hint):
    assert hint in offline.fails(*words.split(), code=2)


def test_every_command_is_found_from_two_swapped_letters(offline):
    for name in commands(offline):
        typed = name[:-2] + name[-1] + name[-2]
        if typed != name:
            assert f"'{name}'" in offline.fails(*typed.split(), code=2)

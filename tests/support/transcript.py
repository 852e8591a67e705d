"""Runs a page's shell examples in one shell, as a reader would, and compares what they print."""

import re
import subprocess
from dataclasses import dataclass

MARK = "== next command =="

# What differs between two runs: times, durations, hosts, keys, hashes, seeds and sizes.
VARYING = re.compile(
    r"\d{4}-\d\d-\d\d[T ][\d:.]+Z?|(?<=after )[\d.]+ m?s|(?<=host )[^\s,]+|(?<= on )\S+(?=, ended)"
    r"|seedwell/\S+|\b[0-9a-f]{16,}\b|\b\d{6,}\b|(?<=^verifier  seedwell ).*|(?<=^bytes  ).*",
    re.M,
)


@dataclass
class Step:
    command: str
    shown: str | None  # None where the page does not show the output


def steps_of(text: str) -> list[Step]:
    """An `sh` block is one step. In a `console` block, each line after a `$` starts one."""
    steps = []
    for language, block in re.findall(r"^```(sh|console)\n(.*?)^```", text, re.M | re.S):
        if language == "sh":
            steps.append(Step(block, None))
        else:
            found = re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", block, re.M)
            steps += [Step(command, shown) for command, shown in found]
    return steps


def follow(text, folder, env) -> list[str]:
    """Returns each step's output. Every step must succeed, and print what the text shows."""
    steps = steps_of(text)
    assert steps
    script = "exec 2>&1; trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n"
    script += "".join(f"echo '{MARK}'\n{step.command}" for step in steps)
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=env, text=True, stdout=subprocess.PIPE
    )
    outputs = done.stdout.split(f"{MARK}\n")[1:]
    assert done.returncode == 0, steps[len(outputs) - 1].command + outputs[-1]
    for step, output in zip(steps, outputs, strict=True):
        if step.shown is not None:
            assert VARYING.sub("*", output) == VARYING.sub("*", step.shown), step.command + output
    return outputs

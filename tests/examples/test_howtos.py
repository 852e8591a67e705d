"""The commands and the code that the how-tos, the audit page and the client's page print."""

import re
import subprocess
import sys

import pytest
from manual import fenced


@pytest.fixture
def shell(env, daemon, tmp_path):
    def run(script, folder=tmp_path):
        command = ["bash", "-ec", script]
        return subprocess.check_output(command, cwd=folder, env=env | daemon.client_env, text=True)

    return run


def steady(line):
    """Without the hashes, keys, seeds, times and hosts, which differ in each run."""
    return re.sub(r"(^ *(?:sha256|key|ledger|exported|seed)|, host) .*", r"\1", line)


def test_the_audit_page_prints_what_it_shows(root, shell, tmp_path):
    (tmp_path / "docs").symlink_to(root / "docs")
    page = root / "docs/audit.md"
    lines = fenced(page, "console")[0].splitlines()
    shown = shell("\n".join(line[2:] for line in lines if line.startswith("$ ")))
    report = [steady(line) for line in lines if not line.startswith("$ ")]
    assert [steady(line) for line in shown.splitlines()[-len(report) :]] == report

    shell("seedwell plan prod7 --items 1 --out p.plan; seedwell exec --plan p.plan --item 0 true")
    shown = shell("seedwell sync p.plan\n" + fenced(page, "sh")[0])
    assert "earlier checkpoints extended: 1" in shown


def test_the_slurm_page_s_commands_run(root, shell, copy_example):
    folder = copy_example("slurm")
    (folder / "old-seeds.csv").write_text("run,seed\n1,12345\n2,67890\n")
    page = (root / "docs/howto-slurm.md").read_text()
    commands = re.findall(r"^(?:    (?:\$ )?|\|.*\| `)(seedwell [^`\n]*)", page, re.M)
    assert len(commands) == 12
    assert "walked to" in shell("\n".join(commands), folder)

    (ranked,) = re.findall(r"^    srun -n 4 (.*\n.*)", page, re.M)
    seed = shell("seedwell items prod7.plan --item 11", folder).split(",")[-1].strip()
    assert f"seed {seed} " in shell(f"SLURM_ARRAY_TASK_ID=2 SLURM_PROCID=3 {ranked}", folder)


MAIN = """
#include <stdio.h>

int main(void)
{
    float data[5];
    return fill(data, 5, NULL) || fwrite(data, sizeof data, 1, fopen("data", "w")) != 1;
}
"""


@pytest.mark.usefixtures("uninstrumented")
def test_the_client_s_example_draws_what_the_command_draws(root, build, shell, daemon, tmp_path):
    (tmp_path / "fill.c").write_text(fenced(root / "docs/client.md", "c")[0] + MAIN)
    folders = [
        path for part in ("api", "generator", "kernels") for path in root.glob(f"{part}/**/include")
    ]
    includes = " ".join(f"-I'{path}'" for path in folders)
    shell(f"cc fill.c {includes} -L'{build}' -Wl,-rpath,'{build}' -lseedwell && ./a.out")
    (grant,) = [record for record in daemon.http.records() if record["kind"] == "grant"]
    shell(f"seedwell draw normal --shape 5 --seed {grant['seed']} --out x.npy")
    assert (tmp_path / "x.npy").read_bytes()[-20:] == (tmp_path / "data").read_bytes()


def test_the_plans_page_s_examples_run(root, build, shell, tmp_path):
    page = root / "docs/plans.md"
    assert "1.2_100" in shell("\n".join(fenced(page, "sh")))
    (tmp_path / "example.py").write_text(fenced(page, "python")[0])
    shown = shell(f"PYTHONPATH='{build / 'python'}' '{sys.executable}' -W ignore example.py")
    assert shown.split()[0] in shell("seedwell items melt.again --item 0.8_100").split(",")

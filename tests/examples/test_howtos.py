"""The commands and the code that the how-tos and the client's page print."""

import re

import pytest
from manual import fenced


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


def test_the_shared_cluster_s_tokens_allow_its_user_s_commands(root, shell, daemon, tmp_path):
    """Over plain HTTP. The page's script, two-teams.sh, has a test with TLS."""
    page = (root / "docs/howto-shared-cluster.md").read_text()
    lines = re.findall(r"^    ((?:umask|seedwell |export SEEDWELL_TOKEN).*)", page, re.M)
    (tmp_path / "sim").symlink_to("/bin/true")
    shell("\n".join(lines))
    plans = [record for record in daemon.http.records() if record["kind"] == "plan"]
    assert [plan["caller"] for plan in plans] == ["astro-jobs"] * 3

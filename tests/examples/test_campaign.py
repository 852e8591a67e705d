"""The campaign's how-to, word for word, with real LAMMPS and Snakemake."""

import csv
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual import fenced

pytestmark = pytest.mark.frameworks

# The bath of one point is killed once, and that of another fails on its first seed.
FLAKY = """#!/bin/sh
case $2 in
results/1.2_0.84.dat.in) mkdir "$HOME/killed" 2>/dev/null && kill -KILL $$ ;;
results/1.6_0.70.dat.in) grep -qw "$(cat "$HOME/unlucky")" "$2" && exit 1 ;;
esac
exec {lmp} "$@"
"""


def test_two_teams_run_retry_reroll_replay_and_audit(root, env, daemon, copy_example, tmp_path):
    folder = copy_example("lammps")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/lmp").write_text(FLAKY.format(lmp=shutil.which("lmp")))
    (tmp_path / "bin/lmp").chmod(0o755)
    env["PATH"] = f"{tmp_path / 'bin'}:{Path(sys.executable).parent}:{env['PATH']}"
    tokens = {
        name: daemon.add_token(name, rights, prefix)
        for name, rights, prefix in [
            ("bio", "draw", "bio."),
            ("bio-lead", "admin", "bio."),
            ("astro", "draw", "astro."),
        ]
    }

    def run(script, token=None, code=0):
        online = {"SEEDWELL_URL": daemon.url, "SEEDWELL_TOKEN": tokens[token]} if token else {}
        done = subprocess.run(
            ["bash", "-ec", script], cwd=folder, env=env | online, text=True, capture_output=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def seeds(plan):
        rows = csv.DictReader(run(f"seedwell items {plan}").splitlines())
        return {(r["name"], s): int(r[f"seed:{s}"]) for r in rows for s in ("init", "bath")}

    plan, work, status, reroll, validate, publish, verify = fenced(
        root / "docs/howto-campaign.md", "sh"
    )
    whole = (folder / "sweep.csv").read_text()
    (folder / "sweep.csv").write_text(whole.replace("1.2,0.84\n", ""))
    run(plan, "bio")
    first = seeds("bio.melt.plan")
    (folder / "sweep.csv").write_text(whole, encoding="utf-8-sig")  # as Excel saves it
    run(plan.replace("bio.", "astro."), "astro")
    run(plan, "bio")
    planned = seeds("bio.melt.plan")
    everybody = [*planned.values(), *seeds("astro.melt.plan").values()]
    assert first.items() < planned.items() and len(set(everybody)) == 12
    assert all(1 <= seed <= 900_000_000 for seed in everybody)

    (tmp_path / "unlucky").write_text(str(planned["1.6_0.70", "bath"]))
    run(work, code=1)
    assert (tmp_path / "killed").exists()
    (failure,) = (line for line in run(status, "bio").splitlines() if "1.6_0.70" in line)
    assert "bath" in failure and re.search(r"\b1\b", failure.replace("1.6", ""))
    run(reroll, "bio")
    present = seeds("bio.melt.plan")
    assert [key for key in planned if planned[key] != present[key]] == [("1.6_0.70", "bath")]
    filled = (
        (folder / "bath.in").read_text().replace("{seed:bath}", str(present["1.6_0.70", "bath"]))
    )
    assert (folder / "results/1.6_0.70.dat.in").read_text() == filled

    run(validate, "bio-lead")
    results = {path.name: path.read_bytes() for path in folder.glob("results/*.dat")}
    assert len(set(results.values())) == 3
    assert results == {path.name: path.read_bytes() for path in folder.glob("check/results/*.dat")}

    run(publish, "bio")
    daemon.stop()
    shown = run(verify)
    assert shown.split()[:2] == ["verdict", "pass"]
    assert "lost atoms at step 90" in shown and "validating the new build" in shown
    (traced,) = json.loads(run(f"{verify.strip()} --json"))["files"]["each"]
    assert {(r["plan"], r["name"], int(r["seeds"][0]["seed"])) for r in traced["runs"]} == {
        (name, "1.6_0.70", present["1.6_0.70", "bath"]) for name in ("bio.melt", "bio.check")
    }
    assert str(present["1.6_0.70", "bath"]) in (folder / "audit.html").read_text()
    run("echo >>results/1.6_0.70.dat")
    run(verify, code=1)

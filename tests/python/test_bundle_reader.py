"""Tracing files, and reading plans and seeds from a bundle."""

import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
import seedwell
from command_line import clean_environment
from manual import fenced

pytestmark = pytest.mark.quick


def test_a_file_that_exec_recorded_is_traced_to_its_seed(client, cli):
    plan = client.plan("sweep", names=["cold"], seeds=["gen", "sim"])
    plan.save("sweep.plan")
    write = "sh", "-c", "echo {seed:gen} {seed:sim} > out"
    cli("exec", "--plan", "sweep.plan", "--item", "cold", "--output", "out", "--", *write)
    cli("sync", "sweep.plan")
    client.export("sweep.bundle", "sweep")
    key = client.public_key()
    report = seedwell.verify("sweep.bundle", key, files=Path("out"), report=Path("r.html"))
    assert report and report.verdict == "pass" and "Verdict: pass" in Path("r.html").read_text()
    ((run,),) = (file["runs"] for file in report.files)
    assert [s["seed"] for s in run["seeds"]] == Path("out").read_text().split()
    assert run["name"] == "cold" and run["started"] <= run["ended"] and run["host"]

    assert seedwell.verify("sweep.bundle", None, files=["out"]).verdict == "not checked"
    failed = seedwell.verify("sweep.bundle", key, files=["out", "sweep.plan"])
    assert not failed and (failed.verdict, failed.items) == ("fail", "pass")
    with pytest.raises(seedwell.NotFoundError, match="absent"):
        seedwell.verify("sweep.bundle", key, files="absent")


def test_a_bundle_gives_the_daemons_plans_and_holders(client, daemon, make_daemon):
    http = daemon.http
    plan = client.plan("sweep", names=["cold", "hot"], seeds=["gen", "sim"])
    seeds = [seed for item in plan for seed in item.seeds.values()]
    http.post("/v1/plans/sweep/rerolls", item=1, seed_name="sim", reason="diverged")
    http.put("/v1/plans/check", replay_of="sweep", reuse="validation", names=["hot"])
    http.post("/v1/pools/default/exclusions", seeds=[77], reason="used by hand")
    for name in "g", "h":
        http.put(f"/v1/generators/{name}/cpu", seed=5, **({"reuse": "same"} if name == "h" else {}))
        for _ in range(3):
            http.post(f"/v1/generators/{name}/cpu/grants", increment=8)
    http.post("/v1/generators/g/cpu/seed", seed=6)
    http.post("/v1/generators/g/cpu/grants", increment=64)
    client.export("all.bundle")

    bundle = seedwell.Bundle("all.bundle", client.public_key())
    assert bundle.plans == ["sweep", "check"]
    assert abs((datetime.now(UTC) - bundle.exported).total_seconds()) < 600
    hot = bundle.plan("sweep")["hot"].seeds
    assert hot == client.plan("sweep")["hot"].seeds == bundle.plan("check")["hot"].seeds
    for seed in *seeds, hot["sim"], 5, 5 + 2**32, 6, 77, 78:
        for offset in None, 0, 15, 23, 24:
            assert bundle.whois(seed, offset) == client.whois(seed, offset)
    assert bundle.whois(seeds[3])["holders"][0]["withdrawn"]

    with pytest.raises(seedwell.ConflictError, match="name one of them"):
        bundle.plan()
    with pytest.raises(seedwell.CorruptError, match="forged"):
        seedwell.Bundle(
            "all.bundle", make_daemon().start().http.get("/v1/checkpoint")["public_key"]
        )
    client.export("later.bundle")
    shutil.copyfile("later.bundle", "all.bundle")
    with pytest.raises(seedwell.CorruptError, match="changed"):
        bundle.whois(5)


def test_the_manuals_examples_run(root, build, daemon, tmp_path, capsys):
    page = root / "docs/audit.md"
    lines = fenced(page, "console")[0].splitlines()
    script = "\n".join(line[2:] for line in lines if line.startswith("$ "))
    env = {**clean_environment(tmp_path), **daemon.client_env}
    env["PATH"] = f"{build}:{env['PATH']}"
    shown = subprocess.check_output(["bash", "-ec", script], env=env, text=True).splitlines()
    kept = [line for line in lines if line.startswith(("verdict", "items", "draws", "files"))]
    assert len(kept) == 4 and set(kept) < set(shown)
    exec(fenced(page, "python")[0], {})
    assert capsys.readouterr().out.count(Path("result.dat").read_text().strip()) >= 2

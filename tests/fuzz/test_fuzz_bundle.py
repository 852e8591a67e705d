"""A short libFuzzer run on the bundle reader and the checks behind it.

SEEDWELL_FUZZ_SECONDS makes it longer."""

import os
import re
import shutil
import subprocess

import bundle_format as form
import pytest
from auditing import Auditor

pytestmark = pytest.mark.skipif(not shutil.which("clang"), reason="needs Clang and libFuzzer")

INSTRUMENTED = """tests/fuzz/fuzz_bundle.c generator/audit/*.c generator/ledger/*.c
    generator/subject.c generator/plan.c generator/receipt.c api/wire/record_json.c
    api/wire/json_out.c api/audit/bundle_file.c api/audit/scan.c api/audit/verify.c
    api/audit/note.c api/audit/redraw.c api/audit/diff.c api/audit/listing.c"""


def compile_fuzzer(root, build, program):
    """Takes its flags, and all that is not instrumented, from the CLI's build."""
    commands = subprocess.check_output(
        ["ninja", "-t", "commands", "seedwell_cli"], cwd=build, text=True
    )
    compiling = next(line for line in commands.splitlines() if line.endswith("audit/scan.c"))
    flags = re.findall(r" (-I\S+|-D_GNU_SOURCE)", compiling)
    libraries = re.findall(r"(?<= )(\S+\.(?:a|so)|-[lL]\S+)(?= )", commands.splitlines()[-1])
    sources = [file for pattern in INSTRUMENTED.split() for file in root.glob(pattern)]
    flags += "-O1", "-g1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"
    command = ["clang", *flags, f"-I{root}/api/audit", *sources, *libraries, "-o", program]
    subprocess.run(command, cwd=build, check=True)


def fill_ledger(cli):
    http = cli.daemon.http
    http.put("/v1/pools/small", low=0, high=6)
    http.post("/v1/pools/small/exclusions", seeds=[1], reason="old")
    http.put("/v1/plans/p", items=2, pool="small")
    seed = http.post("/v1/plans/p/rerolls", item=1, reason="bad")["seed"]
    http.post("/v1/plans/p/receipts", item=1, seed=seed, exit_status=0)
    http.put("/v1/generators/g/cpu", seed=seed, reuse="again")
    cli.grants(3, "g", "h")
    cli("draw", "normal", "--shape", 3, "--generator", "g", "--layout", "paddle-cpu")
    cli.save("p.swl", "x = uniform(shape=[2, 2], whole=[4, 4], start=[1, 1])\noutput x")
    cli("run", "p.swl", "--generator", "h")


def test_any_bytes_are_refused_or_reach_a_verdict(root, build, daemon, tmp_path):
    cli, corpus = Auditor(build, tmp_path, daemon), tmp_path / "corpus"
    corpus.mkdir()
    fill_ledger(cli)
    cli.save("kept", cli("checkpoint"))
    for name in "g", "h", "p", "--all":
        frames = form.read(cli.export(name, "--checkpoint", "kept", out=f"corpus/file{name}"))
        cli.save(f"corpus/items{name}", b"".join(map(form.block, frames[2:])))
    compile_fuzzer(root, build, tmp_path / "fuzzer")
    seconds = os.environ.get("SEEDWELL_FUZZ_SECONDS", "3")
    command = ["setarch", "-R", "./fuzzer", f"-max_total_time={seconds}", "-timeout=30", corpus]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stderr[-6000:]
    print(*result.stderr.splitlines()[-2:], sep="\n")

"""Writes one of each stored format, with this build, into a new folder: make.py FOLDER.

Run it when a format gets a new version. The folders that exist never change. Receipts name their
host, so root should run it as unshare -u sh -c 'hostname node1; python make.py FOLDER'.
"""

import contextlib
import gzip
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
sys.path += [str(ROOT / "tests" / "support"), str(BUILD / "python")]

import saved_states  # noqa: E402
import seedwell  # noqa: E402
from bundle_format import FIELDS  # noqa: E402
from command_line import Cli  # noqa: E402
from daemons import Daemon  # noqa: E402
from postgres import Postgres  # noqa: E402

G = "/v1/generators/g/cuda:0"
ENGINE = {"words": list(range(1, 313)), "position": 7}
SCOPE_FIELDS = "generator", "plan"  # of an export; the frozen one is of the whole ledger
UNFINISHED = {"sha256": "ef" * 32, "low": 2, "high": 120}
SHAPE = {"first": 1, "seed_names": ["gen", "sim"], "max_seed": 900_000_000}
BEFORE_RESTORE = [
    ("PUT", "/v1/generators/old/cpu", {"seed": 11}),
    ("POST", "/v1/generators/old/cpu/grants", {"increment": 40}),
    ("PUT", "/v1/tokens/team", {"rights": "read", "sha256": "cd" * 32}),
]
AFTER_RESTORE = [
    ("POST", "/v1/pools/default/reopen", {"reason": "restored"}),
    ("POST", "/v1/generators/old/cpu/reopen", {"reason": "restored"}),
    ("PUT", G, {}),
    *[("POST", G + "/grants", {"increment": 5})] * 70,
    ("POST", G + "/random64", {"count": 3}),
    ("POST", G + "/engine-grants", {"count": 2**40}),
    ("POST", G + "/states", {"seed": str(2**64 - 1), "engine": ENGINE, "reuse": "imported"}),
    ("POST", G + "/random64", {"count": 2}),
    ("POST", G + "/seed", {"seed": 11, "reuse": "as before"}),
    ("PUT", G + "/states/1", {"seed": 11, "offset": 8}),
    ("PUT", G + "/state-index", {"state_index": 0}),
    ("DELETE", "/v1/generators/old/cpu", {}),
    ("PUT", "/v1/pools/narrow", {"low": 100, "high": 130, "reuse": "new interval"}),
    ("POST", "/v1/pools/narrow/exclusions", {"seeds": list(range(100, 120)), "reason": "old"}),
    ("PUT", "/v1/plans/prod", {"items": 3, "pool": "narrow"}),
    ("POST", "/v1/plans/prod/extend", {"items": 4}),
    ("POST", "/v1/plans/prod/rerolls", {"item": 1, "reason": "diverged"}),
    ("PUT", "/v1/tokens/gone", {"rights": "draw", "prefix": "a.", "sha256": "ab" * 32}),
    ("DELETE", "/v1/tokens/gone", {}),
    ("POST", "/v1/tokens/team/reopen", {}),
    ("PUT", "/v1/generators/listed/cpu", {}),
    ("POST", "/v1/generators/listed/cpu/grants", {"increment": 8, "keys": ["a", "b", "c"]}),
    ("PUT", "/v1/generators/again/cpu", {"replay_of": "listed", "reuse": "validation"}),
    ("POST", "/v1/generators/again/cpu/grants", {"increment": 8, "keys": ["c", "a"]}),
    ("PUT", "/v1/pools/nested", {"low": 110, "high": 140, "reuse": "new interval"}),
    ("PUT", "/v1/plans/skipping", {"items": 8, "pool": "nested"}),
    ("POST", "/v1/pools/nested/exclusions", {"seeds": [1], "reason": "old", **UNFINISHED}),
    ("POST", "/v1/pools/nested/exclusions", {"accept_risk": True, "reason": "given up"}),
    ("PUT", "/v1/plans/sweep", {"names": ["hot", "cold"], **SHAPE}),
    ("POST", "/v1/plans/sweep/extend", {"names": ["T=0.5 \u00e9"]}),
    ("POST", "/v1/plans/sweep/rerolls", {"item": 2, "seed_name": "sim", "reason": "diverged"}),
    ("PUT", "/v1/plans/check", {"replay_of": "sweep", "names": ["cold"], "reuse": "validation"}),
    ("POST", "/v1/pools/narrow/exclusions", {"seeds": [1], "reason": "old", **UNFINISHED}),
]
READS = [
    "/v1/generators",
    G + "/states/0",
    "/v1/pools",
    "/v1/plans/prod",
    "/v1/plans/prod/progress",
    "/v1/tokens",
    "/v1/whois?seed=11&offset=8",
    G + "?at=50",
    "/v1/plans/sweep",
    "/v1/plans/sweep/items",
    "/v1/plans/check/item?item_name=cold",
    "/v1/plans?progress=true",
]


def seedwelld(*words: Any) -> None:
    subprocess.run([BUILD / "seedwelld", *words], check=True)


def send(daemon: Daemon, requests: list[Any], changes: dict[str, Any]) -> None:
    """Of requests that are alike, `changes` keeps the last, with its answer."""
    for method, path, fields in requests:
        key = f"k{daemon.http.get('/v1/checkpoint')['size']}"
        body = fields if "keys" in fields else {**fields, "key": key}
        answer = daemon.http.expect(method, path, body)
        changes[repr((method, path, fields))] = [method, path, body, answer]


def lose_a_plan(daemon: Daemon, cli: Cli) -> None:
    """A copy is put back, which the daemon notices, and an admin then restores it too."""
    copy = cli.folder / "copy"
    daemon.stop()
    shutil.copytree(daemon.state, copy)
    daemon.start()
    cli("plan", "lost", "--items", 2)
    daemon.stop()
    shutil.rmtree(daemon.state)
    copy.rename(daemon.state)
    daemon.start().stop()
    seedwelld("restore", "--state", daemon.state, "--reason", "drill")
    daemon.start()


def run_jobs(daemon: Daemon, cli: Cli, out: Path) -> None:
    job = "--output", "out.txt", "--", "sh", "-c"
    cli("fetch", "prod", "--out", "prod.plan")
    for item in range(4):
        cli("exec", "--plan", "prod.plan", "--item", item, *job, "echo {seed} > out.txt")
        if item == 2:
            cli("sync", "prod.plan")
    (receipt,) = (cli.folder / "prod.plan.receipts").glob("*.json")
    shutil.copy(receipt, out / "item3.json")
    for plan in "sweep", "check":
        cli("fetch", plan, "--out", f"{plan}.plan")
        cli("exec", "--plan", f"{plan}.plan", "--item", "cold", *job, "echo {seed:sim} > out.txt")
        cli("sync", f"{plan}.plan")
    shutil.copy(cli.folder / "out.txt", out)
    for dist, dtype in (("normal", "f32"), ("uniform", "bf16"), ("randperm", "i64")):
        cli(
            "draw",
            dist,
            "--dtype",
            dtype,
            "--shape",
            5000,
            "--generator",
            "g/cuda:0",
            "--key",
            dist,
        )
    successor = daemon.add_token("gone", "draw", prefix="a.")
    cli.using(SEEDWELL_TOKEN=successor)("claim", "--key", "a.pilot", "--no-item")


def fill(daemon: Daemon, out: Path) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    cli = Cli(BUILD, daemon.state.parent, {"SEEDWELL_STATE": str(daemon.state)})
    send(daemon.start(), BEFORE_RESTORE, changes)
    lose_a_plan(daemon, cli)
    send(daemon, AFTER_RESTORE[:2], changes)
    cli("reopen", "--all", "--reason", "restored", "lost.plan")
    send(daemon, AFTER_RESTORE[2:], changes)
    run_jobs(daemon, cli, out)

    client = seedwell.Client(daemon.url, token=daemon.token)
    cursor = client.cursor("g/cuda:0", key="cursor")
    cursor.next()
    (out / "cursor.blob").write_bytes(cursor.save())
    draw = cursor.next()
    states = saved_states.save(lambda key: client.cursor("listed", key=key), out)

    cli("export", "--all", "--out", out / "all.bundle")
    (out / "ledger.key").write_text(cli("public-key"))
    plans = [shutil.copy(cli.folder / f"{p}.plan", out) for p in ("prod", "sweep", "check")]
    records = daemon.http.records()
    assert not {name for name, _ in FIELDS}.difference(*records, SCOPE_FIELDS, ["parent"])
    verify = "verify", "all.bundle", "--public-key", "ledger.key"
    return {
        "token": daemon.token,
        "changes": list(changes.values()),
        "reads": {path: daemon.http.get(path) for path in READS},
        "records": records,
        "checkpoint": daemon.http.get("/v1/checkpoint")["checkpoint"],
        "seeds": cli.seeds("prod.plan"),
        "items": {Path(plan).name: cli("items", plan) for plan in plans},
        "report": Cli(BUILD, out).json(*verify, code=1),
        "next_draw": [draw.seed, draw.offset],
        "states": states,
    }


def main(out: Path) -> None:
    out.mkdir()
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Postgres().start()) as server:
        daemon = Daemon(BUILD, Path(scratch) / "state")
        try:
            expected = fill(daemon, out)
        finally:
            daemon.stop()
        files = {
            "expected.json": json.dumps(expected).encode(),
            "store.db": (daemon.state / "seedwell.db").read_bytes(),
        }
        seedwelld("move", "--state", daemon.state, "--to", server.url())
        files["store.sql"] = (
            server.tool("pg_dump", "--no-owner", "-d", server.url()).encode() + b"\n"
        )
    for data in *files.values(), *(path.read_bytes() for path in out.iterdir()):
        assert scratch.encode() not in data and bytes(ROOT) not in data
    for name, data in files.items():
        (out / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

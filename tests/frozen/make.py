"""Writes one of each stored format, with this build, into a new folder: make.py FOLDER.

Run it when a format gets a new version. The folders that exist never change.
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

import seedwell  # noqa: E402
from command_line import Cli  # noqa: E402
from daemons import Daemon  # noqa: E402
from postgres import Postgres  # noqa: E402

G = "/v1/generators/g/cuda:0"
ENGINE = {"words": list(range(1, 313)), "position": 7}
BEFORE_RESTORE = [
    ("PUT", "/v1/generators/old/cpu", {"seed": 11}),
    ("POST", "/v1/generators/old/cpu/grants", {"increment": 40}),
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
]


def seedwelld(*words: Any) -> None:
    subprocess.run([BUILD / "seedwelld", *words], check=True)


def fill(daemon: Daemon, out: Path) -> dict[str, Any]:
    changes = []
    for requests in (BEFORE_RESTORE, AFTER_RESTORE):
        if changes:
            daemon.stop()
            seedwelld("restore", "--state", daemon.state, "--reason", "drill")
        daemon.start()
        for method, path, fields in requests:
            body = {**fields, "key": f"k{len(changes)}"}
            changes.append([method, path, body, daemon.http.expect(method, path, body)])

    cli = Cli(BUILD, daemon.state.parent, daemon.client_env)
    cli("fetch", "prod", "--out", "prod.plan")
    for item in range(4):
        cli("exec", "--plan", "prod.plan", "--item", item, "--", "true")
        if item == 2:
            cli("sync", "prod.plan")
    (receipt,) = (
        path for path in (cli.folder / "prod.plan.receipts").iterdir() if path.suffix != ".synced"
    )
    for dist, dtype in (("normal", "f32"), ("uniform", "bf16"), ("randperm", "i64")):
        cli("draw", dist, "--dtype", dtype, "--shape", 5000, "--generator", "g/cuda:0")
    cursor = seedwell.Client(daemon.url, token=daemon.token).cursor("g/cuda:0", key="cursor")
    cursor.next()
    (out / "cursor.blob").write_bytes(cursor.save())
    cli("export", "--all", "--out", out / "all.bundle")
    (out / "ledger.key").write_text(cli("public-key"))
    shutil.copy(cli.folder / "prod.plan", out)
    shutil.copy(receipt, out / "item3.json")
    draw = cursor.next()
    return {
        "token": daemon.token,
        "changes": changes[:4] + changes[-17:],
        "reads": {path: daemon.http.get(path) for path in READS},
        "checkpoint": daemon.http.get("/v1/checkpoint")["checkpoint"],
        "seeds": cli.seeds("prod.plan"),
        "next_draw": [draw.seed, draw.offset],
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
    for name, data in files.items():
        (out / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())

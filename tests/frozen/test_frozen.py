"""Files that earlier releases stored must open, whole, and give the same bits."""

import gzip
import json
import shutil
import subprocess
from pathlib import Path

import postgres as postgres_support
import pytest
from auditing import Report
from command_line import Cli
from run_format import plan_seeds

pytestmark = pytest.mark.quick


@pytest.fixture(params=sorted(Path(__file__).parent.glob("v*")), ids=lambda path: path.name)
def frozen(request, tmp_path):
    """A copy, with its archives unpacked."""
    shutil.copytree(request.param, tmp_path / "frozen")
    for archive in (tmp_path / "frozen").glob("*.gz"):
        archive.with_suffix("").write_bytes(gzip.decompress(archive.read_bytes()))
    return tmp_path / "frozen"


@pytest.fixture
def expected(frozen):
    return json.loads((frozen / "expected.json").read_text())


@pytest.fixture(params=["sqlite", "postgres"])
def old_daemon(request, frozen, make_daemon):
    if request.param == "sqlite":
        daemon = make_daemon()
        daemon.state.mkdir()
        shutil.copy(frozen / "store.db", daemon.state / "seedwell.db")
        return daemon.start()
    url = request.getfixturevalue("postgres").new_database()
    psql = [postgres_support.BIN.with_name("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-d", url]
    subprocess.run([*psql, "-f", frozen / "store.sql"], check=True, stdout=subprocess.DEVNULL)
    return make_daemon("--store", url).start()


def test_a_store_keeps_its_state_keys_tokens_and_checkpoint(old_daemon, expected, frozen, build):
    http = old_daemon.client(expected["token"])
    for path, answer in expected["reads"].items():
        now = http.get(path)
        if "tokens" in now:
            now["tokens"] = [token for token in now["tokens"] if token["name"] != "admin-2"]
        assert now == answer
    for method, path, body, answer in expected["changes"]:
        assert http.expect(method, path, body) == answer
    assert http.post("/v1/checkpoint", checkpoint=expected["checkpoint"])["extends"]

    cli = Cli(build, frozen, old_daemon.client_env)
    (frozen / "receipts").mkdir()
    shutil.move(frozen / "item3.json", frozen / "receipts")
    cli("sync", "receipts")
    assert http.get("/v1/plans/prod/progress")["missing"] == []
    place = old_daemon.options or ["--state", old_daemon.state]
    subprocess.run(
        [build / "seedwelld", "check", *place, "--public-key", frozen / "ledger.key"], check=True
    )


def test_a_plan_gives_its_seeds(frozen, expected, build):
    assert Cli(build, frozen).seeds("prod.plan") == expected["seeds"]


def test_a_cursor_goes_on_where_it_stood(frozen, expected, build, monkeypatch):
    monkeypatch.syspath_prepend(build / "python")
    import seedwell

    draw = seedwell.Cursor.load((frozen / "cursor.blob").read_bytes()).next()
    assert [draw.seed, draw.offset] == expected["next_draw"]


def test_a_bundle_verifies_and_its_draws_replay(frozen, build):
    """Its plan lacks the receipt that is frozen as a file."""
    report = Cli(build, frozen).json("verify", "all.bundle", "--public-key", "ledger.key", code=1)
    assert Report(report).verdicts == ["pass", "pass", "fail", "pass"]
    assert "match: 3," in report["receipts"]["summary"]


def test_an_old_store_takes_pools_that_overlap_its_own(old_daemon, seedwelld):
    http = old_daemon.http
    for plan in http.get("/v1/plans")["plans"]:
        pool = http.get(f"/v1/pools/{plan['pool']}")
        before = plan_seeds(http, plan["name"])
        if plan["pool"] != "default":
            interval = {"low": pool["low"], "high": pool["high"], "reuse": "it was restored"}
            http.put(f"/v1/pools/{plan['name']}.twin", **interval)
        http.post(f"/v1/plans/{plan['name']}/extend", items=plan["items"] + 2)
        assert plan_seeds(http, plan["name"])[:-2] == before
    assert any(pool["name"].endswith(".twin") for pool in http.get("/v1/pools")["pools"])
    seedwelld("check", "--state", old_daemon.state, *old_daemon.options)

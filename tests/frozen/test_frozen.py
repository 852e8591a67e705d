"""Files that earlier releases stored must open, whole, and give the same bits."""

import contextlib
import gzip
import importlib
import json
import pickle
import shutil
import sqlite3
import subprocess
from pathlib import Path

import postgres as postgres_support
import pytest
from auditing import CHECKS, Report
from command_line import Cli
from run_format import plan_seeds

pytestmark = pytest.mark.quick

FOLDERS = sorted(Path(__file__).parent.glob("v*"))
only_version_1 = pytest.mark.parametrize("frozen", FOLDERS[:1], ids=["v1"], indirect=True)
since_version_2 = pytest.mark.parametrize(
    "frozen", FOLDERS[1:], ids=lambda path: path.name, indirect=True
)


@pytest.fixture(params=FOLDERS, ids=lambda path: path.name)
def frozen(request, tmp_path):
    """A copy, with its archives unpacked."""
    shutil.copytree(request.param, tmp_path / "frozen")
    for archive in (tmp_path / "frozen").glob("*.gz"):
        archive.with_suffix("").write_bytes(gzip.decompress(archive.read_bytes()))
    return tmp_path / "frozen"


@pytest.fixture
def expected(frozen):
    return json.loads((frozen / "expected.json").read_text())


@pytest.fixture
def seedwell(build, monkeypatch):
    monkeypatch.syspath_prepend(build / "python")
    return importlib.import_module("seedwell")


@pytest.fixture
def saved_states(seedwell):
    return importlib.import_module("saved_states")


@pytest.fixture(params=["sqlite", "postgres"])
def serve(request, frozen, make_daemon):
    """Starts a daemon on the store, after one statement."""

    def on_sqlite(statement):
        daemon = make_daemon()
        daemon.state.mkdir()
        database = shutil.copy(frozen / "store.db", daemon.state / "seedwell.db")
        with contextlib.closing(sqlite3.connect(database)) as connection:
            connection.executescript(statement)
        return daemon.start()

    def on_postgres(statement):
        url = request.getfixturevalue("postgres").new_database()
        psql = [postgres_support.BIN.with_name("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-d", url]
        psql += ["-f", frozen / "store.sql", "-c", f"SET search_path = seedwell; {statement}"]
        subprocess.run(psql, check=True, stdout=subprocess.DEVNULL)
        return make_daemon("--store", url).start()

    return on_sqlite if request.param == "sqlite" else on_postgres


@pytest.fixture
def old_daemon(serve):
    """A store that has forgotten its place takes the one where it is opened."""
    return serve("DELETE FROM purpose WHERE id = 1")


def test_a_store_keeps_its_state_keys_tokens_and_checkpoint(old_daemon, expected, frozen, build):
    http = old_daemon.client(expected["token"])
    for path, answer in expected["reads"].items():
        now = http.get(path)
        if "tokens" in now:
            own = old_daemon.http.get("/v1/whoami")["name"]
            now["tokens"] = [token for token in now["tokens"] if token["name"] != own]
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


def test_a_cursor_goes_on_where_it_stood(frozen, expected, seedwell):
    draw = seedwell.Cursor.load((frozen / "cursor.blob").read_bytes()).next()
    assert [draw.seed, draw.offset] == expected["next_draw"]


def test_a_bundle_verifies_and_its_draws_replay(frozen, build):
    """Its plan lacks the receipt that is frozen as a file."""
    report = Cli(build, frozen).json("verify", "all.bundle", "--public-key", "ledger.key", code=1)
    assert Report(report).verdicts == ["pass", "pass", "fail", "pass"]
    assert "match: 3," in report["receipts"]["summary"]


@only_version_1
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


@since_version_2
def test_a_store_keeps_its_records_and_its_unfinished_exclusion(old_daemon, expected):
    http, records = old_daemon.http, expected["records"]
    assert http.records()[: len(records)] == records
    refusal = http.call("PUT", "/v1/plans/new", {"items": 1, "pool": "narrow"})
    assert "exclusion" in refusal["detail"]


@since_version_2
def test_a_store_knows_that_it_was_frozen_elsewhere(serve, expected):
    http = serve("SELECT 1").http
    origin = http.get(f"/v1/records/{len(expected['records'])}")
    assert (origin["kind"], origin["flag"]) == ("origin", "fork")
    for method, path, body, answer in expected["changes"]:
        assert http.expect(method, path, body) == answer


@since_version_2
def test_each_file_has_its_version(frozen):
    framed = "prod.plan", "sweep.plan", "check.plan", "cursor.blob", "split.blob", "limited.blob"
    assert [(frozen / name).read_bytes()[4] for name in framed] == [1, 2, 2, 1, 2, 2]
    assert (frozen / "all.bundle").read_bytes().startswith(b"seedwell-bundle 2\n")
    assert json.loads((frozen / "item3.json").read_text())["version"] == 2
    with contextlib.closing(sqlite3.connect(frozen / "store.db")) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)


@since_version_2
def test_named_plans_and_replays_give_their_items(frozen, expected, build):
    cli = Cli(build, frozen)
    assert {plan: cli("items", plan) for plan in expected["items"]} == expected["items"]
    assert cli("items", "sweep", "--bundle", "all.bundle") == expected["items"]["sweep.plan"]


@since_version_2
def test_a_bundle_keeps_its_findings_and_traces_an_output(frozen, expected, build):
    def findings(report):
        found = [(check, each) for check in CHECKS for each in report[check]["findings"]]
        return [(check, each["kind"], each.get("record")) for check, each in found]

    verify = "verify", "all.bundle", "--public-key", "ledger.key"
    cli = Cli(build, frozen)
    assert findings(cli.json(*verify, code=1)) == findings(expected["report"])
    assert "item 2 ('cold') of plan 'sweep'" in cli(*verify, "--file", "out.txt", code=1)


@since_version_2
def test_split_and_limited_cursors_keep_their_numbers(frozen, expected, seedwell, saved_states):
    split = seedwell.Cursor.load((frozen / "split.blob").read_bytes())
    assert saved_states.children(split) == expected["states"]["split"]
    blob = (frozen / "limited.blob").read_bytes()
    unpickled = pickle.loads((frozen / "limited.pickle").read_bytes())
    for cursor in seedwell.Cursor.load(blob), unpickled.resume():
        assert [cursor.seed, cursor.offset, cursor.end] == expected["states"]["limited"]
        assert cursor.save() == blob


@since_version_2
def test_numpy_generators_go_on_where_they_stood(frozen, expected, seedwell, saved_states):
    unpickled = pickle.loads((frozen / "numpy.pickle").read_bytes())
    unpickled.bit_generator.resume()
    rng = seedwell.default_rng(seedwell.Cursor.load((frozen / "numpy.blob").read_bytes()))
    rng.bit_generator.state = json.loads((frozen / "numpy.json").read_text())
    for each in unpickled, rng:
        assert saved_states.numpy_draws(each) == expected["states"]["numpy"]


@since_version_2
@pytest.mark.frameworks
def test_a_pytorch_run_goes_on_where_it_stood(frozen, expected, seedwell, saved_states):
    import seedwell.torch as swt
    import torch
    from seedwell.torch.schedule import Schedule

    def cursor(name):
        return seedwell.Cursor.load((frozen / name).read_bytes())

    saved, after = json.loads((frozen / "torch.json").read_text()), expected["states"]
    sampler = swt.Sampler(12, cursor("order.blob"), 2)
    sampler.load_state_dict(saved["sampler"])
    assert [list(batch) for batch in sampler] == after["batches"]

    with swt.enable(cursor("run.blob")):
        torch.set_rng_state(torch.tensor(list((frozen / "torch.state").read_bytes())).byte())
        assert torch.rand(3).tolist() == after["torch"][0]
    with swt.enable(cursor("run.blob")):
        schedule = Schedule()
        schedule.take_over(saved_states.stock_loader())
        schedule.load_state_dict(saved["schedule"])
        schedule.begin_epoch(2, 1, 0)
        assert saved_states.torch_draws(schedule)[1:] == after["torch"][1:]

"""`seedwelld check`, on stores that are sound and on stores that were edited with care."""

import contextlib
import json
import random
import sqlite3
import struct
import subprocess

import bundle_format as form
import history
import pytest
from auditing import Auditor, Report

pytestmark = pytest.mark.quick


def check(cli, *words, code=0):
    store = cli.daemon.options or ["--state", cli.daemon.state]
    command = [cli.daemon.program, "check", *store, "--json", *words]
    scratch = cli.folder / "scratch"
    scratch.mkdir(exist_ok=True)
    done = subprocess.run(command, cwd=cli.folder, env={"TMPDIR": scratch}, capture_output=True)
    assert done.returncode == code and not list(scratch.iterdir()), done
    return Report(json.loads(done.stdout))


def make_busy(cli):
    chance, http = random.Random(3), cli.daemon.client(validate=False)
    http.call("POST", *history.setup_request())
    for i in range(150):
        path, body = history.random_request(chance, f"k{i}")
        answer = http.post(path, **body)
        if answer.get("subject") == "plan":
            http.post(f"/v1/plans/k{i}/receipts", item=0, seed=answer["seed"], exit_status=0)


def edit(cli, table, where, **changes):
    """Changes a row, and mends its checksum."""
    with (
        contextlib.closing(sqlite3.connect(cli.daemon.state / "seedwell.db")) as database,
        database,
    ):
        database.row_factory = sqlite3.Row
        row = dict(database.execute(f"SELECT * FROM {table} WHERE {where}").fetchone())
        row.update({name: change(row[name]) for name, change in changes.items()})
        checksum = 0
        for name, value in list(row.items())[:-1]:
            value = int(value) if name in ("seed", "offset", "draws") else value
            data = struct.pack("<Q", value) if isinstance(value, int) else value
            checksum = form.xxh3(data.encode() if isinstance(data, str) else data, checksum)
        row["checksum"] = (checksum ^ 2**63) - 2**63
        columns = ", ".join(f'"{name}" = ?' for name in row)
        database.execute(f"UPDATE {table} SET {columns} WHERE {where}", list(row.values()))


def run_sql(cli, statement):
    with (
        contextlib.closing(sqlite3.connect(cli.daemon.state / "seedwell.db")) as database,
        database,
    ):
        assert database.execute(statement).rowcount


def test_a_running_store_passes(build, tmp_path, any_daemon):
    cli = Auditor(build, tmp_path, any_daemon)
    cli.save("kept", cli("checkpoint"))
    make_busy(cli)
    cli("draw", "bits", "--shape", 4, "--generator", "g1")
    report = check(cli, "--public-key", "key", "--checkpoint", "kept")
    assert report.verdicts == ["pass", "pass", "pass", "not checked", "pass"]
    assert "not checked: 1" in report["receipts"]["summary"]
    assert check(cli)["intact"]["verdict"] == "not checked"


def test_another_ledger_s_key_or_checkpoint_fails(cli, make_daemon):
    other = make_daemon().start().http.get("/v1/checkpoint")
    for option, name in ("--public-key", "public_key"), ("--checkpoint", "checkpoint"):
        report = check(cli, option, cli.save("other", other[name]), code=1)
        assert report.verdicts == ["fail"] + ["not checked"] * 4


def test_rows_that_lag_after_a_crash_pass_unless_they_are_wrong(build, tmp_path, make_daemon):
    for _ in range(20):
        cli = Auditor(build, tmp_path, make_daemon().start())
        cli.grants(40, *history.GENERATORS)
        cli.daemon.kill()
        with contextlib.closing(sqlite3.connect(cli.daemon.state / "seedwell.db")) as database:
            if database.execute("SELECT sum(records) FROM generators").fetchone() != (52,):
                break
    else:
        pytest.fail("each daemon had caught up before it was killed")
    assert check(cli)["tables"]["verdict"] == "pass"
    edit(cli, "states", "generator = 3", draws=lambda _: "9")
    assert "'g0/cpu'" in check(cli, code=1).fault("tables")[1]


@pytest.mark.parametrize(
    "damage, message",
    [
        (lambda c: edit(c, "states", "generator = 3", offset=lambda _: "0"), "states|g0/cpu"),
        (
            lambda c: edit(c, "plans", "id = (SELECT min(id) FROM plans)", items=lambda _: 2),
            "plans",
        ),
        (lambda c: run_sql(c, "UPDATE pools SET position = 0"), "checksum"),
        (lambda c: run_sql(c, "DELETE FROM lookups WHERE kind = 8"), "lookups is missing"),
        (lambda c: run_sql(c, "DELETE FROM seeds"), "seeds is missing"),
    ],
)
def test_a_table_that_is_not_the_fold_fails(cli, damage, message):
    make_busy(cli)
    cli.daemon.stop()
    damage(cli)
    report = check(cli, "--public-key", "key", code=1)
    assert report.verdicts == ["pass", "pass", "pass", "not checked", "fail"]
    assert any(part in report.findings("tables")[0]["text"] for part in message.split("|"))


def test_an_edited_record_is_placed(cli):
    cli.grants(40, "g")
    grant = cli.daemon.http.post("/v1/generators/g/cpu/grants", increment=4, key="honest")
    cli.grants(40, "g")
    cli.daemon.stop()
    edit(
        cli,
        "ledger",
        f"first = {grant['record']}",
        records=lambda r: r.replace(b"honest", b"forged"),
    )
    assert "records 32 to 63" in check(cli, code=1).fault("intact")[1]
    run_sql(cli, f"DELETE FROM ledger WHERE first = {grant['record']}")
    assert check(cli, code=1).fault("intact")[0] == int(grant["record"])


@pytest.mark.full
def test_a_key_index_that_lost_a_key_fails(cli):
    cli.grants(1 << 18, "g")
    cli.grants(70_000, "g")
    cli.daemon.stop()
    edit(cli, "key_pages", "id = 5", entries=lambda entries: entries + bytes(8))
    run_sql(cli, "DELETE FROM key_pages WHERE id = 2047")
    texts = [f["text"] for f in check(cli, code=1).findings("tables")]
    assert len(texts) == 2 and "(5) of table key_pages" in texts[0] and "(2047)" in texts[1]


def test_unfinished_plans_and_flagged_receipts_are_listed_and_fail_nothing(cli):
    cli("plan", "p", "--items", 3, "--out", "p.plan")
    cli("exec", "--plan", "p.plan", "--item", 1, "true")
    cli("sync", "p.plan")
    stray = cli.daemon.http.post("/v1/plans/p/receipts", item=0, seed=5, exit_status=0)
    report = check(cli, "--public-key", "key")
    assert report.verdicts == ["pass", "pass", "not checked", "not checked", "pass"]
    assert report.findings("items", "unfinished")[0]["text"].endswith("2 of its 3 items: 0,2")
    assert [f["record"] for f in report.findings("items", "flagged")] == [stray["record"]]
    cli.export("p")
    assert "which it was not given" in cli.verify(code=1).findings("items")[0]["text"]

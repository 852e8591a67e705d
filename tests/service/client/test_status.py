"""`seedwell status` from each of its sources, and the text of `list`, `log` and `whois`."""

import json
import re
import socket

import pytest
from campaigns import Campaign, digest, receipt, seeds_of
from waiting import wait_until

pytestmark = pytest.mark.quick


def spread(ranges):
    bounds = [[int(n) for n in part.split("-")] for part in ranges.strip().split(",") if part]
    return [item for bound in bounds for item in range(bound[0], bound[-1] + 1)]


def run(cli, item, *command, plan="p.plan", code=0):
    cli.offline("exec", "--plan", plan, "--item", item, "--", *command or ["true"], code=code)


@pytest.fixture
def away(cli):
    """The CLI with a daemon that refuses every connection."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield cli.using(SEEDWELL_URL=f"http://127.0.0.1:{unheard.getsockname()[1]}")


def test_the_daemon_and_a_bundle_agree_with_the_receipts(cli, daemon):
    http = daemon.client(daemon.token)
    http.validate = False
    campaigns = [Campaign(http, f"p{seed}", seed, 14) for seed in (0, 1, 5)]
    cli("export", "--prefix", "p", "--out", "all.bundle")
    for c in campaigns:
        missing, listed = c.those("failed", "pending"), []
        for source in (cli, c.name), (cli.offline, c.name, "--bundle", "all.bundle"):

            def status(*words, source=source):
                return source[0]("status", *source[1:], *words)

            summary = json.loads(status("--json"))
            assert summary.items() >= c.counts().items() and spread(summary["missing"]) == missing
            assert summary.get("withdrawn_runs", 0) == len(c.late)
            listed.append(status("--list", "all", "--json"))
            rows = status("--list", "failed,conflict", "--json").splitlines()
            assert [json.loads(row)["item"] for row in rows] == c.those("failed", "conflict")
        assert listed[0].count("\n") == 14
        shown = [re.sub(r',"conflict":{.*?}', ',"conflict"', text) for text in listed]
        assert shown[0] == shown[1]
        lines = cli("status", c.name, "--missing", "--lines").splitlines()
        assert lines == [c.names.get(item, str(item)) for item in missing]
        for size in 2, 5, 15:
            batches = cli("status", c.name, "--missing", "--array-size", size).splitlines()
            batches = [(int(offset), spread(array)) for offset, array in map(str.split, batches)]
            assert [offset + i for offset, array in batches for i in array] == missing
            assert all(c.first <= i < size for _, array in batches for i in array)
    staged = campaigns[1]
    for stages in ["sim"], ["digi", "gen"]:
        left = cli("status", "p1", "--missing", "--seeds", ",".join(stages))
        assert spread(left) == staged.those("failed", "pending", stages=stages)
    assert "the seeds gen,sim,digi," in cli.fails("status", "p1", "--missing", "--seeds", "simm")
    in_bundle = cli.offline.rows("status", "all.bundle")
    assert cli.offline.rows("status", "all.bundle", "--prefix", "p5") == in_bundle[2:]
    assert [{**row, "source": "bundle"} for row in cli.rows("status", "--prefix", "p")] == in_bundle


def test_the_text_says_what_failed_where_and_why(cli, daemon):
    http = daemon.http
    http.put("/v1/plans/p", names=[f"T{i}" for i in range(30)], seed_names=["gen", "sim"])
    seeds = [seeds_of(http, "p", item) for item in range(16)]
    runs = [receipt("p", item, each["gen"]) for item, each in enumerate(seeds)]
    odd = {"host": "n7\x1b[2J", "job": "81", "cause": "killed by SIGSEGV", "program": "lmp"}
    runs += [receipt("p", item, seeds[item]["sim"], 139, **odd) for item in range(2, 16)]
    runs += [receipt("p", 0, seeds[0]["sim"], 0, job, [f"{job}.dat"], host=job) for job in "ab"]
    http.post("/v1/batch", operations=runs)
    http.post("/v1/plans/p/rerolls", item=1, seed_name="gen", reason="bad DIMM")
    text = cli("status", "p")
    assert text.startswith("p: 1 of 30 items done, 14 failed, 15 pending\n  seed gen: 15 of 30")
    assert r"item 2 'T2', seed sim: killed by SIGSEGV, lmp on n7\x1b[2J, job 81, ended" in text
    assert "and 4 more, which --list failed" in text and "  item 16 'T16'\n" in text
    assert "item 1 'T1', seed gen: bad DIMM (pending on its new seed)" in text
    assert re.search(r"item 0 'T0', seed sim: .* on a,.*\n +and another command: .* on b,", text)
    assert "--list conflict" in cli.run("status", "p", "--missing").stderr
    assert f"    {digest('a.dat')}  a.dat\n" in cli("status", "p", "--list", "done")
    assert "done=1  failed=14" in cli("list", "plans")

    log = cli("log", "--plan", "p")
    assert re.search(r"receipt .*item_name=T0 .*host=a  started=.*ended=.*\n +\w{64}  a.dat\n", log)
    assert "names=[30]" in log and '["gen","sim"]' in log
    assert "item_name=T1" in cli("log", "--plan", "p", "--from", 5).splitlines()[-1]
    cli("export", "--prefix", "p", "--out", "p.bundle")
    assert cli.offline("log", "p.bundle").startswith(log)
    for said in (
        cli("whois", seeds[1]["gen"]),
        cli.offline("whois", seeds[1]["gen"], "--bundle", "p.bundle"),
    ):
        assert f"plan p, item 1 'T1', seed gen, with seed {seeds[1]['gen']}, withdrawn" in said
    assert "withdrawn" not in cli("whois", seeds[1]["sim"])
    assert "no record" in cli.offline("whois", 5, "--bundle", "p.bundle")


def test_a_running_item_is_not_missing_and_a_killed_one_has_failed(cli):
    cli("plan", "p", "--items", 3, "--out", "p.plan")
    run(cli, 1, "false", code=1)
    waits = "exec", "--plan", "p.plan", "--item", 1, "sh", "-c", "echo; read line"
    with cli.offline.start(*waits) as task:
        task.stdout.readline()
        for words in ("p.plan",), ("p",), ("p.plan", "--offline"):
            assert cli("status", *words, "--missing") == "0,2\n"
        assert f"Running:\n  item 1: process {task.pid} on" in cli("status", "p.plan")
        task.kill()
    wait_until(lambda: cli("status", "p.plan", "--missing") == "0-2\n")
    assert "item 1: killed, and left no receipt" in cli("status", "p.plan")


def test_receipts_that_are_not_uploaded_count(cli, daemon):
    cli("plan", "p", "--items", 4, "--out", "p.plan")
    run(cli, 0)
    cli("sync", "p.plan")
    run(cli, 0, "echo")
    run(cli, 1)
    run(cli, 2, "false", code=1)
    reader = cli.using(SEEDWELL_TOKEN=daemon.add_token("reader", "read"))
    expected = dict(name="p", items=4, done=2, failed=1, conflicts=1, missing="2-3")
    assert reader.json("status", "p.plan") == cli.json("status", "p") == expected
    assert daemon.http.get("/v1/plans/p/progress")["done"] == 1
    assert "cannot read" in cli.fails("status", "p.plan", "--missing", "--receipts", "mistyped")
    assert cli.json("status", "p.plan") == expected
    assert daemon.http.get("/v1/plans/p/progress?detail=true")["conflicts"] == 1


def test_without_the_daemon_it_says_so_and_scripts_can_tell(cli, away):
    cli("plan", "p", "--items", 3, "--out", "p.plan")
    run(cli, 0)
    cli("sync", "p.plan")
    run(cli, 1, "false", code=1)
    said = away.run("status", "p.plan")
    assert "1 of 3 items done, 1 failed" in said.stdout and "without the daemon" in said.stdout
    assert "no answer in 2 s" in said.stderr and "no reroll" in said.stderr
    brief = away.using(SEEDWELL_TIMEOUT=0.05)
    assert brief("status", "p.plan", "--missing", code=75) == "1-2\n"
    assert brief.json("status", "p.plan", code=75)["source"] == "receipts"
    assert away("status", "p.plan", "--missing", "--offline") == "1-2\n"

    cli("reroll", "p", "--item", 0, "--reason", "diverged", "--out", "new.plan")
    cli.offline("exec", "--plan", "new.plan", "--item", 0, "--receipts", "p.plan.receipts", "true")
    assert "older than a reroll" in away.run("status", "p.plan", "--offline").stderr


def test_a_prefix_covers_claims_and_plans(cli):
    cli("plan", "scan.big", "--items", 2, "--out", "scan.big.plan")
    cli("plan", "other", "--items", 2, "--out", "other.plan")
    run(cli, 0, plan="scan.big.plan")
    cli("exec", "--key", "scan.a", "true")
    cli("exec", "--key", "scan.b", "sh", "-c", "exit 3", code=3)
    cli("claim", "--key", "scan.c")
    assert cli("status", "scan.b").startswith("scan.b: failed\n\nFailed:\n  scan.b: exit status 3")
    text = cli("status", "--prefix", "scan.")
    assert "in all: 2 of 5 items done, 1 failed, 2 pending" in text and "other:" not in text
    assert "  scan.b: exit status 3" in text and "  scan.big, item 1\n  scan.c\n" in text
    assert cli("status", "--prefix", "scan.", "--missing") == "scan.b\nscan.big\nscan.c\n"
    assert "no plan or claim" in cli.fails("status", "--prefix", "scam")


@pytest.mark.parametrize(
    "words",
    [
        ("p", "--lines"),
        ("p", "--missing", "--list", "all"),
        ("p", "--missing", "--array-size", 1),
        ("p", "--list", "sleeping"),
        ("p", "--prefix", "p"),
        ("p", "--offline"),
    ],
)
def test_options_that_make_no_sense_are_refused(cli, daemon, words):
    daemon.http.put("/v1/plans/p", items=2)
    assert cli.run("status", *words, code=2).stdout == ""


@pytest.mark.parametrize("was_joint", [True, False])
def test_status_and_verify_agree_after_a_reroll_of_one_seed(cli, was_joint):
    """Only a run that used the rerolled seed too gives up its other seed to a new command."""
    cli("plan", "p", "--items", 1, "--seeds", "gen,sim")
    for seeds in ["{seed:gen} {seed:sim}"] if was_joint else ["{seed:gen}", "{seed:sim}"]:
        run(cli, 0, "echo", seeds)
    cli("reroll", "p.plan", "--seed", "sim", "--reason", "diverged")
    run(cli, 0, "true", "{seed:gen} {seed:sim}")

    def check(*source):
        assert cli.json("status", *source).get("conflicts", 0) == (not was_joint), source
        (item,) = cli.rows("status", *source, "--list", "done")
        assert item["seeds"][0]["run"]["program"] == ("true" if was_joint else "echo"), source

    check("p.plan", "--offline")
    check("p")
    check("p.plan")
    check("p")
    cli("export", "p", "--out", "p.bundle")
    check("p.bundle")
    (cli.folder / "key").write_text(cli("public-key"))
    cli("verify", "p.bundle", "--public-key", "key", code=0 if was_joint else 1)

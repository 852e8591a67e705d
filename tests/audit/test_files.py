"""`verify --file`: which run made a result."""

import json

import pytest
from auditing import Sweep
from campaigns import digest

pytestmark = pytest.mark.quick


@pytest.fixture
def sweep(cli):
    return Sweep(cli, "x.sweep", names=["cold", "hot"], seed_names=["gen", "sim"], first=1)


def trace(cli, contents, code, **options):
    """What the report says of a file with these contents."""
    cli.export("--prefix", "x.")
    report = cli.verify("--file", cli.save("result.dat", contents), code=code, **options)
    (found,) = report["files"]["each"]
    assert found["verdict"] == report["files"]["verdict"] and found["sha256"] == digest(contents)
    return found


def test_a_file_is_traced_to_its_item_seeds_and_run(cli, sweep):
    times = {"started": "2026-03-01T10:00:00Z", "ended": "2026-03-01T11:00:00Z"}
    large = "7" * 600_000
    sweep.run(1, outputs={"cold/log": "same", "cold/out": "1"})
    record = sweep.run(2, outputs={"hot/log": "same", "hot/out": large}, job="88", **times)
    found = trace(cli, large, 0)
    assert found["summary"] == "made by item 2 ('hot') of plan 'x.sweep'"
    (run,) = found["runs"]
    assert {s["name"]: int(s["seed"]) for s in run.pop("seeds")} == sweep.seeds(2)
    expected = {"record": record, "plan": "x.sweep", "item": 2, "name": "hot", "exit_status": 0}
    expected |= {"command": digest("sim"), "host": "node7", "job": "88", "path": "hot/out"}
    assert run == expected | times

    files = "--file", "result.dat", "--file", cli.save("renamed", "1")
    text = cli.offline("verify", "bundle", "--public-key", "key", *files)
    for words in "2 of 2", "'hot'", "'cold'", "host node7, job 88", *times.values():
        assert words in text
    assert all(f"seed {name} {seed}" in text for name, seed in sweep.seeds(2).items())
    report = cli.verify(*files, "--file", cli.save("stranger", "?"), code=1)
    assert [f["verdict"] for f in report["files"]["each"]] == ["pass", "pass", "fail"]
    assert report["summary"].startswith("failed: files;")


def test_files_that_cannot_be_tied_to_one_good_run_fail(cli, sweep):
    sweep.run(1, status=3, outputs={"out": "partial"})
    sweep.run(1, outputs={"./result.dat": "cold", "done": "constant", "empty": ""})
    sweep.run(2, outputs={"out": "before the reroll"})
    sweep.reroll(2, seed_name="sim")
    sweep.run(2, outputs={"out": "hot", "done": "constant"})
    for contents, words in {
        "cold, edited": "item 1 ('cold') of plan 'x.sweep' recorded other bytes under this path",
        "partial": "only by a failed run of item 1",
        "before the reroll": "withdrew from item 2",
        "constant": "several items",
        "": "it is empty",
    }.items():
        found = trace(cli, contents, 1)
        assert found["verdict"] == "fail" and words in found["summary"]
    (run,) = trace(cli, "before the reroll", 1)["runs"]
    assert [s["withdrawn"] for s in run["seeds"]] == [False, True]
    assert trace(cli, "hot", 0)["verdict"] == "pass"

    sweep.run(1, seeds=[sweep.seeds(1)["gen"], sweep.seeds(2)["sim"]], outputs={"out": "stolen"})
    sweep.run(99, seeds=[5], outputs={"out": "of no item"})
    assert "never given to item 1" in trace(cli, "stolen", 1)["summary"]
    assert "never given to item 99 of" in trace(cli, "of no item", 1)["summary"]


def test_retries_and_replays_of_one_item_may_all_make_the_file(cli, sweep):
    for _ in range(25):
        sweep.run(1, status=1, outputs={"out": "cold"})
    sweep.run(1, outputs={"out": "cold"}), sweep.run(2, outputs={"out": "hot"})
    replay = Sweep(cli, "x.check", replay_of="x.sweep", reuse="validation", names=["hot"])
    replay.run(1, outputs={"again": "hot"})
    found = trace(cli, "cold", 0)
    assert found["runs"][-1]["exit_status"] == 0 and (len(found["runs"]), found["omitted"]) == (
        21,
        10,
    )
    assert [run["plan"] for run in trace(cli, "hot", 0)["runs"]] == ["x.sweep", "x.check"]


def test_records_that_are_not_trusted_pass_no_file(cli, sweep, make_daemon):
    sweep.run(1, outputs={"out": "cold"}), sweep.run(2)
    found = trace(cli, "cold", 3, key=None)
    assert found["verdict"] == "not checked" and "not shown to be intact" in found["summary"]
    assert trace(cli, "other", 1, key=None)["verdict"] == "fail"
    other = make_daemon().start().http.get("/v1/checkpoint")["public_key"]
    found = trace(cli, "cold", 1, key=cli.save("other", other))
    assert (found["verdict"], found["runs"]) == ("not checked", [])


def test_a_run_under_a_generator_is_named_by_its_grant(cli):
    http = cli.daemon.http
    http.put("/v1/generators/x.g/cpu")
    grant = http.post("/v1/generators/x.g/cpu/grants", increment=4)
    receipt = {"grant": grant["record"], "seed": grant["seed"], "exit_status": 0, "detail": "[text"}
    http.post("/v1/generators/x.g/cpu/receipts", **receipt, outputs=[f"{digest('w')}  weights"])
    assert f"grant at record {grant['record']} of generator" in trace(cli, "w", 0)["summary"]


def test_bad_paths_are_errors_and_users_text_is_escaped(cli, sweep):
    sweep.run(1, outputs={"out": "cold"}, host="\x1b[2J\nverdict   pass"), sweep.run(2)
    bundle = cli.export("x.sweep")
    assert "cannot read absent" in cli.fails("verify", bundle, "--file", "absent")
    assert "Is a directory" in cli.fails("verify", bundle, "--file", ".")
    odd = b"odd\xff\x1b\n"
    cli.save(odd.decode(errors="surrogateescape"), "cold")
    words = "verify", bundle, "--public-key", "key", "--file", odd
    text = cli(*words)
    assert "\x1b" not in text and text.count("\nverdict") == 0 and r"odd\xff\x1b\x0a" in text
    assert json.loads(cli(*words, "--json"))["verdict"] == "pass"
    assert "300 of 300" in cli(*words[:4], *words[4:] * 300)

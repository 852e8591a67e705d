"""The overall verdict, and what `verify` makes of reruns, rerolls, claims and replays."""

import hashlib
import json
import random
import re

import bundle_format as form
import pytest
from auditing import Sweep

pytestmark = pytest.mark.quick


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def kinds(report):
    return [f["kind"] for f in report["items"]["findings"]]


def test_the_report_opens_with_the_verdict_and_says_what_it_is_about(cli):
    sweep = Sweep(cli, "sweep", items=2)
    sweep.run(0), sweep.run(1)
    bundle = cli.export("sweep")
    key, version = cli("public-key").strip(), cli("--version").strip()
    exported = cli.daemon.http.records()[-1]["time"][:19] + "Z"
    text = cli.offline("verify", bundle, "--public-key", "key")
    assert text.startswith(
        "verdict   pass         passed: intact, disjoint, items; not checked: dr"
    )
    facts = {"sha256": sha256(bundle.read_bytes()), "key": key, "ledger": key.split("+")[0]}
    facts |= {"scope": "plan 'sweep'", "exported": exported, "verifier": version}
    assert [line.split(None, 1) for line in text.splitlines()[1:7]] == [*map(list, facts.items())]
    assert cli.verify()["bundle"] == facts
    assert "receipt" not in text and "of 2\ndraws     not checked" in text

    unsigned = cli.verify(key=None, code=3)
    assert unsigned["verdict"] == "not checked" and "key" not in unsigned["bundle"]
    assert "signature was not checked" in cli.offline("verify", bundle, code=3)


def test_the_hash_is_that_of_the_whole_file_however_early_it_is_damaged(cli):
    cli.grants(3000, "g")
    data = cli.export("g").read_bytes()
    assert len(data) > 2 << 16 and cli.verify()["bundle"]["sha256"] == sha256(data)
    for at in 20, 1000, 70_000, len(data) - 1:
        damaged = data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]
        report = cli.verify(bundle=cli.save("damaged", damaged), code=1)
        assert (report["verdict"], report["bundle"]["sha256"]) == ("fail", sha256(damaged))
        assert "scope" not in report["bundle"]


def test_an_empty_bundle_does_not_pass(cli):
    Sweep(cli, "sweep", items=1)
    cli.export("--prefix", "typo.")
    report = cli.verify(code=3)
    assert report["verdict"] == report["intact"]["verdict"] == "not checked"
    assert "no records" in report["summary"]


# A step is a command's letter, then its output's or "-" if it fails; "?" has no digest of its
# command. "!" rerolls, and "<" runs on the first seeds.
HISTORIES = {
    "A1": ("pass", [], ""),
    "A- A- A1": ("pass", ["rerun"], "on a retry"),
    "A- B1": ("pass", ["rerun"], "another command, after its failure"),
    "A1 B-": ("pass", ["rerun"], "failed with another command"),
    "A1 A1": ("pass", ["rerun"], "same seed, command and outputs"),
    "?1 ?1": ("pass", ["rerun"], "no digest says"),
    "A1 A2": ("pass", ["warning"], "one command, but its outputs differ"),
    "A1 B1": ("fail", ["fault"], "two different commands"),
    "?1 A1 B1": ("fail", ["rerun", "fault"], "two different commands"),
    "A1 B- B2": ("fail", ["rerun", "fault"], "two different commands"),
    "A- ! A1": ("pass", [], ""),
    "A1 ! A2": ("pass", ["warning"], "rerolled although it had succeeded"),
    "! < A1": ("pass", ["warning"], "succeeded on a withdrawn seed"),
    "! <": ("fail", ["warning", "fault"], "no receipt of success"),
    "A1 B2 ! B3": ("pass", ["warning", "warning"], "withdrew both"),
    "A1 ! A2 B3": ("fail", ["warning", "fault"], "two different commands"),
}


@pytest.mark.parametrize("shape", [{"items": 1}, {"names": ["T1"], "seed_names": ["gen", "sim"]}])
def test_each_history_of_an_item_is_told_apart(cli, shape):
    for n, (steps, (verdict, found, words)) in enumerate(HISTORIES.items()):
        plan = Sweep(cli, f"p{n}", **shape, first=1)
        first = plan.seeds(1).values()
        for step in steps.split():
            if step == "!":
                plan.reroll(1)
            elif step == "<":
                plan.run(1, "A", seeds=first)
            elif step[1] == "-":
                plan.run(1, step[0], status=2)
            else:
                plan.run(1, step[0].strip("?"), outputs={"out": step[1]})
        cli.export(plan.name)
        report = cli.verify(code=int(verdict == "fail"))
        assert (report["verdict"], kinds(report)) == (verdict, found), steps
        assert not found or words in report["items"]["findings"][-1]["text"], steps
        assert ("warnings to read" in report["summary"]) == ("warning" in found)
        assert not found or "items" in shape or "'T1'" in report["items"]["findings"][0]["text"]


def test_stages_on_their_own_seeds_are_no_conflict_and_a_reroll_of_one_excuses_its_run(cli):
    plan = Sweep(cli, "p", names=["a", "b"], seed_names=["gen", "sim"])
    plan.run(0, "gen", seeds=[plan.seeds(0)["gen"]])
    plan.run(1, "both", outputs={"out": "1"})
    cli.export("p")
    assert cli.verify(code=1).fault("items")[1].endswith("1 of its 2 items: 'a'")
    plan.run(0, "sim", seeds=[plan.seeds(0)["sim"]], outputs={"out": "1"})
    plan.reroll(0, seed_name="gen"), plan.reroll(1, seed_name="sim")
    plan.run(0, "gen", seeds=[plan.seeds(0)["gen"]])
    plan.run(0, "sim", seeds=[plan.seeds(0)["sim"]], outputs={"out": "2"})
    plan.run(1, "both, corrected", outputs={"out": "2"})
    cli.export("p")
    assert kinds(cli.verify()) == ["warning", "warning", "rerun"]
    plan.run(0, "digi", seeds=[plan.seeds(0)["sim"]])
    cli.export("p")
    assert "on its seed sim" in cli.verify(code=1).fault("items")[1]


def test_random_histories_agree_with_a_model_and_with_the_daemon(cli):
    chance, count = random.Random(15), 40
    plan = Sweep(cli, "p", items=count, seed_names=["a", "b"], first=61)
    had = {item: [plan.seeds(item)] for item in range(61, 61 + count)}
    commands = {}  # of the successes on each seed
    for _ in range(300):
        item, name = chance.choice([*had]), chance.choice("ab")
        if chance.random() < 0.15:
            plan.reroll(item)
            had[item].append(plan.seeds(item))
            continue
        seed = chance.choice(had[item][-2:] + had[item][-1:])[name]
        command, status = chance.choice("AAAAB"), chance.choice([0, 0, 0, 1])
        plan.run(item, command, status, seeds=[seed])
        if not status:
            commands.setdefault(seed, set()).add(command)
    now = {item: [commands.get(seed, ()) for seed in had[item][-1].values()] for item in had}
    done = sum(map(all, now.values()))
    conflicts = {item for item in now if any(len(each) > 1 for each in now[item])}
    assert conflicts and 0 < done < count
    cli.export("p")
    report = cli.verify(code=1)
    assert report["items"]["summary"].endswith(f" {done} of {count}")
    assert int(cli.daemon.http.get("/v1/plans/p/progress")["done"]) == done
    faults = " ".join(f["text"] for f in report.findings("items"))
    assert {
        *map(int, re.findall(r"item (\d+) of plan 'p' succeeded with two", faults))
    } == conflicts


def test_a_claim_with_no_receipt_is_not_covered(cli):
    for key in "job.a", "job.b, spelt oddly":
        cli("claim", "--key", key, "--no-item")
    cli("exec", "--key", "job.c", "--no-item", "--", "true")
    cli.export("--prefix", "job.")
    report = cli.verify()
    assert kinds(report) == ["not covered"] * 2
    assert report["items"]["summary"].endswith("1 of 1; claims with no recorded run: 2")
    cli("exec", "--key", "job.a", "--no-item", "--", "false", code=1)
    cli.export("--prefix", "job.")
    assert "'job.a' has no receipt of success" in cli.verify(code=1).fault("items")[1]


def test_a_replay_is_declared_reuse_and_is_held_against_its_source(cli):
    source = Sweep(cli, "x.prod", names=[*"abcde"], seed_names=["gen", "sim"])
    source.reroll(1)
    replay = Sweep(cli, "x.check", replay_of="x.prod", reuse="validation", names=[*"edba"])
    source.reroll(0)
    for item, name in enumerate("abcde"):
        source.run(item, outputs={f"prod/{name}": name})
    for item, name in enumerate("edba"):
        replay.run(item, outputs={f"check/{name}": name.replace("d", "other")})
    cli.export("--prefix", "x.")
    report = cli.verify()
    assert any("as a replay: validation" in f["text"] for f in report.findings("disjoint", "reuse"))
    ((warning,), (summary,)) = (
        report.findings("items", "warning"),
        report.findings("items", "replay"),
    )
    assert "item 1 ('d') of plan 'x.check' has other outputs" in warning["text"]
    assert summary["text"].endswith("agree: 2, differ: 1, cannot be compared: 1")
    cli.export("x.check")
    assert "not in this bundle" in cli.verify().findings("items", "not checked")[0]["text"]


@pytest.mark.parametrize("shape", [{"items": 4}, {"names": [*"abcd"]}])
def test_a_replay_with_other_seeds_than_its_source_is_a_fault(cli, shape):
    Sweep(cli, "prod", **shape)
    Sweep(cli, "check", replay_of="prod", reuse="validation")
    bundle = cli.export("--all")
    assert cli.verify(code=1)["disjoint"]["verdict"] == "pass"

    def change(records):
        (run,) = (r for r in records if "replay_of" in r)
        if "replayed" in run:
            run["replayed"] = run["replayed"][8:] + run["replayed"][:8]
        else:
            run["position"] += 1

    form.forge(bundle, change)
    assert "never had in plan 'prod'" in cli.verify(key=None, code=1).fault("disjoint")[1]


@pytest.mark.parametrize("field", ["seed", "offset", "increment", "grant", "draws", "count"])
def test_a_generator_s_replay_with_other_numbers_than_its_source_is_a_fault(cli, field):
    http = cli.daemon.http
    for name, options in ("prod", {}), ("check", {"replay_of": "prod", "reuse": "validation"}):
        path = f"/v1/generators/{name}/cpu"
        http.put(path, **options)
        http.post(f"{path}/grants", increment=8, keys=list("cab" if options else "abc"))
        http.post(f"{path}/engine-grants", count=5, key="engine")
    cli.export("--generator", "check")
    (unchecked,) = cli.verify().findings("disjoint", "not checked")
    assert "replays 'prod', which is not in this bundle" in unchecked["text"]
    bundle = cli.export("--all")
    assert not cli.verify().findings("disjoint", "not checked")

    def change(records):
        [r for r in records if "replay_of" in r and field in r][-1][field] += 4

    form.forge(bundle, change)
    assert "never had in generator 'prod'" in cli.verify(key=None, code=1).fault("disjoint")[1]


def test_items_and_fetch_read_a_bundle(cli):
    plan = Sweep(cli, "x.a", names=["T=1", 'q"x,y'], seed_names=["gen", "sim"], first=1)
    plan.http.post("/v1/plans/x.a/extend", names=["late"])
    plan.reroll(2, seed_name="sim")
    Sweep(cli, "x.b", items=3)
    then = {name: cli("items", name) for name in ("x.a", "x.b")}
    cli.export("x.a", out="one"), cli.export("x.a", out="x.a")
    both = cli.export("--prefix", "x.", out="both.bundle")
    cli("fetch", "x.a", "--out", "then.plan")
    plan.reroll(1)
    assert cli("items", "x.a") != then["x.a"] == cli("items", "./x.a")
    cli.daemon.stop()

    read = cli.offline
    assert "signature was not checked" in read.run("items", "one").stderr
    signed = read.run("items", "one", "--public-key", "key")
    assert (signed.stdout, signed.stderr) == (then["x.a"], "")
    assert read("items", "x.b", "--bundle", both) == then["x.b"]
    assert "'x.a', 'x.b'" in read.fails("items", both, code=2)
    assert "no plan 'x.c'" in read.fails("items", "x.c", "--bundle", both)
    assert "is a bundle" in cli.fails("reroll", both, "--item", 1, "--reason", "r", code=2)
    read("fetch", "one", "--out", "again.plan")
    assert (cli.folder / "again.plan").read_bytes() == (cli.folder / "then.plan").read_bytes()
    frames = form.read(both)
    last = max(i for i in range(2, len(frames) - 1) if frames[i][0] == form.RECORD)
    frames[last] = b"\1" + form.leaf(frames[last])
    assert "is not intact" in read.fails("items", cli.save("cut.bundle", form.join(frames)))
    assert json.loads(read("items", "one", "--item", "late", "--json"))["item"] == 3

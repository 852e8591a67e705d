"""Plan files, pools, and receipts on their way to the daemon."""

import hashlib
import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.quick


def make_plan(cli, name="p", items=8, *options):
    cli("plan", name, "--items", items, "--out", f"{name}.plan", *options)
    return cli.folder / f"{name}.plan"


def run_item(cli, item, command="true", code=0):
    cli.offline("exec", "--plan", "p.plan", "--item", item, "--", command, code=code)


def kinds(cli, plan="p"):
    return [record["kind"] for record in cli.rows("log", "--plan", plan)]


def test_a_plan_is_one_record_and_repeats_byte_for_byte(cli, daemon):
    path = make_plan(cli, "p", 512)
    first = path.read_bytes()
    path.unlink()
    daemon.restart()
    assert make_plan(cli, "p", 512).read_bytes() == first and kinds(cli) == ["plan"]
    message = cli.fails("plan", "p", "--items", 511, "--out", path)
    assert "512" in message and "511" in message and path.read_bytes() == first
    assert make_plan(cli, "q", 2**24).stat().st_size < len(first) + 16

    seeds = cli.offline.seeds("p.plan")
    assert len({seed % 2**32 for seed in seeds}) == 512 and seeds == cli.seeds("p")
    for item in 0, 77, 511:
        assert daemon.http.get(f"/v1/plans/p/items/{item}")["seed"] == str(seeds[item])


def test_a_damaged_plan_is_refused_by_name_and_can_be_written_again(cli):
    path = make_plan(cli)
    good = path.read_bytes()
    newer = good[:4] + b"\3" + good[5:-16]
    for bad, cause in [
        (b"", "truncated"),
        (good[:-1], "truncated"),
        (good + b"\n", "damaged"),
        (good[:40] + bytes([good[40] ^ 1]) + good[41:], "damaged"),
        (b"item,seed\n0,1\n", "not a plan file"),
        (newer + hashlib.sha256(newer).digest()[:16], "version 3"),
    ]:
        path.write_bytes(bad)
        message = cli.fails("exec", "--plan", "p.plan", "--item", 0, "--", "touch", "ran")
        assert "p.plan" in message and cause in message and not (cli.folder / "ran").exists()
    assert "would be lost" in cli.fails("fetch", "p", "--out", path)
    path.write_bytes(good[:-1])
    assert make_plan(cli).read_bytes() == good


def test_no_other_plan_is_overwritten_or_changed(cli, make_daemon):
    path = make_plan(cli)
    ours = path.read_bytes()
    assert "would be lost" in cli.fails("plan", "q", "--items", 8, "--out", path)
    assert "Is a directory" in cli.fails("fetch", "p", "--out", cli.folder)
    other = cli.using(**make_daemon().start().client_env)
    assert "would be lost" in other.fails("plan", "p", "--items", 8, "--out", path)
    assert "there is no plan" in other.fails("log", "--plan", "p") and kinds(cli) == ["plan"]
    other("plan", "p", "--items", 8, "--out", "other.plan")
    for words in ["extend", "--items", 9], ["reroll", "--item", 0, "--reason", "r"], ["sync"]:
        assert "another daemon" in other.fails(*words, path)
    assert path.read_bytes() == ours and kinds(other) == ["plan"]


def test_extending_and_rerolling_leave_the_other_items_alone(cli):
    path = make_plan(cli)
    shutil.copy(path, cli.folder / "copy.plan")
    before = cli.seeds("p.plan")
    cli("extend", "p.plan", "--items", 12)
    assert cli.seeds("p.plan")[:8] == before
    reroll = ("reroll", "--plan", "p.plan", "--item", 3, "--reason", "diverged", "--key", "once")
    assert cli.json(*reroll) == cli.json(*reroll)
    after = cli.seeds("p.plan")
    assert [i for i in range(8) if after[i] != before[i]] == [3]
    assert len({seed % 2**32 for seed in before + after}) == 13
    assert kinds(cli) == ["plan", "extend", "reroll"] and "diverged" in cli("log", "--plan", "p")
    cli("fetch", "copy.plan")
    assert (cli.folder / "copy.plan").read_bytes() == path.read_bytes()
    assert "out of date" in cli.run("extend", "p", "--items", 13).stderr


def test_a_file_agrees_with_the_daemon_after_any_changes(cli, daemon):
    make_plan(cli, "p", 3)
    chance, items = random.Random(4), 3
    for _ in range(40):
        if chance.random() < 0.2:
            items += chance.randint(1, 4)
            daemon.http.post("/v1/plans/p/extend", items=items)
        else:
            daemon.http.post("/v1/plans/p/rerolls", item=chance.randrange(items), reason="r")
    cli("fetch", "p.plan")
    seeds = [daemon.http.get(f"/v1/plans/p/items/{item}")["seed"] for item in range(items)]
    assert cli.seeds("p.plan") == list(map(int, seeds))
    for item, seed in enumerate(seeds):
        assert cli.json("items", "p.plan", "--item", item)["seed"] == seed
        assert cli("exec", "--plan", "p.plan", "--item", item, "echo", "{seed}") == seed + "\n"


def test_a_command_in_the_wrong_folder_says_so(cli):
    assert "no file p.plan here" in cli.fails("status", "p.plan")
    assert "no folder seedwell.receipts" in cli.run("sync").stderr


def test_status_lists_what_is_left_to_run(cli):
    make_plan(cli)
    assert cli("status", "p.plan", "--missing") == "0-7\n"
    for item in 0, 2, 3, 7:
        run_item(cli, item)
    run_item(cli, 4, "false", code=1)
    assert cli("status", "p.plan", "--missing") == "1,4-6\n"
    assert cli.json("status", "p") == dict(name="p", items=8, done=4, failed=1, missing="1,4-6")
    for item in 1, 4, 5, 6:
        run_item(cli, item)
    assert cli("status", "p.plan", "--missing") == ""
    cli("reroll", "p", "--item", 2, "--reason", "diverged")
    assert cli("status", "p.plan", "--missing") == "2\n"
    run_item(cli, 2)
    assert cli("status", "p.plan", "--missing") == ""


def test_512_tasks_share_a_folder_and_syncs_may_race_or_repeat(cli):
    make_plan(cli, "p", 512)
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda item: run_item(cli, item), range(512)))
        assert len(list((cli.folder / "p.plan.receipts").iterdir())) == 512
        list(pool.map(lambda _: cli("sync", "p.plan"), range(3)))
    assert cli.json("sync", "p.plan")["receipts"] == 0
    again = cli.json("sync", "p.plan.receipts", "--again")
    assert again["receipts"] >= 512 and again["files"] < 32 and not again["flagged"]
    assert kinds(cli).count("receipt") == 512 and cli.json("status", "p")["done"] == 512


def test_a_bad_receipt_is_named_and_holds_up_no_other(cli, make_daemon):
    make_plan(cli)
    for item in range(4):
        run_item(cli, item, "false" if item == 1 else "true", code=int(item == 1))
    folder = cli.folder / "p.plan.receipts"
    cut, edited = (next(folder.glob(f"item-{item}-*")) for item in (0, 1))
    cut.write_bytes(cut.read_bytes()[:90])
    edited.write_text(edited.read_text().replace('"exit_status":1', '"exit_status":0'))
    make_plan(cli.using(**make_daemon().start().client_env), "stranger")
    cli.offline("exec", "--plan", "stranger.plan", "--item", 5, "--receipts", folder, "true")

    message = cli.fails("sync", "p.plan")
    assert "not synced: 3" in message and cut.name in message
    status = cli.run("status", "p.plan", "--missing", code=1)
    assert status.stdout == "0-1,4-7\n" and cut.name in status.stderr
    assert json.loads(edited.read_text())["version"] == 2


@pytest.mark.parametrize(
    ("options", "version"),
    [((), 1), (("--first", 1), 2), (("--seeds", "a,b"), 2), (("--max-seed", 99), 2)],
)
def test_a_plan_file_has_the_lowest_version_that_holds_it(cli, options, version):
    """Release 0.1.0 refuses a newer file, but would take new fields for damage and replace it."""
    cli("plan", "p", "--items", 2, *options)
    assert (cli.folder / "p.plan").read_bytes()[:5] == b"SWPL" + bytes([version])


def test_receipts_that_went_to_the_wrong_daemon_still_reach_their_own(cli, make_daemon):
    make_plan(cli)
    run_item(cli, 0)
    other = cli.using(**make_daemon().start().client_env)
    other("plan", "p", "--items", 8, "--out", "other.plan")
    other("exec", "--plan", "other.plan", "--item", 1, "--receipts", "p.plan.receipts", "true")
    assert other.json("sync", "p.plan.receipts") == dict(files=2, receipts=2, flagged=1)
    assert cli.json("sync", "p.plan") == dict(files=1, receipts=1, flagged=0)
    assert cli("status", "p.plan", "--missing") == "1-7\n"


def test_a_seed_that_a_long_list_repeats_counts_once(cli):
    make_plan(cli, "p", 1)
    taken = cli.seeds("p.plan")[0]
    text = "\n".join(map(str, [taken, *range(12000, 0, -1), taken, 2**32 + 7]))
    counts = cli.json("pool", "exclude", "default", "-", "--reason", "old", stdin=text)
    assert counts == dict(seeds=12003, excluded=12000, clashes=1)


def test_a_narrow_pool_issues_a_million_distinct_seeds(cli):
    cli("pool", "create", "narrow", "--low", 1, "--high", 900_000_001)
    seeds = []
    for name, items in ("a", 500_000), ("b", 300_000), ("c", 200_000):
        assert make_plan(cli, name, items, "--pool", "narrow").stat().st_size < 256
        seeds += cli.seeds(f"{name}.plan")
    assert len(set(seeds)) == 10**6 and min(seeds) >= 1 and max(seeds) <= 900_000_000
    assert cli.json("pool", "show", "narrow")["position"] == 10**6


def test_a_pool_issues_all_but_its_exclusions_and_is_then_exhausted(cli):
    cli("pool", "create", "small", "--low", 1000, "--high", 31000)
    old = range(1000, 31000, 2)
    table = "run;Seed\r\n" + "".join(f"r{seed};{seed + 2**32}\r\n" for seed in old)
    exclude = ("pool", "exclude", "small", "-", "--reason", "the 2019 campaign", "--key", "k")
    expected = dict(seeds=15000, excluded=15000, clashes=0)
    assert cli.json(*exclude, stdin=table) == cli.json(*exclude, stdin=table) == expected
    make_plan(cli, "p", 14999, "--pool", "small")
    last = cli.json("claim", "--key", "last", "--pool", "small")["seed32"]
    assert sorted([*cli.seeds("p.plan"), last]) == list(range(1001, 31000, 2))
    assert "exhausted" in cli.fails("claim", "--key", "more", "--pool", "small")

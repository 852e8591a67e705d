"""Synced receipts are packed into few files, and none is lost."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

pytestmark = pytest.mark.quick


def run(cli, plan, items):
    for item in items:
        cli.offline("exec", "--plan", f"{plan}.plan", "--item", item, "--receipts", "all", "true")


def items_in(folder):
    files = folder.glob("*.json*")
    return {r["item"] for path in files for r in json.loads(path.read_text())["receipts"]}


def test_syncs_pack_beside_tasks_and_each_other(cli):
    cli("plan", "p", "--items", 120, "--out", "p.plan")
    run(cli, "p", [0])
    with ThreadPoolExecutor(5) as pool:
        tasks = [pool.submit(run, cli, "p", range(first, 120, 3)) for first in (1, 2, 3)]

        def keep_syncing(*options):
            while not all(task.done() for task in tasks):
                cli("sync", "all", *options)

        for each in pool.submit(keep_syncing), pool.submit(keep_syncing, "--again"), *tasks:
            each.result()
    cli("sync", "all")
    folder = cli.folder / "all"
    assert items_in(folder) == set(range(120)) and len(list(folder.iterdir())) < 16
    assert cli.json("status", "p")["done"] == 120


def test_a_damaged_file_stays_out_of_the_pack(cli):
    cli("plan", "p", "--items", 30, "--out", "p.plan")
    run(cli, "p", [0])
    cli("sync", "all")
    (damaged,) = (cli.folder / "all").iterdir()
    damaged.write_text(text := damaged.read_text().replace('"item":0', '"item":1'))
    run(cli, "p", range(1, 30))
    cli("sync", "all")
    assert damaged.read_text() == text and len(list(damaged.parent.iterdir())) == 2
    assert damaged.name in cli.fails("sync", "all", "--again")


def test_a_plan_that_the_daemon_lacks_holds_up_no_other_in_a_pack(cli, make_daemon):
    for name in "pq":
        cli("plan", name, "--items", 12, "--out", f"{name}.plan")
        run(cli, name, range(12))
    cli("sync", "all")
    (pack,) = (cli.folder / "all").iterdir()
    other = cli.using(**make_daemon().start().client_env)
    other("plan", "q", "--items", 12, "--out", "other.plan")
    assert pack.name in other.fails("sync", "all", "--again")
    assert [row["kind"] for row in other.rows("log")].count("receipt") == 12

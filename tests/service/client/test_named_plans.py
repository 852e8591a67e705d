"""Named items, several seeds, narrow seeds and replays through the command."""

import csv
import io

import pytest
from run_format import plan_table

pytestmark = pytest.mark.quick


def table(cli, plan):
    return {row["name"]: row for row in cli.rows("items", plan)}


def write(cli, name, text):
    (cli.folder / name).write_text(text)
    return name


def test_inserting_a_row_adds_one_item_and_changes_no_other(cli, daemon):
    plan = "plan", "melt", "--names", "sweep.csv", "--column", "T,N", "--seeds", "init, bath"
    write(cli, "sweep.csv", "T,N\n0.8,100\n1.2,100\n")
    assert "choose rows" not in cli.run(*plan, "--max-seed", 900_000_000).stderr
    before = table(cli.offline, "melt.plan")
    write(cli, "sweep.csv", "T,N\n1.0,100\n1.2,100\n")
    assert "same options" in cli.fails(*plan)
    told = cli.run(*plan, "--max-seed", 900_000_000).stderr
    assert "such as '0.8_100'" in told and "choose rows by {name}" in told

    after = table(cli.offline, "melt.plan")
    assert list(after) == [*before, "1.0_100"] and before.items() <= after.items()
    for (name, seed), value in plan_table(daemon.http, "melt").items():
        assert after[name][f"seed32:{seed}"] == int(after[name][f"seed:{seed}"]) == value
        assert 1 <= value <= 900_000_000

    rerolled = cli.json(
        "reroll", "melt.plan", "--item", "1.2_100", "--seed", "bath", "--reason", "r"
    )
    assert rerolled == table(cli.offline, "melt.plan")["1.2_100"]
    assert {k for k, v in rerolled.items() if after["1.2_100"][k] != v} == {
        "seed:bath",
        "seed32:bath",
    }
    cli("extend", "melt.plan", "--names", write(cli, "more.txt", "hot\n"))
    assert table(cli, "melt")["hot"]["item"] == 3


def test_digits_that_could_mean_two_items_are_refused(cli):
    cli("plan", "p", "--names", write(cli, "n.txt", "1\n2\n100\n"))

    def name(*words):
        return cli.json("items", "p.plan", *words)["name"]

    assert name("--item", 100) == "100" and name("--name", 1) == "1" and name("--number", 1) == "2"
    for digits in 0, 1:
        assert "--name or --number" in cli.fails("items", "p.plan", "--item", digits, code=2)
    assert "no item named '7'" in cli.fails("items", "p.plan", "--item", 7)


def test_names_stay_text_in_a_spreadsheet(cli):
    names = ["=1+1", "@x", "-0.5", "-0.5_a", 'say "a,b"', "x[", "é;"]
    write(cli, "n.txt", "\n".join(names))
    cli("plan", "p", "--names", "n.txt", "--column", "lines")
    rows = list(csv.DictReader(io.StringIO(cli("items", "p.plan"))))
    assert [row["name"] for row in rows] == ["'=1+1", "'@x", "-0.5", "'-0.5_a", *names[4:]]
    assert [row["seed"] for row in rows] == [row["seed"] for row in table(cli, "p").values()]
    assert list(table(cli, "p")) == names
    write(cli, "items.csv", cli("items", "p.plan"))
    assert cli.json("plan", "p", "--names", "items.csv")["items"] == len(names)


def test_an_array_may_count_from_one(cli):
    assert cli.json("plan", "p", "--items", 3, "--first", 1)["first"] == 1
    cli("extend", "p.plan", "--items", 4)
    cli("plan", "p", "--items", 3, "--first", 1)
    assert [row["item"] for row in cli.rows("items", "p.plan")] == [1, 2, 3, 4]
    assert "items 1 to 4" in cli.fails("items", "p.plan", "--item", 0)


def test_a_claim_takes_a_narrow_seed_and_is_rerolled_by_its_name(cli):
    for key in "plain", "a,b":
        claimed = cli.json("claim", "--key", key, "--max-seed", 50)
        assert 25 < int(claimed["seed"]) <= 50
        assert "same options" in cli.fails("claim", "--key", key)
        fresh = cli.json("reroll", claimed["plan"], "--reason", "diverged")["seed"]
        assert claimed["seed"] != fresh == cli.json("claim", "--key", key, "--max-seed", 50)["seed"]


def test_many_names_go_in_parts_and_a_replay_shares_all_their_seeds(cli):
    write(cli, "n.txt", "".join(f"a_long_name_of_a_point_{i}\n" for i in range(30_000)))
    cli("plan", "prod", "--names", "n.txt", "--seeds", "a,b,c")
    cli("plan", "check", "--replay-of", "prod.plan", "--reuse", "validation")
    cli("plan", "fresh", "--names", "n.txt")
    assert cli("items", "check.plan") == cli("items", "prod.plan")
    rows = table(cli, "prod").values()
    assert len({row[f"seed32:{name}"] for row in rows for name in "abc"}) == 90_000
    for plan in "prod", "check", "fresh":
        cli("export", plan, "--out", f"{plan}.bundle")
    assert "90000" in cli("overlap", "prod.bundle", "check.bundle", code=1)
    cli("overlap", "check.bundle", "fresh.bundle")


def test_a_generator_s_replay_draws_the_same_by_key(cli):
    def draw(generator, key):
        words = "normal", "--shape", 5, "--generator", generator, "--key", key, "--out", "x.npy"
        cli("draw", *words)
        return (cli.folder / "x.npy").read_bytes()

    cli("create", "prod")
    first = [draw("prod", key) for key in "ab"]
    assert "--reuse" in cli.fails("create", "check", "--replay-of", "prod")
    cli("create", "check", "--replay-of", "prod", "--reuse", "validation")
    assert [draw("check", key) for key in "ba"] == first[::-1]
    cli("export", "--generator", "check", "--out", "bundle")
    write(cli, "key", cli("public-key"))
    assert "validation" in cli("verify", "bundle", "--public-key", "key")

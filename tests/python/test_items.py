"""Items with names and several seeds, and their tasks."""

import hashlib
import json
import pickle
import sys
from pathlib import Path

import pytest
import seedwell

pytestmark = pytest.mark.quick


@pytest.fixture
def plan(client):
    made = client.plan("s", names=["cold", "hot"], seeds=["gen", "sim"])
    made.save("s.plan")
    return made


def receipts(client):
    client.sync("s.plan.receipts")
    return [record for record in client.records(plan="s") if record["kind"] == "receipt"]


def test_an_item_with_several_seeds_never_picks_one_for_you(plan):
    item = plan["hot"]
    assert item.seeds == {name: plan.seeds(name)[1] for name in ("gen", "sim")}
    assert (item.name, item.item, item["sim"].seed) == ("hot", 1, item.seeds["sim"])
    assert pickle.loads(pickle.dumps(item)) == item.again() == plan[1] != plan[0]
    for use in lambda: item.seed, lambda: item.seed32, item.cursor, lambda: item.leave_receipt("r"):
        with pytest.raises(seedwell.InvalidError, match="gen"):
            use()
    with pytest.raises(seedwell.NotFoundError, match="gen, sim"):
        item["digi"]
    assert item["sim"].cursor().seed == item.seeds["sim"]
    with pytest.raises(seedwell.ReuseError):
        item["sim"].cursor()


def test_a_program_inherits_named_seeds(plan, cli):
    script = "import seedwell as s; s.Auditor('a'); print(s.Item.inherit(), s.Item.inherit('sim'))"
    words = "exec", "--plan", "s.plan", "--item", "hot", "--seeds", "gen,sim"
    assert cli(*words, sys.executable, "-c", script) == f"{plan[1]} {plan[1]['sim']}\n"


def test_a_task_leaves_the_receipt_that_exec_would(plan, client, cli):
    Path("in").write_bytes(b"${x} {name} {seed:sim}\r\n")
    item, command = plan["cold"], ["cp", "cold.in", "cold.out"]
    filled = b"${x} cold %d\r\n" % item.seeds["sim"]
    files = {"templates": {"in": "{name}.in"}, "outputs": "{name}.out"}
    with item.task("s.plan.receipts", command=command, **files) as cursors:
        assert {name: cursor.seed for name, cursor in cursors.items()} == {"sim": item["sim"].seed}
        Path("cold.out").write_bytes(Path("cold.in").read_bytes())
        with pytest.raises(seedwell.ConflictError):
            plan["hot"].fill("in", "cold.in")
    options = "--template", "in:{name}.in", "--output", "{name}.out"
    cli("exec", "--plan", "s.plan", "--item", "cold", *options, *command)
    ours, theirs = receipts(client)
    assert ours["outputs"] == [f"{hashlib.sha256(filled).hexdigest()}  cold.out"]
    assert all(ours[field] == theirs[field] for field in ("seed", "command", "outputs"))

    item.fill("in", "alone")
    assert Path("alone").read_bytes() == filled
    item.leave_receipt(client, seeds=["gen"], command="first stage", outputs=[Path("alone")])
    assert receipts(client)[-1]["outputs"][0].endswith("  alone")


def test_a_task_records_why_it_failed(plan, client):
    item = plan["cold"]["gen"]
    with (
        pytest.raises(seedwell.NotFoundError, match="missing output absent"),
        item.task("s.plan.receipts", outputs="absent"),
    ):
        pass
    with pytest.raises(ValueError), item.task("s.plan.receipts", outputs="absent"):
        raise ValueError("a secret")
    causes = [(r["exit_status"], json.loads(r["detail"])["cause"]) for r in receipts(client)]
    assert causes == [(1, "missing output absent"), (1, "raised ValueError")]


def test_an_inferred_item_follows_the_offset_and_holds_each_seed(plan, monkeypatch):
    monkeypatch.setenv("SLURM_ARRAY_TASK_ID", "2")
    with pytest.raises(seedwell.NotFoundError, match="--first 1"):
        plan.mine()
    monkeypatch.setenv("SEEDWELL_OFFSET", "-1")
    assert plan.mine() == plan["hot"]
    with (
        plan.mine().task("r", seeds="sim"),
        plan.mine()["gen"].task("r"),
        pytest.raises(seedwell.ConflictError),
    ):
        plan.mine()["sim"].task("r").__enter__()

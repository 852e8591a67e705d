"""A campaign's progress from Python."""

import pytest
import seedwell

pytestmark = pytest.mark.quick


def test_a_folder_the_daemon_and_a_bundle_say_the_same(client):
    plan = client.plan("p", names=["a", "b", "c", "d"], seeds=["gen", "sim"])
    with plan["a"].task("receipts", seeds=["gen", "sim"]):
        pass
    plan["b"]["gen"].leave_receipt("receipts")
    plan["b"]["sim"].leave_receipt("receipts", 3, {"host": "n7"})
    local = seedwell.status(plan, receipts="receipts")
    synced = seedwell.status(plan, client, receipts="receipts", sync=True)
    client.export("p.bundle", "p")
    bundle = seedwell.Bundle("p.bundle", client.public_key())
    for now in local, synced, seedwell.status(plan, bundle), *seedwell.statuses("p", client):
        assert (now.name, now.items, now.done, now.failed, now.missing) == ("p", 4, 1, 1, "1-3")
        ((name, (_, sim)),) = [(item["name"], item["seeds"]) for item in now.listed]
        assert (name, sim["name"], sim["run"]["host"]) == ("b", "sim", "n7")
    assert plan.progress(client) == (4, 1, 1, "1-3")

    with plan["c"].task("receipts", seeds=["gen", "sim"]):
        now = seedwell.status(plan, client, receipts="receipts", seeds=["gen"], array_size=2)
    assert (now.done, now.running, now.batches) == (2, 1, [{"offset": 3, "array": "0"}])
    with pytest.raises(seedwell.InvalidError, match="sleeping"):
        seedwell.status(plan, client, listing="sleeping")


def test_a_run_on_a_withdrawn_seed_and_a_damaged_receipt_are_reported(client, tmp_path):
    plan = client.plan("p", 2)
    old = plan[0]
    plan.reroll(client, 0, "diverged")
    old.leave_receipt(client)
    (tmp_path / "receipts").mkdir()
    (tmp_path / "receipts/item-1-cut.json").write_text("{")
    with pytest.warns(UserWarning, match="item-1-cut.json"):
        now = seedwell.status(plan, client, receipts="receipts")
    assert (now.done, now.rerolled) == (0, 1)
    assert [int(run["seed"]) for run in now.withdrawn_runs] == [old.seed]

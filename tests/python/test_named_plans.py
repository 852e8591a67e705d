"""Named items, several seeds, narrow seeds and replays from Python."""

import pytest
import seedwell
from run_format import plan_table

pytestmark = pytest.mark.quick


def table(plan):
    return {
        (name, seed): value
        for seed in plan.seed_names
        for name, value in zip(plan.names, plan.seeds(seed).tolist(), strict=True)
    }


def test_a_named_plan_grows_rerolls_and_replays(client, daemon, tmp_path):
    (tmp_path / "sweep.csv").write_text("T,N\n0.8,100\n1.2,100\n")
    names = seedwell.read_names("sweep.csv", ["T", "N"])
    plan = client.plan("p", names=names, seeds=["gen", "sim"], first=1, max_seed=5000)
    before = table(plan)
    plan.extend(client, [f"n{i}" for i in range(40)])
    plan.reroll(client, "0.8_100", "diverged", seed="sim")
    assert table(plan) == plan_table(daemon.http, "p") and max(table(plan).values()) <= 5000
    assert [key for key in before if before[key] != table(plan)[key]] == [("0.8_100", "sim")]
    assert [plan[name].item for name in plan.names] == [item.item for item in plan]
    assert plan["n0"].item == 3 and "n39" in plan and "n40" not in plan
    assert (plan.first, plan.max_seed, plan.seed_names) == (1, 5000, ("gen", "sim"))
    with pytest.raises(seedwell.InvalidError, match="gen,sim"):
        plan.seeds()

    with pytest.warns(seedwell.ReuseWarning, match="validation"):
        replay = client.plan("check", replay_of="p", reuse="validation")
    assert table(replay) == table(plan) and replay.replay_of == "p"
    assert 25 < client.claim("k", max_seed=50).seed <= 50


@pytest.mark.parametrize(
    "options",
    [
        {"names": "abc"},
        {"names": {"a", "b"}},
        {"names": []},
        {"names": ["a", "a"]},
        {"items": 1, "seeds": "gen"},
        {"items": 1, "names": ["a"]},
        {"items": 1, "max_seed": 0},
        {"max_seed": 5},
    ],
)
def test_a_slip_makes_no_plan(client, options):
    with pytest.raises(seedwell.InvalidError):
        client.plan("p", **options)
    assert not client.subjects("plans")


def test_a_generator_s_replay_gives_each_key_its_numbers(client):
    prod = client.generator("prod").create()
    first = {key: prod.cursor(key=key).uniform(3).tolist() for key in "ab"}
    check = client.generator("check").create(replay_of="prod", reuse="a port")
    with pytest.warns(seedwell.ReuseWarning):
        assert {key: check.cursor(key=key).uniform(3).tolist() for key in "ba"} == first
    with pytest.raises(seedwell.NotFoundError):
        check.cursor()

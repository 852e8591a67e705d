"""Long lists of old seeds: what they cost, and what a list that is cut short does to plans."""

import gzip
import hashlib
import random
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from command_line import Cli

EXCLUSIONS = "/v1/pools/sim/exclusions"
EXCLUDE = ("pool", "exclude", "sim", "old.txt", "--reason", "old")


@pytest.fixture
def cli_of(build, tmp_path):
    return lambda daemon: Cli(build, tmp_path, daemon.client_env)


def write_seeds(folder, seeds):
    (folder / "old.txt").write_text("\n".join(map(str, seeds)))


def send_part(http, name, seeds, to_come=None, path=EXCLUSIONS):
    interval = dict(zip(("low", "high"), to_come or (), strict=False))
    digest = hashlib.sha256(name.encode()).hexdigest()
    return http.post(path, seeds=list(seeds), reason="old", sha256=digest, **interval)


def is_held_back(http, pool):
    answer = http.call("POST", f"/v1/pools/{pool}/claims", {"key": f"a.{time.time_ns()}"})
    assert answer.code == 200 or "exclusion" in answer["detail"], answer
    return answer.code != 200


def check_store(daemon):
    place = daemon.options or ["--state", daemon.state]
    subprocess.run([daemon.program, "check", *place], check=True, capture_output=True)


def written_bytes(daemon):
    lines = Path(f"/proc/{daemon.process.pid}/io").read_text().splitlines()
    return int(dict(line.split(": ") for line in lines)["wchar"])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
def test_no_plan_gets_the_rest_of_a_file_that_was_cut_short(daemon, cli_of, tmp_path, number):
    cli, size = cli_of(daemon), 1_000_000
    daemon.http.put("/v1/pools/sim", low=0, high=size + 100)
    write_seeds(tmp_path, range(size))
    by_default = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with cli.start(*EXCLUDE, **by_default) as run:
        while not daemon.http.get("/v1/whois?seed=0")["known"]:
            assert run.poll() is None
        run.send_signal(number)
        said = run.communicate()[1]
    assert run.returncode == -number and ("only some" in said) == (number == signal.SIGINT)

    daemon.restart()
    plan = ("plan", "new", "--pool", "sim", "--items", 100, "--out", "new.plan")
    assert "seedwell pool abandon sim" in cli.fails(*plan)
    assert 0 < cli.json(*EXCLUDE)["excluded"] < size
    cli(*plan)
    assert sorted(cli.seeds("new.plan")) == list(range(size, size + 100))


def test_losing_the_daemon_says_how_far_the_exclusion_got(daemon, cli_of, tmp_path):
    daemon.http.put("/v1/pools/sim", low=0, high=2_000_000)
    write_seeds(tmp_path, range(1_000_000))
    with cli_of(daemon).start(*EXCLUDE, "--timeout", 2) as run:
        while not daemon.http.get("/v1/whois?seed=10000")["known"]:
            assert run.poll() is None
        daemon.kill()
        said = run.communicate()[1]
    assert run.returncode == 75 and "of the 1000000 seeds are known to be excluded" in said
    assert is_held_back(daemon.start().http, "sim")


def test_each_unfinished_list_holds_back_the_pools_of_its_other_seeds(any_daemon, cli_of):
    http, cli = any_daemon.http, cli_of(any_daemon)
    for name, low in ("sim", 0), ("near", 1000), ("far", 2000):
        http.put(f"/v1/pools/{name}", low=low, high=low + 1000)

    def held_back():
        return {pool for pool in ("sim", "near", "far", "default") if is_held_back(http, pool)}

    http.put("/v1/plans/early", items=1, pool="near")
    send_part(http, "one", [1], (999, 2000))
    assert held_back() == {"sim", "near"}
    assert http.call("POST", "/v1/plans/early/extend", {"items": 2}).problem == "unavailable"
    send_part(http, "two", [2], (2**30, 2**32))
    send_part(http, "one", [999], (1000, 2000))
    assert held_back() == {"near", "default"}
    http.put("/v1/generators/goes-on/cpu")
    check_store(any_daemon)
    send_part(http, "one", [1999])
    assert held_back() == {"default"}

    send_part(http, "three", [3], (2000, 2001), "/v1/pools/far/exclusions")
    assert cli.json("pool", "abandon", "sim", "--reason", "the wrong file")["accept_risk"]
    assert held_back() == {"far"}
    assert "no unfinished" in cli.fails("pool", "abandon", "sim", "--reason", "again")
    check_store(any_daemon)


def test_a_team_holds_back_only_its_own_pool(daemon):
    daemon.http.put("/v1/pools/a.sim", low=0, high=1000)
    team = daemon.client(daemon.add_token("team", "admin", "a."))
    send_part(team, "list", [1], (2, 2**32), "/v1/pools/a.sim/exclusions")
    assert is_held_back(daemon.http, "a.sim") and not is_held_back(daemon.http, "default")


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"accept_risk": False},
        {"seeds": [1], "accept_risk": True},
        {"seeds": [1], "low": 2, "high": 3},
        {"seeds": [1], "sha256": "00", "low": 2, "high": 3},
        {"seeds": [1], "sha256": "0" * 64, "low": 2},
        {"seeds": [1], "sha256": "0" * 64, "low": 3, "high": 3},
        {"seeds": [1], "sha256": "0" * 64, "low": 3, "high": 2**32 + 1},
    ],
)
def test_a_malformed_part_is_refused(daemon, fields):
    answer = daemon.http.call("POST", "/v1/pools/default/exclusions", {"reason": "r", **fields})
    assert answer.problem == "invalid"


def test_a_batch_that_fails_leaves_no_seed_known(daemon):
    daemon.http.put("/v1/pools/sim", low=0, high=3)
    daemon.http.post(EXCLUSIONS, seeds=[0], reason="old")
    exclude = {"op": "exclude", "name": "sim", "seeds": [0, 1, 2], "reason": "old"}
    plan = {"op": "plan", "name": "new", "pool": "sim", "items": 1}
    failed = daemon.http.call("POST", "/v1/batch", {"operations": [exclude, plan]})
    assert failed.problem == "exhausted"
    claims = [daemon.http.post("/v1/pools/sim/claims", key=key) for key in "ab"]
    assert sorted(int(claim["seed"]) for claim in claims) == [1, 2]


def test_a_daemon_skips_the_seeds_that_another_made_known(postgres, make_daemon):
    url = postgres.new_database()
    one = make_daemon("--store", url).start()
    other = make_daemon("--store", url).start().client(one.token)
    other.put("/v1/pools/sim", low=0, high=6)
    one.http.post(EXCLUSIONS, seeds=[0, 1], reason="old")
    one.http.put("/v1/generators/g/cpu", seed=2)
    one.http.post("/v1/generators/g/cpu/seed", seed=3)
    one.http.post("/v1/generators/g/cpu/states", seed=4)
    fresh = one.http.put("/v1/generators/fresh/cpu")["seed"]
    assert other.post("/v1/pools/sim/claims", key="a")["seed"] == "5"
    assert other.call("POST", "/v1/pools/sim/claims", {"key": "b"}).problem == "exhausted"
    assert "'fresh/cpu'" in other.call("PUT", "/v1/generators/h/cpu", {"seed": fresh})["detail"]


def test_writes_grow_with_the_list_and_a_pool_over_it_writes_nothing_more(
    make_daemon, cli_of, tmp_path
):
    bytes_a_seed = []
    for size in 100_000, 1_000_000:
        daemon = make_daemon().start()
        daemon.http.put("/v1/pools/sim", low=0, high=450_000_000)
        write_seeds(tmp_path, random.Random(size).sample(range(900_000_000), size))
        cli_of(daemon)(*EXCLUDE)
        bytes_a_seed.append(written_bytes(daemon) / size)
    assert bytes_a_seed[1] < 2.5 * bytes_a_seed[0]

    before = written_bytes(daemon.restart())
    daemon.http.put("/v1/pools/later", low=450_000_000, high=900_000_000)
    assert written_bytes(daemon) - before < 200_000


def test_a_store_of_version_1_keeps_its_skips_and_is_closed_to_version_1(make_daemon, root):
    daemon = make_daemon()
    daemon.state.mkdir()
    database = daemon.state / "seedwell.db"
    database.write_bytes(gzip.decompress((root / "tests/frozen/v1/store.db.gz").read_bytes()))

    def ask(sql):
        with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as connection:
            return [row[0] for row in connection.execute(sql)]

    check_store(daemon)
    assert ask("PRAGMA user_version") == [1]
    pool = daemon.start().http.get("/v1/pools/narrow")
    assert ask("PRAGMA user_version") == [2]
    skips = ask(
        "SELECT l.position FROM lookups l JOIN pools p ON owner = id"
        " WHERE kind = 0 AND name = 'narrow' AND l.position >= p.position ORDER BY 1"
    )
    left = pool["size"] - pool["position"] - len(skips)
    assert skips and daemon.http.put("/v1/plans/rest", pool="narrow", items=left)["skips"] == skips
    check_store(daemon)


def test_whois_lists_many_holders_with_their_grants(any_daemon):
    names = [f"{'ab'[i % 2]}.{i}" for i in range(700)]
    for operation in {"op": "create", "seed": 7, "reuse": "r"}, {"op": "grant", "increment": 8}:
        operations = [{**operation, "name": name, "device": "cpu"} for name in names]
        any_daemon.http.post("/v1/batch", operations=operations)
    team = any_daemon.client(any_daemon.add_token("team", "read", "a."))
    for client, seen in (any_daemon.http, names), (team, names[::2]):
        holders = client.get("/v1/whois?seed=7&offset=4")["holders"]
        assert [holder["record"]["name"] for holder in holders] == seen
        assert [holder["grant"]["name"] for holder in holders] == seen

"""Grants for a list of keys, held against a daemon that is sent each key alone."""

import json
import random

import pytest
from auditing import Auditor
from history import unpack_runs
from relay import Relay

pytestmark = pytest.mark.quick

G = "/v1/generators/g/cpu"
SAME = ("state_index", "seed", "offset", "increment", "reuse", "restore", "replay_of")


def essence(grant):
    return {name: grant.get(name) for name in SAME}


def listed(http, keys, path=G, increment=4, **fields):
    return unpack_runs(http.post(path + "/grants", increment=increment, keys=keys, **fields))


def offsets(grants):
    return [int(grant["offset"]) for grant in grants]


def size(http):
    return len(http.records())


@pytest.fixture
def http(daemon):
    daemon.http.put(G, seed=1)
    return daemon.http


def test_a_list_is_one_record_and_one_run_and_each_key_answers_alone(http):
    keys = ["ab", "a", "b", "é ✓", "bab"]
    answer = http.post(G + "/grants", increment=5, keys=keys)
    (record,) = http.records("kind=grant")
    assert (record["keys"], record["offset"], record["increment"]) == (keys, "0", "40")
    run = {"record": record["record"], "state_index": 0, "seed": "1", "offset": "0"}
    run |= {"increment": "8", "count": "5"}
    assert answer == {"name": "g", "device": "cpu", "runs": [run]}
    assert http.post(G + "/grants", increment=5, keys=keys) == answer
    plain = http.post(G + "/grants", increment=5, key="plain")
    for index, key in enumerate(keys):
        alone = http.post(G + "/grants", increment=5, key=key)
        assert alone.keys() == plain.keys()
        assert (alone["key"], alone["offset"], alone["increment"]) == (key, str(8 * index), "8")
        for offset in (8 * index, 8 * index + 7):
            grant = http.get(f"/v1/whois?seed=1&offset={offset}")["holders"][0]["grant"]
            assert alone.items() <= grant.items()
    assert http.get(f"{G}?at={record['record']}")["offset"] == "40"


def test_known_and_repeated_keys_keep_their_first_grants(http):
    http.post(G + "/grants", increment=4, key="alone")
    listed(http, ["a", "b", "c"])
    keys = ["new", "c", "alone", "new", "a", "b", "last"]
    first = http.post(G + "/grants", increment=4, keys=keys)
    assert offsets(unpack_runs(first)) == [16, 12, 0, 16, 4, 8, 20]
    assert http.post(G + "/grants", increment=4, keys=keys) == first
    assert http.records()[-1]["keys"] == ["new", "last"]


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ({"keys": []}, "invalid"),
        ({"keys": "a"}, "invalid"),
        ({"keys": ["a", 1]}, "invalid"),
        ({"keys": ["a", ""]}, "invalid"),
        ({"keys": ["a", "b\0c"]}, "invalid"),
        ({"keys": ["a", "b\n"]}, "invalid"),
        ({"keys": ["a", "b" * 201]}, "invalid"),
        ({"keys": ["a"], "key": "b"}, "invalid"),
        ({"keys": list(map(str, range(1025)))}, "too-large"),
        ({"keys": ["a", "known"], "increment": 3}, "key-mismatch"),
        ({"keys": ["a", "known"], "state_index": 0}, "key-mismatch"),
        ({"keys": ["a", "engine"]}, "key-mismatch"),
        ({"keys": ["a", "b"], "increment": str(2**63)}, "exhausted"),
        ({"keys": ["a", "b"], "increment": str(2**63 - 4)}, "exhausted"),
        ({"keys": ["a", "b"], "increment": str(2**64 - 1)}, "exhausted"),
        ({"keys": ["a", "b"], "state_index": 1}, "not-found"),
    ],
)
def test_a_refused_list_grants_none_of_its_keys(http, body, problem):
    listed(http, ["known", "too"])
    http.post(G + "/engine-grants", count=4, key="engine")
    before = size(http)
    assert http.call("POST", G + "/grants", {"increment": 4, **body}).problem == problem
    assert size(http) == before
    assert http.post(G + "/grants", increment=12, key="a")["offset"] == "8"


def test_a_long_body_is_read_as_python_reads_it(http):
    """Long lists of plain keys go past the JSON library, and must mean no other thing for that."""
    rng, accepted = random.Random(3), 0
    for step in range(400):
        keys = [f"{step}.{i}".ljust(60, "x") for i in range(5)]
        separators = rng.choice([(",", ":"), (" ,\n\t", " : ")])
        text = list(
            json.dumps({"increment": 4, "keys": keys, "parent": "p"}, separators=separators)
        )
        marks = [at for at, letter in enumerate(text) if letter != "x"]
        for _ in range(rng.randrange(3)):
            piece = rng.choice([*'",[]{}:\\ \t\0\x0cé', "", '\\"', "\\\\", "\\u0041", ',"y"', "1,"])
            at = rng.choice(marks)
            text[at] = rng.choice([piece, piece + text[at]])
        body = "".join(text)
        answer = http.call("POST", G + "/grants", body.encode())
        try:
            parsed = json.loads(body)
        except ValueError:
            assert answer.problem == "invalid", body
            continue
        operation = {"op": "grant", "name": "g", "device": "cpu", **parsed}
        in_batch = http.call("POST", "/v1/batch", {"operations": [operation]})
        assert answer.problem == in_batch.problem, body
        if not answer.problem:
            assert in_batch["results"] == [answer.json], body
            accepted += 1
    assert 150 < accepted < 350


def test_lists_in_a_batch(http):
    def op(**fields):
        return {"op": "grant", "name": "g", "device": "cpu", "increment": 4, **fields}

    operations = [op(), op(keys=["a", "b"]), op(key="b"), op(keys=["c", "a"])]
    refused = {"operations": [*operations, op(key="c", increment=8)]}
    assert http.call("POST", "/v1/batch", refused).problem == "key-mismatch"
    results = http.post("/v1/batch", operations=operations, key="batch")["results"]
    grants = [grant for result in results for grant in unpack_runs(result)]
    assert offsets(grants) == [0, 4, 8, 8, 12, 4]
    assert http.post("/v1/batch", operations=operations, key="batch")["results"] == results
    too_many = {"operations": [op(keys=list(map(str, range(513))))] * 2}
    assert http.call("POST", "/v1/batch", too_many).problem == "too-large"


def test_after_a_restore_only_known_keys_answer_until_it_is_reopened(
    daemon, http, make_daemon, seedwelld, tmp_path
):
    kept = listed(http, ["a", "b"])
    seedwelld("backup", *daemon.place, "--out", tmp_path / "backup")
    restored = make_daemon()
    seedwelld("restore", *restored.place, "--from", tmp_path / "backup", "--reason", "disk died")
    http, mixed = restored.start().http, {"increment": 4, "keys": ["b", "c", "d"]}
    assert listed(http, ["b", "a"]) == kept[::-1]
    assert http.call("POST", G + "/grants", mixed).problem == "conflict"
    http.post("/v1/pools/default/reopen", reason="go on")
    http.post(G + "/reopen", reason="go on")
    old, *new = listed(http, mixed["keys"])
    assert old == kept[1] and all(g["restore"] == 1 and g["seed"] != "1" for g in new)


def random_change(rng):
    """Reseeds, rewinds and further states, with seeds that make both daemons agree."""
    seed, reuse = rng.randint(1, 3), f"reason {rng.randrange(3)}"
    offset = 4 * rng.randrange(30)
    return rng.choice(
        [
            ("POST", G + "/seed", {"seed": seed, "reuse": reuse}),
            ("POST", G + "/seed", {"seed": rng.randrange(4, 2**31)}),
            ("POST", G + "/states", {"seed": seed, "offset": offset, "reuse": reuse}),
            ("PUT", G + "/states/0", {"seed": seed, "offset": offset, "reuse": reuse}),
            ("PUT", G + "/state-index", {"state_index": 0}),
        ]
    )


def test_a_list_gives_what_its_keys_would_get_one_by_one(any_daemon, make_daemon, seedwelld):
    """The model gets a list's keys as a batch of single grants, which is also all or nothing."""
    rng, model, daemons = random.Random(18), make_daemon().start(), [any_daemon]
    if any_daemon.options:
        daemons.append(make_daemon(*any_daemon.options).start())
    for http in (any_daemon.http, model.http):
        http.put(G, seed=1)
        http.put("/v1/generators/again/cpu", replay_of="g", reuse="a check")
    ours = [daemon.client(any_daemon.token, validate=False) for daemon in daemons]
    theirs, known, seen = model.client(validate=False), {4: ["4.0"], 7: ["7.0"]}, set()
    for step in range(500):
        if step % 150 == 149:
            any_daemon.restart()
            ours[0].close()
        http = rng.choice(ours)
        if rng.random() < 0.12:
            change = random_change(rng)
            assert http.call(*change).code == theirs.call(*change).code
            continue
        name, increment = rng.choice(["g", "g", "g", "again"]), rng.choice([4, 7])
        keys = [
            rng.choice(known[increment] if rng.random() < 0.99 else known[11 - increment])
            if rng.random() < (0.3 if name == "g" else 0.97)
            else f"{increment}.{step}.{rng.randrange(20)}"
            for _ in range(rng.randint(1, 12))
        ]
        form = {"key": keys[0]} if len(keys) == 1 and step % 2 else {"keys": keys}
        path = f"/v1/generators/{name}/cpu/grants"
        got = http.call("POST", path, {"increment": increment, **form})
        single = {"op": "grant", "name": name, "device": "cpu", "increment": increment}
        wanted = theirs.call(
            "POST", "/v1/batch", {"operations": [single | {"key": k} for k in keys]}
        )
        assert (got.problem is None) == (wanted.problem is None), (step, got, wanted)
        seen.add(got.problem)
        if got.problem:
            continue
        grants = unpack_runs(got.json)
        assert list(map(essence, grants)) == list(map(essence, wanted["results"])), step
        fresh = [g for k, g in zip(keys, grants, strict=True) if k not in known[increment]]
        if len({"reuse" in grant for grant in fresh}) == 2:
            seen.add("reuse ends inside a list")
        known[increment] += keys
    assert seen == {None, "key-mismatch", "not-found", "reuse ends inside a list"}
    ours, theirs = (json.loads(seedwelld("check", *d.place, "--json")) for d in (any_daemon, model))
    assert ours["disjoint"]["summary"] == theirs["disjoint"]["summary"]
    assert ours["disjoint"]["verdict"] == ours["tables"]["verdict"] == "pass"


def test_a_receipt_lies_within_one_key_and_a_bundle_names_the_key(build, tmp_path, daemon, http):
    cli = Auditor(build, tmp_path, daemon)
    record = listed(http, ["a", "b", "c"], increment=8)[0]["record"]

    def flag(offset, increment):
        body = {"grant": record, "seed": 1, "address": "x", "digest": "d"}
        return http.post(G + "/receipts", **body, offset=offset, increment=increment).get("flag")

    assert [flag(0, 8), flag(12, 4), flag(16, 8)] == [None] * 3
    assert {flag(4, 8), flag(0, 24), flag(24, 4)} == {"outside-grant"}
    cli.export("--all")
    assert "key: b" in cli("whois", 1, 15)
    assert "key: c" in cli.offline("whois", 1, 16, "--bundle", "bundle")
    faults = cli.verify(code=1).findings("receipts")
    assert sum("outside-grant" in fault["text"] for fault in faults) == 3


def test_the_command_takes_a_long_file_and_its_keys_then_draw_alone(build, tmp_path, daemon, http):
    cli, keys = Auditor(build, tmp_path, daemon), [f"sample {i}" for i in range(2500)]
    words = "grant", "g", "--increment", 4, "--keys", cli.save("keys", "\n".join(keys))
    rows = cli.rows(*words)
    assert [row["key"] for row in rows] == keys and offsets(rows) == list(range(0, 10000, 4))
    assert len(http.records("kind=grant")) == 3
    assert cli(*words).splitlines()[-1] == f"1 9996 4 {rows[-1]['record']} sample 2499"
    assert "either --key or --keys" in cli.fails(*words, "--key", "k", code=2)
    commented = cli.save("commented", "a\n#b\n")
    assert "passing over 1 comment" in cli.fails("grant", "absent", *words[2:-1], commented)
    assert "keys=[452]" in cli("log", "--generator", "g")
    assert cli.rows("log", "--generator", "g")[-1]["keys"] == keys[2048:]

    draw = "draw", "normal", "--shape", 8, "--out"
    for index in (7, 8):
        with Relay(daemon.url, lambda _, forward: forward()) as relay:
            keyed = cli.using(SEEDWELL_URL=relay.url)
            keyed(*draw, "keyed.npy", "--generator", "g", "--key", keys[index])
        # A new process first learns the ledger's origin from a refusal.
        assert sum(path.endswith("/grants") for _, path, _, _ in relay.seen) == 2
        cli.offline(*draw, "plain.npy", "--seed", 1, "--offset", 4 * index)
        assert (tmp_path / "keyed.npy").read_bytes() == (tmp_path / "plain.npy").read_bytes()
    cli.export("--all")
    report = cli.verify()
    assert "grants: 2500," in report["disjoint"]["summary"]
    assert report["receipts"]["verdict"] == "pass" and "2498 of 2500" in json.dumps(report)

"""Backups, restores, state that was rolled back by hand, and the move to PostgreSQL."""

import os
import shutil
import subprocess

import pytest
from history import History, setup_request

G = "/v1/generators/g/cpu"


@pytest.fixture
def seedwelld(build):
    def run(*arguments, fails=None):
        done = subprocess.run([build / "seedwelld", *arguments], capture_output=True, text=True)
        assert (fails in done.stderr and done.returncode) if fails else done.returncode == 0, (
            done.stderr
        )

    return run


def place(daemon):
    return daemon.options or ["--state", daemon.state]


def work(http, name):
    """One of everything that hands numbers out, under keys made from the name."""
    http.put(f"/v1/plans/{name}", items=20, pool="narrow")
    return {
        "grant": http.post(G + "/grants", increment=8, key=name),
        "engine": http.post(G + "/random64", count=4, key=name + "e"),
        "fresh": [
            http.post("/v1/pools/default/claims", key=f"{name}.{i}")["seed32"] for i in range(5)
        ],
        "narrow": [http.get(f"/v1/plans/{name}/items/{i}")["seed32"] for i in range(20)],
        "position": http.get("/v1/pools/narrow")["position"],
        "checkpoint": http.get("/v1/checkpoint"),
    }


@pytest.fixture
def disaster(any_daemon, make_daemon, seedwelld, tmp_path, request):
    """What was done before a backup, what was done after it, and a way to restore it."""
    http = any_daemon.http
    http.put(G, seed=1)
    http.put("/v1/pools/narrow", low=100, high=170)
    kept = work(http, "kept")
    seedwelld("backup", *place(any_daemon), "--out", tmp_path / "backup")
    http.put("/v1/generators/lost/cpu", seed=2)
    lost = work(http, "lost")
    any_daemon.kill()

    def restore():
        options = (
            ["--store", request.getfixturevalue("postgres").new_database()]
            if any_daemon.options
            else []
        )
        daemon = make_daemon(*options)
        seedwelld("restore", *place(daemon), "--from", tmp_path / "backup", "--reason", "disk died")
        return daemon.start().client(any_daemon.token)

    return kept, lost, restore


def test_a_restore_answers_known_keys_and_refuses_all_else(disaster):
    kept, _, restore = disaster
    http = restore()
    assert http.post(G + "/grants", increment=8, key="kept") == kept["grant"]
    assert http.post(G + "/random64", count=4, key="kepte") == kept["engine"]
    assert http.get(G)["sealed"]
    for method, path, body in [
        ("POST", G + "/grants", {"increment": 8, "key": "lost"}),
        ("POST", G + "/random64", {"count": 4}),
        ("POST", G + "/seed", {}),
        ("POST", G + "/reopen", {"reason": "too early"}),
        ("PUT", "/v1/generators/lost/cpu", {}),
        ("PUT", "/v1/generators/lost/cpu", {"seed": 2}),
        ("POST", "/v1/generators/default/cpu/grants", {"increment": 4}),
        ("PUT", "/v1/plans/lost", {"items": 20, "pool": "narrow"}),
        ("POST", "/v1/plans/kept/rerolls", {"item": 0, "reason": "r"}),
        ("POST", "/v1/pools/default/claims", {"key": "lost.0"}),
        ("PUT", "/v1/pools/other", {"low": 0, "high": 9}),
        ("POST", "/v1/pools/narrow/reopen", {"reason": "no plan files"}),
    ]:
        answer = http.call(method, path, body)
        assert answer.code == 409 and (
            "restore" in answer["detail"] or "backup" in answer["detail"]
        ), answer


def test_reopening_never_repeats_what_was_lost_even_after_two_restores(disaster):
    kept, lost, restore = disaster
    seeds, origins = kept["fresh"] + lost["fresh"] + [1], {kept["checkpoint"]["origin"]}
    for _ in range(2):
        http = restore()
        http.post("/v1/pools/default/reopen", reason="restored")
        http.post("/v1/pools/narrow/reopen", reason="restored", position=lost["position"])
        http.post(G + "/reopen", reason="restored")
        again = work(http, "lost")
        assert again["grant"]["restore"] == http.get("/v1/plans/lost")["restore"] == 1
        assert not set(again["engine"]["values"]) & set(
            lost["engine"]["values"] + kept["engine"]["values"]
        )
        assert len({*kept["narrow"], *lost["narrow"], *again["narrow"]}) == 60
        seeds += [*again["fresh"], int(again["grant"]["seed"]) % 2**32]
        origins.add(again["checkpoint"]["origin"])
        assert again["checkpoint"]["public_key"] != lost["checkpoint"]["public_key"]
        assert not http.post("/v1/checkpoint", checkpoint=lost["checkpoint"]["checkpoint"])[
            "extends"
        ]

        assert http.call("PUT", "/v1/generators/lost/cpu", {"seed": 2}).problem == "reuse"
        http.post(G + "/seed", seed=1, reuse="the paper's seed")
        http.post(G + "/grants", increment=8)
        assert http.post(G + "/grants", increment=8)["reuse"] == "the paper's seed"
    assert len(set(seeds)) == len(seeds) and len(origins) == 3


def test_a_backup_under_load_is_whole_and_is_never_served_from(
    daemon, make_daemon, seedwelld, tmp_path
):
    history, backup = History(), tmp_path / "backup"
    history.send(daemon.http, *setup_request())
    with history.clients([daemon.url], daemon.token, 4, seed=1):
        history.await_answers(100)
        before = daemon.http.get("/v1/checkpoint")
        seedwelld("backup", "--state", daemon.state, "--out", backup)
        history.await_answers(10)
    seedwelld("backup", "--state", daemon.state, "--out", backup, fails="exists")
    assert list(tmp_path.iterdir()) == [backup] and backup.stat().st_mode & 0o077 == 0

    copy = make_daemon()
    copy.state.mkdir()
    shutil.copy(backup, copy.state / "seedwell.db")
    assert "seedwelld restore" in copy.refusal()
    seedwelld("restore", "--state", copy.state, "--from", backup, fails="holds a store already")
    seedwelld("restore", "--state", daemon.state, fails="already using")
    seedwelld("restore", "--state", copy.state)
    size = int(before["size"])
    assert (
        copy.start().client(validate=False).records()[:size]
        == daemon.client(validate=False).records()[:size]
    )


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_what_root_restores_belongs_to_the_folders_owner(daemon, seedwelld, tmp_path):
    seedwelld("backup", "--state", daemon.state, "--out", tmp_path / "backup")
    (state := tmp_path / "state").mkdir()
    os.chown(state, 62488, 62489)
    seedwelld("restore", "--state", state, "--from", tmp_path / "backup")
    owners = {path.name: (path.stat().st_uid, path.stat().st_gid) for path in state.iterdir()}
    assert owners == {"lock": (62488, 62489), "seedwell.db": (62488, 62489)}


@pytest.mark.parametrize("since", ["shorter", "forked", "before a restore"])
def test_a_folder_rolled_back_by_hand_halts_on_a_newer_checkpoint(
    daemon, seedwelld, tmp_path, since
):
    path, old = "/v1/generators/default/cpu/grants", tmp_path / "old"
    first = daemon.http.post(path, increment=4, key="first")
    early = daemon.http.get("/v1/checkpoint")["checkpoint"]
    daemon.stop()
    shutil.copytree(daemon.state, old)
    daemon.start().http.post(path, increment=4)
    if since == "before a restore":
        daemon.stop()
        seedwelld("restore", "--state", daemon.state)
        daemon.start()
    newer = daemon.http.get("/v1/checkpoint")["checkpoint"]
    daemon.stop()
    shutil.rmtree(daemon.state)
    old.rename(daemon.state)

    http = daemon.start().http
    if since == "forked":
        http.post(path, increment=8)
    lines = newer.split("\n")
    forged = "\n".join([lines[0], "999", *lines[2:]])
    assert not http.post("/v1/checkpoint", checkpoint=forged)["extends"]
    assert http.post("/v1/checkpoint", checkpoint=early)["extends"]
    assert "rolled back" in http.call("POST", "/v1/checkpoint", {"checkpoint": newer})["detail"]

    http = daemon.restart().http
    assert "rolled back" in http.call("POST", path, {"increment": 4})["detail"]
    assert http.call("GET", "/healthz").code == 503 and "rolled back" in daemon.log
    assert http.post(path, increment=4, key="first") == first
    daemon.stop()
    seedwelld("restore", "--state", daemon.state)
    daemon.start().http.post("/v1/pools/default/reopen", reason="rolled back")
    assert not daemon.http.post("/v1/checkpoint", checkpoint=newer)["extends"]


def test_a_move_to_postgresql_keeps_keys_and_checkpoints(daemon, postgres, seedwelld):
    history, url = History(), postgres.new_database()
    history.send(daemon.http, *setup_request())
    with history.clients([daemon.url], daemon.token, 4, seed=2):
        history.await_answers(300)
        history.checkpoints.append(daemon.http.get("/v1/checkpoint"))
        daemon.kill()
    seedwelld("move", "--state", daemon.state, "--to", url)
    assert "--store" in daemon.refusal()
    daemon.options = ["--store", url]
    history.check(daemon.start().client(validate=False))
    daemon.stop()

    (daemon.state / "seedwell.db.moved").rename(daemon.state / "seedwell.db")
    daemon.options = []
    assert "moved away" in daemon.refusal()
    seedwelld(
        "move", "--state", daemon.state, "--to", postgres.new_database(), fails="no Seedwell store"
    )

"""The promises under crashes, power cuts, disk errors and failed allocations.

SEEDWELL_CRASHES=10000 makes the first test a long one.
"""

import contextlib
import itertools
import json
import os
import random
import shutil
import sqlite3
import subprocess
import time

import pytest
from history import History, random_request, setup_request
from waiting import wait_until

CRASHES = int(os.environ.get("SEEDWELL_CRASHES", "100"))
CRASHES_PER_STORE = 50
SECTOR = 512


@pytest.fixture
def make_faulty(make_daemon, build):
    def make(**settings):
        daemon = make_daemon(env={name: str(value) for name, value in settings.items()})
        daemon.program = build / "faulty" / "seedwelld"
        return daemon

    return make


def cut_power(state, rng):
    """Leaves each unsynced sector as it was written, as it was before, or torn."""
    (state / "seedwell.db-shm").unlink(missing_ok=True)
    survival = rng.choice([0, 0.5, 0.99])
    # Its contents are never synced.
    for marker in state.glob("seedwell.marker*"):
        if rng.random() > survival:
            marker.write_bytes(rng.choice([b"", bytes(16), rng.randbytes(16)]))
    for path in state.glob("seedwell.db*"):
        if path.suffix == ".durable":
            continue
        durable = path.with_name(path.name + ".durable")
        new, old = path.read_bytes(), durable.read_bytes() if durable.exists() else b""
        if new == old:
            continue
        size = len(new if rng.random() < survival else old)
        new, left = new[:size].ljust(size, b"\0"), bytearray(old[:size].ljust(size, b"\0"))
        for at in range(0, size, SECTOR):
            if new[at : at + SECTOR] != left[at : at + SECTOR]:
                end = at + (
                    SECTOR if rng.random() < survival else rng.choice([0, rng.randrange(SECTOR)])
                )
                left[at:end] = new[at:end]
        path.write_bytes(left)
        durable.write_bytes(left)


def crash_repeatedly(daemon, seed, crashes):
    rng, history = random.Random(seed), History()
    client = daemon.start().client(validate=False)
    assert history.send(client, *setup_request())
    with history.clients([daemon.url], daemon.token, 6, seed):
        for _ in range(crashes):
            history.await_answers(rng.randint(1, 8))
            time.sleep(rng.random() * 0.002)
            daemon.kill()
            if rng.random() < 0.1:
                # And once more, during recovery.
                daemon.launch()
                time.sleep(rng.random() * 0.03)
                daemon.kill()
            if rng.random() < 0.6:
                cut_power(daemon.state, rng)
            assert "forked" not in daemon.start().log, "a commit was lost, or it is a false alarm"
    history.check(daemon.client(validate=False))
    daemon.stop()
    return history


@pytest.mark.parametrize("seed", range(CRASHES // CRASHES_PER_STORE))
def test_kills_and_power_cuts_lose_and_repeat_nothing(make_faulty, seed):
    daemon = make_faulty(CLOCK_FALLS=seed % 2)
    history = crash_repeatedly(daemon, seed, CRASHES_PER_STORE)
    assert len(history.answers) > CRASHES_PER_STORE
    check = [daemon.program, "check", "--state", daemon.state, "--json"]
    report = json.loads(subprocess.run(check, capture_output=True).stdout)
    assert report["disjoint"]["verdict"] == report["tables"]["verdict"] == "pass", report
    shutil.rmtree(daemon.state)


@pytest.mark.parametrize("sync", range(1, 6))
def test_a_power_cut_in_a_recovery_loses_nothing(make_faulty, sync):
    """Once the log is in the database, replaying only its start would undo some pages."""
    daemon, rng, history = make_faulty(), random.Random(sync), History()
    client = daemon.start().client(validate=False)
    for request in setup_request(), *(random_request(rng, f"k{i}") for i in range(40)):
        history.send(client, *request)
    daemon.kill()
    daemon.env = {"KILL_AT_SYNC": str(sync)}
    daemon.launch().await_ready()
    daemon.kill()
    log, durable = daemon.state / "seedwell.db-wal", daemon.state / "seedwell.db-wal.durable"
    new, old = log.read_bytes(), durable.read_bytes()
    left = old[: len(old) // 2] + new.ljust(len(old), b"\0")[len(old) // 2 :]
    log.write_bytes(left), durable.write_bytes(left)
    cut_power(daemon.state, rng)
    daemon.env = {}
    assert "forked" not in daemon.start().log
    history.check(daemon.client(validate=False))


def test_the_power_cuts_catch_synchronous_normal(make_faulty):
    with pytest.raises(AssertionError, match="answer changed|overlap|was lost|twice|404|401"):
        crash_repeatedly(make_faulty(WEAKEN_SYNC=1), 0, 20)


def copy_as_released(source, target):
    """A store that has never recorded its place takes the one where it is first opened."""
    shutil.copytree(source, target, ignore=shutil.ignore_patterns("*.marker", "*.durable"))
    with contextlib.closing(sqlite3.connect(target / "seedwell.db")) as store, store:
        store.execute("DELETE FROM purpose WHERE id = 1")
    shutil.copy(target / "seedwell.db", target / "seedwell.db.durable")


def sweep(make_faulty, kind, numbers, span=1):
    """Fails each numbered call in turn, from start-up on, until a run no longer reaches it."""
    template, rng = make_faulty().start(), random.Random(1)
    template.http.expect("POST", *setup_request())
    # Or else storing the engines' words would race with the script for each fault.
    count = ["sqlite3", "-readonly", template.state / "seedwell.db", "SELECT count(*) FROM engines"]
    wait_until(lambda: int(subprocess.check_output(count)))
    template.stop()
    script = [setup_request(), *(random_request(rng, f"k{i}") for i in range(6))]
    script.insert(3, ("/v1/generators/g0/cpu/grants", {"increment": 4, "keys": ["a", "b", "c"]}))
    assert len({path.rsplit("/", 1)[1] for path, _ in script}) >= 3
    refusals = 0
    for number in numbers:
        daemon, history = make_faulty(**{kind: number, "FAIL_SPAN": span}), History()
        copy_as_released(template.state, daemon.state)
        if daemon.launch().await_ready():
            client = daemon.client(validate=False)
            refusals += [history.send(client, *request) for request in script].count(False)
            assert daemon.running, daemon.log
            # Without a restart, every third time.
            deadline = time.monotonic() + 30
            while number % 3 == 0 and not history.send(client, *script[-1]):
                assert time.monotonic() < deadline, daemon.log
                time.sleep(0.02)
        else:
            assert daemon.process.returncode in (1, 2), daemon.log
        daemon.kill()
        if "injected" not in daemon.log:
            return refusals
        cut_power(daemon.state, rng)
        daemon.env = {}
        history.unanswered.update({(path, json.dumps(body)): True for path, body in script})
        history.check(daemon.start().client(validate=False))
        daemon.stop()
        shutil.rmtree(daemon.state)


def test_an_error_at_each_write(make_faulty):
    assert sweep(make_faulty, "FAIL_WRITE", itertools.count(1)) > 20


def test_a_failure_of_each_sync(make_faulty):
    assert sweep(make_faulty, "FAIL_SYNC", itertools.count(1)) > 3


def test_a_disk_that_stays_full_for_a_while(make_faulty):
    assert sweep(make_faulty, "FAIL_FULL", itertools.count(1, 7), span=3) > 3


def test_failed_allocations(make_faulty):
    step = int(os.environ.get("SEEDWELL_ALLOCATION_STEP", "61"))
    assert sweep(make_faulty, "FAIL_ALLOCATION", itertools.count(1, step)) > 3


@pytest.mark.parametrize(
    "name, magic",
    [("NFS", 0x6969), ("Lustre", 0x0BD00BD0), ("WekaFS", 0x18031977), ("a FUSE", 0x65735546)],
)
def test_a_network_file_system_is_refused(make_faulty, name, magic):
    daemon = make_faulty(FILE_SYSTEM=magic)
    assert f"is on {name}" in daemon.refusal()
    assert not (daemon.state / "seedwell.db").exists()
    make_faulty(FILE_SYSTEM=magic, SEEDWELL_TRUST_FILE_SYSTEM=1).start()


def test_a_file_system_in_memory_is_named(make_faulty):
    assert "next reboot" in make_faulty(FILE_SYSTEM=0x01021994).start().log

"""Several daemons on one PostgreSQL database, under load, while things go wrong."""

import contextlib
import itertools
import signal
import threading

import pytest
from cable import Cable
from history import History, setup_request
from postgres import Postgres
from waiting import wait_until

# The promise is 3 s. A busy test machine gets more, and the benchmark holds us to the figure.
RESUME_SECONDS = 10


@contextlib.contextmanager
def under_load(daemons):
    history, urls = History(), [daemon.url for daemon in daemons]
    token = daemons[-1].token
    assert history.send(daemons[-1].http, *setup_request())
    with history.clients(urls, token, 6, seed=1, timeout=1):
        history.await_answers(50)
        yield history
        history.await_answers(50)
    longest = max(b - a for a, b in itertools.pairwise(sorted(history.answer_times)))
    print(f"longest silence: {longest:.2f} s")
    assert longest < RESUME_SECONDS
    for daemon in daemons:
        daemon.await_store()
    history.check(daemons[0].client(validate=False))
    assert len({daemon.http.get("/v1/checkpoint")["checkpoint"] for daemon in daemons}) == 1


@pytest.fixture
def pair(postgres, make_daemon):
    url = postgres.new_database()
    daemons = [make_daemon("--store", url).launch() for _ in range(2)]
    assert all(daemon.await_ready() for daemon in daemons), [daemon.log for daemon in daemons]
    return daemons


def test_each_daemon_sees_the_others_changes_at_once(pair):
    path = "/v1/generators/default/cpu"
    for step, (one, other) in enumerate([pair, pair[::-1]] * 3):
        assert other.http.get(path)["offset"] == str(4 * step)
        granted = one.http.post(path + "/grants", increment=4, key=f"k{step}")
        assert other.http.post(path + "/grants", increment=4, key=f"k{step}") == granted
        client = other.client(one.add_token(f"t{step}", "draw"))
        assert client.get(path)["offset"] == str(4 * step + 4)
        one.http.delete(f"/v1/tokens/t{step}")
        assert client.call("POST", path + "/grants", {"increment": 4}).code == 401


def test_killing_either_daemon(pair):
    with under_load(pair) as history:
        for daemon in pair * 3:
            daemon.kill()
            history.await_answers(30)
            daemon.start()


def test_pausing_either_daemon(pair):
    with under_load(pair) as history:
        for daemon in pair * 3:
            daemon.process.send_signal(signal.SIGSTOP)
            history.await_answers(50)
            daemon.process.send_signal(signal.SIGCONT)
            history.await_answers(50)


def test_cutting_either_daemon_off_from_the_database(postgres, make_daemon):
    url = postgres.new_database()
    with contextlib.ExitStack() as stack:
        cables = [stack.enter_context(contextlib.closing(Cable(postgres.port))) for _ in range(2)]
        daemons = [
            make_daemon("--store", url.replace(f":{postgres.port}", f":{c.port}")).start()
            for c in cables
        ]
        with under_load(daemons) as history:
            for cable in cables * 2:
                cable.is_cut = True
                history.await_answers(50)
                cable.is_cut = False
                history.await_answers(50)
        for daemon in daemons:
            daemon.stop()


@pytest.fixture
def replicated(postgres):
    """A primary, its standby, and a URL that finds whichever takes writes."""
    with (
        contextlib.closing(Postgres().start()) as primary,
        contextlib.closing(Postgres(primary).start()) as standby,
    ):
        yield (
            primary,
            standby,
            f"postgresql://seedwell@127.0.0.1:{primary.port},127.0.0.1:{standby.port}/postgres",
        )


def make_synchronous(primary):
    primary.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
    primary.sql("SELECT pg_reload_conf()")
    wait_until(lambda: primary.sql("SELECT sync_state FROM pg_stat_replication") == "sync")


def test_promoting_a_synchronous_standby(replicated, make_daemon):
    primary, standby, url = replicated
    make_synchronous(primary)
    daemons = [make_daemon("--store", url).start() for _ in range(2)]
    with under_load(daemons):
        primary.stop()
        standby.promote()
    assert not any("forked" in daemon.restart().log for daemon in daemons)


def test_a_promotion_that_no_daemon_saw_is_a_fork(replicated, make_daemon):
    primary, standby, url = replicated
    make_synchronous(primary)
    daemon = make_daemon("--store", url).start()
    daemon.stop()
    primary.stop()
    standby.promote()
    assert daemon.start().http.call("GET", "/healthz").code == 503
    assert "no daemon was watching" in daemon.log


def test_an_old_primary_that_comes_back_is_a_fork(replicated, make_daemon):
    primary, standby, url = replicated
    path = "/v1/generators/default/cpu/grants"
    make_synchronous(primary)
    daemon = make_daemon("--store", url).start()
    with under_load([daemon]):
        primary.stop()
        standby.promote()
    assert "restore" not in daemon.restart().http.post(path, increment=4)
    daemon.stop()
    primary.start().sql("ALTER SYSTEM RESET synchronous_standby_names")
    primary.sql("SELECT pg_reload_conf()")
    assert (
        "sealed" in daemon.start().read_token().http.call("POST", path, {"increment": 4})["detail"]
    )
    assert "lost records" in daemon.log


def test_a_new_daemon_waits_for_one_that_saw_the_promotion(replicated, make_daemon):
    primary, standby, url = replicated
    make_synchronous(primary)
    watcher = make_daemon("--store", url).start()
    watcher.process.send_signal(signal.SIGSTOP)
    primary.stop()
    standby.promote()
    threading.Timer(0.5, watcher.process.send_signal, [signal.SIGCONT]).start()
    assert make_daemon("--store", url).start().http.call("GET", "/healthz").code == 200


@pytest.mark.parametrize("first", ["the daemon that granted", "the other", "a new one"])
def test_the_stop_after_lost_commits_binds_every_daemon(replicated, make_daemon, first):
    primary, standby, url = replicated
    path = "/v1/generators/default/cpu/grants"
    one, other = (make_daemon("--store", url).start() for _ in range(2))
    kept = one.http.post(path, increment=4, key="kept")
    position = primary.sql("SELECT pg_current_wal_lsn()")
    wait_until(lambda: standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{position}'") == "t")
    standby.promote()
    other.process.send_signal(signal.SIGSTOP)
    # A daemon that was stopped in its turn holds the others up for a moment.
    request = "POST", path, {"increment": 4, "key": "lost"}
    lost = wait_until(lambda: (answer := one.http.call(*request)).code != 503 and answer)
    one.process.send_signal(signal.SIGSTOP)
    primary.stop()

    daemons = [one, other][:: -1 if first == "the other" else 1]
    if first == "a new one":
        daemons.insert(0, make_daemon("--store", url).start())
    for daemon in daemons:
        daemon.process.send_signal(signal.SIGCONT)
        daemon.await_store()
    for daemon in [*daemons, one.restart()]:
        assert "sealed" in daemon.http.call("POST", path, {"increment": 4})["detail"]
        assert daemon.http.post(path, increment=4, key="kept") == kept
        assert b"seedwell_halted 1" in daemon.http.get("/metrics")

    other.http.post("/v1/pools/default/reopen", reason="failed over")
    other.http.post("/v1/generators/default/cpu/reopen", reason="failed over")
    again = one.http.post(path, increment=4, key="lost")
    assert again["restore"] == 1 and again["seed"] != lost["seed"]
    assert one.http.call("GET", "/healthz").code == 200


def test_a_password_in_the_url_stays_out_of_the_log(postgres, make_daemon):
    for url in (
        "postgresql://u:hunter2@127.0.0.1:x y/%",
        f"postgresql://u:hunter2@127.0.0.1:{postgres.port}/none",
    ):
        daemon = make_daemon("--store", url)
        assert "PostgreSQL" in daemon.refusal() and "hunter2" not in daemon.log

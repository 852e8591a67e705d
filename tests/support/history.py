"""Clients that keep all they were told, and the promises checked against that."""

import contextlib
import http.client
import itertools
import json
import random
import threading
import time
from collections import defaultdict

from daemons import Http

# More than the daemon writes promptly, so that some rows are behind when it dies.
GENERATORS = [f"g{i}" for i in range(12)]
LOST = (OSError, http.client.HTTPException)


def setup_request():
    operations = [{"op": "create", "name": name, "device": "cpu"} for name in GENERATORS]
    operations.append({"op": "pool", "name": "narrow", "low": 0, "high": 200_000})
    return "/v1/batch", {"operations": operations, "key": "setup"}


def unpack_runs(answer):
    """A grant for each key of a list, or else the answer alone."""
    if "runs" not in answer:
        return [answer]
    return [
        {"kind": "grant", **run, "count": None, "offset": str(int(run["offset"]) + step)}
        for run in answer["runs"]
        for step in range(0, int(run["count"]) * int(run["increment"]), int(run["increment"]))
    ]


def random_request(rng, key):
    path, roll = f"/v1/generators/{rng.choice(GENERATORS)}/cpu", rng.random()
    if roll < 0.2:
        keys = [f"{key}.{i}" for i in range(rng.randint(1, 40))]
        return path + "/grants", {"increment": rng.randint(1, 99), "keys": keys}
    if roll < 0.55:
        return path + "/grants", {"increment": rng.randint(1, 99), "key": key}
    if roll < 0.65:
        return path + "/engine-grants", {"count": rng.randint(1, 99), "key": key}
    if roll < 0.7:
        return path + "/random64", {"count": 2, "key": key}
    if roll < 0.72:
        return path + "/seed", {"key": key}
    if roll < 0.85:
        return f"/v1/pools/{rng.choice(['narrow', 'default'])}/claims", {"key": key}
    grants = [
        {"op": "grant", "name": n, "device": "cpu", "increment": 4}
        for n in rng.sample(GENERATORS, 10)
    ]
    return "/v1/batch", {"operations": grants, "key": key}


class History:
    def __init__(self):
        self.answers, self.unanswered = {}, {}
        self.reads, self.checkpoints, self.answer_times = [], [], []

    def send(self, client, path, body):
        """Returns whether it was answered. Only 503 may refuse it, and a retry changes nothing."""
        request = (path, json.dumps(body))
        self.unanswered[request] = True
        try:
            answer = client.call("POST", path, body)
        except LOST:
            return False
        if answer.code == 503:
            assert answer.headers["Retry-After"]
            return False
        assert answer.code == 200, f"{request}: {answer}"
        told = answer["seed"] if path.endswith("/claims") else answer.json
        first = self.answers.setdefault(request, told)
        assert told == first, f"a key's answer changed from {first} to {told}"
        self.unanswered.pop(request, None)
        self.answer_times.append(time.monotonic())
        return True

    def look(self, client, rng):
        with contextlib.suppress(*LOST):
            wants_checkpoint = rng.random() < 0.3
            path = (
                "/v1/checkpoint"
                if wants_checkpoint
                else f"/v1/generators/{rng.choice(GENERATORS)}/cpu"
            )
            answer = client.call("GET", path)
            if answer.code == 200:
                (self.checkpoints if wants_checkpoint else self.reads).append(answer.json)

    def drop_reply(self, client, path, body):
        self.unanswered[path, json.dumps(body)] = True
        with contextlib.suppress(*LOST):
            client.connection.request(
                "POST", path, json.dumps(body), {"Authorization": f"Bearer {client.token}"}
            )
        client.close()

    def act(self, urls, token, seed, stopping, timeout):
        rng = random.Random(seed)
        clients = [Http(url, token, validate=False, timeout=timeout) for url in urls]
        at = rng.randrange(len(clients))
        for step in itertools.count():
            path, body = random_request(rng, f"c{seed}.{step}")
            if rng.random() < 0.05:
                self.drop_reply(clients[at], path, body)
            while not stopping.is_set() and not self.send(clients[at], path, body):
                at = (at + 1) % len(clients)
                time.sleep(0.005)
            if stopping.is_set():
                break
            if rng.random() < 0.1:
                self.look(clients[at], rng)
        for client in clients:
            client.close()

    @contextlib.contextmanager
    def clients(self, urls, token, count, seed, timeout=60):
        """Busy for as long as the block runs. Each moves to the next URL when one fails it."""
        stopping, failures = threading.Event(), []

        def act(number):
            try:
                self.act(urls, token, seed * 1000 + number, stopping, timeout)
            except BaseException as failure:
                failures.append(failure)

        threads = [threading.Thread(target=act, args=(number,)) for number in range(count)]
        for thread in threads:
            thread.start()
        self.failures = failures
        try:
            yield
        finally:
            stopping.set()
            for thread in threads:
                thread.join()
            if failures:
                raise failures[0]

    def await_answers(self, count):
        wanted, deadline = len(self.answer_times) + count, time.monotonic() + 60
        while len(self.answer_times) < wanted:
            assert not self.failures and time.monotonic() < deadline, "no answers"
            time.sleep(0.001)

    def check(self, client):
        """Against a daemon that is healthy again."""
        for path, body in [*self.answers, *self.unanswered]:
            assert self.send(client, path, json.loads(body))
        for seen in self.checkpoints:
            answer = client.call("POST", "/v1/checkpoint", {"checkpoint": seen["checkpoint"]})
            assert answer.code == 200 and answer["extends"], (
                f"a signed checkpoint was lost: {answer}"
            )

        told, whole_seeds = [], []
        for (path, body), answer in self.answers.items():
            if "runs" in answer:
                asked = json.loads(body)
                key, last = asked.pop("keys")[-1], unpack_runs(answer)[-1]
                alone = client.post(path, **asked, key=key)
                assert alone["offset"] == last["offset"], "a listed key's answer changed"
            if path.endswith("/claims"):
                whole_seeds.append(int(answer) % 2**32)
            else:
                told += answer.get("results") or unpack_runs(answer)
        whole_seeds += [int(r["seed"]) % 2**32 for r in told if r["kind"] in ("create", "seed")]
        assert len(set(whole_seeds)) == len(whole_seeds), "a seed was handed out twice"

        # Every request has been answered by now, so the ranges must tile each seed from 0.
        ranges = defaultdict(list)
        for r in told:
            if r["kind"] == "grant":
                ranges[r["seed"], "offset"].append((int(r["offset"]), int(r["increment"])))
            elif r["kind"] in ("engine-grant", "random64"):
                ranges[r["seed"], "draws"].append((int(r["draws"]), int(r["count"])))
        ends = defaultdict(int)
        for stream, taken in ranges.items():
            for start, size in sorted(taken):
                assert start == ends[stream], f"{stream} has an overlap or a gap at {start}"
                ends[stream] += size
        for read in self.reads:
            assert int(read["seed"]) % 2**32 in whole_seeds, "a read showed a seed that was lost"
            assert int(read["offset"]) <= ends[read["seed"], "offset"], "a read showed a lost grant"

"""Random campaigns, with a plain model of what their receipts amount to."""

import hashlib
import itertools
import json
import math
import random
from datetime import UTC, datetime


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()


def now():
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def seeds_of(http, plan, item):
    answer = http.get(f"/v1/plans/{plan}/items/{item}")
    return {n: s["seed"] for n, s in answer.get("named_seeds", {None: answer}).items()}


def receipt(plan, item, seed, exit_status=0, command="job", outputs=(), **detail):
    """An operation for /v1/batch."""
    times = {"started": now(), "ended": now()}
    fields = {"op": "receipt", "name": plan, "item": item, "seed": seed}
    fields |= {"exit_status": exit_status, "command": digest(command)}
    fields |= {"outputs": [f"{digest(path)}  {path}" for path in outputs]} if outputs else {}
    return {**fields, "detail": json.dumps({**times, **detail})}


def pages(http, path, member):
    """`path` has a query."""
    page = http.get(path)
    yield from page[member]
    while "next" in page:
        page = http.get(f"{path}&from={page['next']}")
        yield from page[member]


class Campaign:
    """Runs, fails, repeats and rerolls the items of a new plan at random."""

    def __init__(self, http, name, seed, count=24):
        print("seed", seed)
        rng = random.Random(seed)
        self.name, self.first = name, seed % 2
        self.items = range(self.first, self.first + count)
        self.stages = [[None], ["gen", "sim", "digi"], ["only"]][seed % 3]
        self.names = {i: f"T={i / 10} N" for i in self.items} if seed % 4 < 2 else {}
        body = {"first": self.first} | ({"seed_names": self.stages} if self.stages[0] else {})
        for size in count // 2, count:
            some = {"names": list(self.names.values())[:size]} if self.names else {"items": size}
            if size < count:
                http.put(f"/v1/plans/{name}", **body, **some)
            else:
                http.post(f"/v1/plans/{name}/extend", **some)
        self.seeds = {i: seeds_of(http, name, i) for i in self.items}
        self.runs, self.rerolled, self.late, withdrawn = {}, set(), [], []
        self.standing, self.replaceable, self.conflicts = {}, set(), set()
        self.ordered_from, self.latest, self.successes = {}, {}, itertools.count(1)
        for _ in range(2 * count * len(self.stages)):
            item, stage, luck = rng.choice(self.items), rng.choice(self.stages), rng.random()
            if luck < 0.06:
                one = {"seed_name": stage} if stage and luck < 0.03 else {}
                http.post(f"/v1/plans/{name}/rerolls", item=item, reason="bad", **one)
                old, self.seeds[item] = self.seeds[item], seeds_of(http, name, item)
                withdrawn += [(item, s) for s in old.values() if s not in self.seeds[item].values()]
                self.rerolled.add(item)
                if one and old[stage] in self.standing:
                    job = self.standing[old[stage]]
                    self.replaceable |= {s for s in old.values() if self.standing.get(s) == job}
                for later in self.stages[self.stages.index(stage) + 1 :] if one else ():
                    self.forget(old[later])
                first = self.ordered_from.pop(item, len(self.stages))
                if one:
                    self.ordered_from[item] = min(first, self.stages.index(stage))
                continue
            used = self.seeds[item][stage]
            if luck < 0.12 and withdrawn:
                item, used = rng.choice(withdrawn)
                self.late.append((item, used))
            run = rng.choice([0, 0, 0, 1, 139]), rng.choice("aaab")
            self.runs.setdefault(used, []).append(run)
            if not run[0]:
                self.succeed(used, run[1])
            http.post("/v1/batch", operations=[receipt(name, item, used, *run, host=f"n{item}")])

    def forget(self, seed):
        """The runs of a stage count for nothing once an earlier stage is rerolled."""
        self.runs.pop(seed, None)
        self.standing.pop(seed, None)
        self.conflicts.discard(seed)

    def succeed(self, seed, job):
        """A job's success stands until another seed that the job used is rerolled."""
        if seed in self.replaceable or seed not in self.standing:
            self.replaceable.discard(seed)
            self.standing[seed] = job
        elif self.standing[seed] != job:
            self.conflicts.add(seed)
            return
        self.latest[seed] = next(self.successes)

    def too_early(self, item):
        """After a reroll of one seed, the stages that succeeded, but not after all before them."""
        stages = self.stages[self.ordered_from.get(item, len(self.stages)) :]
        seeds = [self.seeds[item][stage] for stage in stages]
        times = [self.latest[seed] if seed in self.standing else math.inf for seed in seeds]
        counted = self.standing.keys() - self.conflicts
        return {
            stage
            for count, stage in enumerate(stages, 1)
            if seeds[count - 1] in counted and times[:count] != sorted(times[:count])
        }

    def commands(self, item, stage):
        """Those that have succeeded."""
        return {job for code, job in self.runs.get(self.seeds[item][stage], []) if not code}

    def state(self, item, stages=None):
        stages = stages or self.stages
        undone = [stage for stage in stages if not self.commands(item, stage)]
        has_failed = any(self.seeds[item][stage] in self.runs for stage in undone)
        is_pending = undone or self.too_early(item) & set(stages)
        return "failed" if has_failed else "pending" if is_pending else "done"

    def those(self, *words, stages=None):
        def marks(item):
            yield self.state(item, stages)
            if self.conflicts & set(self.seeds[item].values()):
                yield "conflict"
            if item in self.rerolled:
                yield "rerolled"

        return [item for item in self.items if set(marks(item)) & set(words)]

    def counts(self):
        names = {"done": "done", "failed": "failed", "conflicts": "conflict"}
        counts = {key: len(self.those(word)) for key, word in names.items()}
        counts |= {"rerolled": len(self.rerolled), "items": len(self.items)}
        return {key: n for key, n in counts.items() if n or key in ("done", "failed")}

"""The command line with an auditor's shortcuts."""

import json

from campaigns import digest, seeds_of
from command_line import Cli

CHECKS = "intact", "disjoint", "items", "receipts"


class Report(dict):
    @property
    def verdicts(self):
        return [self[check]["verdict"] for check in (*CHECKS, "tables") if check in self]

    def findings(self, check, kind="fault"):
        return [f for f in self[check]["findings"] if f["kind"] == kind]

    def fault(self, check):
        """The only one, as its record and its text."""
        (found,) = self.findings(check)
        return int(found["record"]) if "record" in found else None, found["text"]


class Sweep:
    """A plan, with receipts written as a launcher would write them."""

    def __init__(self, cli, name, **options):
        self.name, self.http, self.runs = name, cli.daemon.client(validate=False), 0
        self.http.put(f"/v1/plans/{name}", **options)

    def seeds(self, item):
        """By name, or under None."""
        return {name: int(seed) for name, seed in seeds_of(self.http, self.name, item).items()}

    def run(self, item, command="sim", status=0, outputs=None, seeds=None, **detail):
        """`outputs` maps paths to contents. Returns the record of the first receipt."""
        self.runs += 1
        body = {"item": item, "exit_status": status}
        body["detail"] = json.dumps({"host": "node7", "job": str(self.runs), **detail})
        if command:
            body["command"] = digest(command)
        if outputs:
            body["outputs"] = [f"{digest(data)}  {path}" for path, data in outputs.items()]
        used = self.seeds(item).values() if seeds is None else seeds
        sent = [self.http.post(f"/v1/plans/{self.name}/receipts", **body, seed=s) for s in used]
        return sent[0]["record"]

    def reroll(self, item, **options):
        path = f"/v1/plans/{self.name}/rerolls"
        return self.http.post(path, item=item, reason="diverged", **options)["record"]


class Auditor(Cli):
    def __init__(self, build, folder, daemon):
        super().__init__(build, folder, daemon.client_env)
        self.daemon = daemon
        self.save("key", self("public-key"))

    def save(self, name, text):
        (self.folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return name

    def export(self, *words, out="bundle"):
        self("export", *words, "--out", out)
        return self.folder / out

    def verify(self, *words, bundle="bundle", key="key", code=0):
        words = (*words, "--public-key", key) if key else words
        return Report(self.offline.json("verify", bundle, *words, code=code))

    def grants(self, count, *names):
        """Takes turns among the generators, which it makes."""
        for name in names:
            self.daemon.http.put(f"/v1/generators/{name}/cpu")
        http = self.daemon.client(validate=False)
        for first in range(0, count, 1000):
            operations = [
                {"op": "grant", "name": names[i % len(names)], "device": "cpu", "increment": 8}
                for i in range(first, min(first + 1000, count))
            ]
            http.post("/v1/batch", operations=operations)

    def receipts(self):
        """Those of draws, with their details parsed."""
        found = [r for r in self.daemon.http.records() if "address" in r]
        return [{**r, "detail": json.loads(r["detail"])} for r in found]

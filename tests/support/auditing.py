"""The command line with an auditor's shortcuts."""

import json

from command_line import Cli

CHECKS = "intact", "disjoint", "items", "receipts"


class Report(dict):
    @property
    def verdicts(self):
        return [result["verdict"] for result in self.values()]

    def findings(self, check, kind="fault"):
        return [f for f in self[check]["findings"] if f["kind"] == kind]

    def fault(self, check):
        """The only one, as its record and its text."""
        (found,) = self.findings(check)
        return int(found["record"]) if "record" in found else None, found["text"]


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

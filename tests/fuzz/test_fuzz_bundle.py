"""The bundle reader, and the checks behind it."""

import bundle_format as form
from auditing import Auditor, Sweep
from fuzzing import fuzz, needs_clang

INSTRUMENTED = """tests/fuzz/fuzz_bundle.c generator/audit/*.c generator/proofs/*.c
    generator/model/*.c generator/rules/*.c api/wire/record_json.c
    generator/base/json_out.c generator/base/hash_table.c
    api/verify/bundle_*.c api/verify/scan.c api/verify/verify.c api/verify/jobs.c
    api/verify/provenance.c api/verify/item_table.c api/verify/report_page.c api/verify/html.c
    api/auditor/draw_info.c api/verify/redraw.c api/verify/diff.c api/verify/listing.c"""


def fill_ledger(cli):
    http = cli.daemon.http
    http.put("/v1/pools/small", low=0, high=6)
    http.post("/v1/pools/small/exclusions", seeds=[1], reason="old")
    http.put("/v1/plans/p", items=2, pool="small")
    seed = http.post("/v1/plans/p/rerolls", item=1, reason="bad")["seed"]
    http.post("/v1/plans/p/receipts", item=1, seed=seed, exit_status=0)
    http.put("/v1/generators/g/cpu", seed=seed, reuse="again")
    named = Sweep(cli, "n.prod", names=["a", "b"], seed_names=["gen", "sim"], first=1)
    named.run(1, outputs={"out": "x"}), named.run(1, "other"), named.reroll(1, seed_name="sim")
    Sweep(cli, "n.check", replay_of="n.prod", reuse="again", names=["a"]).run(1, outputs={"o": "x"})
    cli.grants(3, "g", "h")
    cli("draw", "normal", "--shape", 3, "--generator", "g", "--layout", "paddle-cpu")
    cli.save("p.swl", "x = uniform(shape=[2, 2], whole=[4, 4], start=[1, 1])\noutput x")
    cli("run", "p.swl", "--generator", "h")


@needs_clang
def test_any_bytes_are_refused_or_reach_a_verdict(build, daemon, corpus):
    cli = Auditor(build, corpus.parent, daemon)
    fill_ledger(cli)
    cli.save("kept", cli("checkpoint"))
    for name in "g", "h", "p", "n.prod", "--all":
        frames = form.read(cli.export(name, "--checkpoint", "kept", out=f"corpus/file{name}"))
        cli.save(f"corpus/items{name}", b"".join(map(form.block, frames[2:])))
    fuzz(build, "seedwell_cli", INSTRUMENTED, corpus)

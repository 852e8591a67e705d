"""`verify --report`, in headless Chromium. SEEDWELL_SCREENSHOTS names a folder for pictures."""

import base64
import hashlib
import os
from pathlib import Path

import pytest
from auditing import Sweep
from campaigns import digest
from chromium import HOSTILE

SHOWN = HOSTILE.replace("\u202e", r"\xe2\x80\xae")
MARKUP = HOSTILE.removesuffix("\u202e")


def open_report(cli, browser, *words, code=0, key="key"):
    cli.verify(*words, "--report", "report.html", code=code, key=key)
    browser.call("/url", url=(cli.folder / "report.html").as_uri())


def rows(browser, selector):
    script = """return [...document.querySelectorAll(arguments[0] + " tbody tr")]
        .map((row) => [...row.cells].map((cell) => cell.textContent.trim()))"""
    return browser.run(script, selector)


def test_the_page_holds_what_an_auditor_files(cli, browser):
    names = [f"T{t}_N{n}" for t in (0.8, 1.2) for n in (100, 400)]
    sweep = Sweep(
        cli, "lj.sweep", names=names, seed_names=["velocity", "noise"], max_seed=9 * 10**8
    )
    times = {"started": "2026-03-01T10:00:00.120000Z", "ended": "2026-03-01T10:41:07.300000Z"}
    sweep.run(1, status=137, program="lmp", **times)
    sweep.run(2, outputs={"out/old.dat": "old"}, program="lmp", **times)
    sweep.reroll(2, seed_name="noise")
    for item, name in enumerate(names):
        outputs = {f"out/{name}.dat": name, f"out/{name}.log": "log of " + name}
        sweep.run(item, outputs=outputs, program="lmp", **times)
    replay = Sweep(cli, "lj.check", replay_of="lj.sweep", reuse="new compiler", names=names[3:])
    replay.run(0, outputs={"a": names[3], "b": "log of " + names[3]})
    cli("claim", "--key", "lj.plots", "--no-item")
    bundle = cli.export("--prefix", "lj.")
    open_report(cli, browser, "--file", cli.save("figure2.dat", names[1]))

    assert browser.texts("#verdict b") == ["Verdict: pass"]
    facts = dict(rows(browser, "#facts"))
    assert facts["Bundle's SHA-256"] == hashlib.sha256(bundle.read_bytes()).hexdigest()
    assert facts["Public key"] == cli("public-key").strip() and facts["Scope"] == "prefix 'lj.'"
    verdicts = {check: verdict for check, verdict, _ in rows(browser, "#checks")}
    assert verdicts.pop("draws") == "not checked" and [*verdicts.values()] == ["pass"] * 4
    assert "made by item 1 ('T0.8_N400')" in rows(browser, "#files")[0][2]
    found = [kind for kind, *_ in rows(browser, "#findings")]
    assert found[0] == "warning" and {"reuse", "reroll", "replay", "rerun", "not covered"} < {
        *found
    }
    manual = (Path(__file__).parents[2] / "docs/audit.md").read_text()
    limits = manual.split("## What an audit cannot prove")[1].split("\n## ")[0]
    assert browser.texts("#limits b") == [part.split("**")[0] for part in limits.split("- **")[1:]]

    table = rows(browser, ".items")
    assert [row[1] for row in table] == [*names, names[3], "lj.plots"]
    for item, (_, name, seeds, status, runs) in enumerate(table[:4]):
        assert seeds == "".join(f"{n} {seed}" for n, seed in sweep.seeds(item).items())
        assert status == "done" and f"{digest(name)}  out/{name}.dat" in runs and "node7" in runs
    assert "exit status 137" in table[1][4] and "withdrawn at record" in table[2][4]
    assert table[5][3] == "not covered" and not browser.texts(".omitted")

    browser.picture("report.png", 1200, height=2300)
    browser.picture("report-narrow.png", 700, height=1600)
    pdf = base64.b64decode(browser.call("/print"))
    assert pdf.startswith(b"%PDF")
    if folder := os.environ.get("SEEDWELL_SCREENSHOTS"):
        Path(folder, "report.pdf").write_bytes(pdf)
    first = (cli.folder / "report.html").read_bytes()
    cli.verify("--file", "figure2.dat", "--report", "report.html")
    assert (cli.folder / "report.html").read_bytes() == first


def test_users_text_stays_text_and_nothing_is_loaded(cli, browser):
    name = f"</table>{MARKUP}&amp;"
    sweep = Sweep(cli, "p", names=[name])
    sweep.http.post("/v1/plans/p/rerolls", item=0, reason=f"<!-- {MARKUP}")
    sweep.run(0, outputs={f"<script>{MARKUP}": "x"}, host=HOSTILE, job="</p><style>*{display:none}")
    cli.export("p")
    open_report(cli, browser, "--file", cli.save(HOSTILE, "x"))
    assert browser.run("return document.title") == "Seedwell audit of plan 'p'"
    assert browser.run("return document.querySelectorAll('img, script, [src], [href]').length") == 0
    assert browser.run("return performance.getEntriesByType('resource').length") == 0
    (row,), (file,) = rows(browser, ".items"), rows(browser, "#files")
    assert row[1] == name and f"host {SHOWN}" in row[4] and f"<script>{MARKUP}" in row[4]
    assert file[0].startswith(SHOWN) and name in file[2]
    assert rows(browser, "#findings")[0][3].endswith(f"<!-- {MARKUP}") and browser.texts("#end")


def test_a_bad_or_unsigned_bundle_gets_a_page_that_says_so(cli, browser):
    Sweep(cli, "p", items=1).run(0)
    bundle = cli.export("p")
    open_report(cli, browser, key=None, code=3)
    assert browser.texts("#verdict b") == ["Verdict: not checked"]
    assert "signature was not checked" in dict(rows(browser, "#facts"))["Public key"]
    bundle.write_bytes(bundle.read_bytes()[:-9])
    open_report(cli, browser, code=1)
    assert browser.texts("#verdict b") == ["Verdict: fail"] and not rows(browser, ".items")
    assert "cut short" in rows(browser, "#findings")[0][3]


def test_a_huge_plan_lists_the_items_that_matter_and_says_what_it_leaves_out(cli, browser):
    huge = Sweep(cli, "x.huge", items=100_000)
    Sweep(cli, "x.late", items=2)
    huge.run(99_999, outputs={"out": "last"})
    for _ in range(15):
        huge.run(77_777, status=1)
    huge.run(88_888, "one"), huge.run(88_888, "another")
    cli.export("--prefix", "x.")
    open_report(cli, browser, "--file", cli.save("out", "last"), code=1)
    assert "lists 10000 of the bundle's 100002 items" in browser.texts("#omitted-items")[0]
    *plain, failed, twice, maker, _, late = rows(browser, ".items")
    assert [row[0] for row in plain] == [*map(str, range(9995))] and late[0] == "1"
    assert failed[0] == "77777" and failed[4].endswith("Receipts that are left out: 3")
    assert (twice[0], twice[3], failed[3]) == ("88888", "two commands", "not done")
    assert maker[0] == "99999" and digest("last") in maker[4]


@pytest.mark.parametrize("victim", ["bundle", "result", "link"])
def test_the_report_never_replaces_what_is_being_verified(cli, victim):
    Sweep(cli, "p", items=1).run(0, outputs={"result": "x"})
    cli.export("p"), cli.save("result", "x")
    (cli.folder / "link").symlink_to("bundle")
    before = (cli.folder / victim).read_bytes()
    assert "would replace" in cli.fails("verify", "bundle", "--file", "result", "--report", victim)
    assert "absent/r.html" in cli.fails("verify", "bundle", "--report", "absent/r.html")
    assert "not a bundle" in cli.fails("verify", "result", "--report", "r.html")
    assert (cli.folder / victim).read_bytes() == before and not [*cli.folder.glob("*r.html*")]


@pytest.mark.parametrize("option", ["--public-key", "--input"])
def test_the_report_never_replaces_a_key_or_an_input(cli, option):
    Sweep(cli, "p", items=1).run(0)
    cli.export("p"), cli.save("kept", "x")
    assert "would replace" in cli.fails("verify", "bundle", option, "kept", "--report", "kept")
    assert (cli.folder / "kept").read_text() == "x"

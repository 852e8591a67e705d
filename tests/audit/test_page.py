"""The status page, in headless Chromium. SEEDWELL_SCREENSHOTS names a folder for pictures of it."""

from campaigns import digest, receipt, seeds_of
from chromium import HOSTILE


def populate(cli):
    http = cli.daemon.http
    vision = cli.daemon.client(cli.daemon.add_token("vision", "admin", "vision."))
    for name, items, done in ("higgs.pilot", 24, 24), ("higgs.prod7", 512, 440):
        cli("plan", name, "--items", items, "--max-seed", 900_000_000, "--out", name)
        seeds = cli.seeds(name)[:done]
        runs = [receipt(name, i, seed, int(200 < i < 215)) for i, seed in enumerate(seeds)]
        http.post("/v1/batch", operations=runs)
    for i in range(60):
        claim = http.post("/v1/pools/default/claims", key=f"tuning:item={i}")
        if i < 45:
            http.post("/v1/batch", operations=[receipt(f"tuning:item={i}", 0, claim["seed"])])
    train, ablation = "/v1/generators/vision.train/cuda:0", "/v1/generators/vision.ablation/cuda:0"
    vision.put(train, seed=20240607)
    for epoch in range(12):
        vision.post(train + "/grants", increment=4000 + 1600 * (epoch % 3), key=f"epoch-{epoch}")
    for name in "vision.data/cpu", "vision.train/cuda:1", "walk/cpu":
        http.put(f"/v1/generators/{name}")
        http.post(f"/v1/generators/{name}/grants", increment=1 << 32)
    vision.put(ablation)
    for run in range(5):
        vision.post(ablation + "/grants", increment=1 << 20, key=f"sweep-{run}")
    vision.post(
        ablation + "/states", seed=20240607, offset=16800, reuse="same noise as the baseline"
    )
    for epoch in range(3, 7):
        vision.post(ablation + "/grants", increment=4000 + 1600 * (epoch % 3), key=f"epoch-{epoch}")
    http.post("/v1/plans/higgs.prod7/rerolls", item=17, reason="node had a bad DIMM")
    names = [f"T{t / 10}_N{n}" for t in range(6, 12) for n in (100, 400)]
    http.put("/v1/plans/melt", names=names, seed_names=["gen", "sim"], max_seed=900_000_000)
    runs = []
    for i, name in enumerate(names):
        for stage, seed in list(seeds_of(http, "melt", i).items())[: 2 if i < 10 else 1]:
            run = {"program": "lmp", "host": f"node{i % 5}", "job": str(8100 + i)}
            if stage == "sim" and i in (3, 7):
                run |= {"exit_status": 139, "cause": "killed by SIGSEGV"}
            else:
                run |= {"outputs": [f"{stage}/{name}.dat"]}
            runs.append(receipt("melt", i, seed, **run))
    http.post("/v1/batch", operations=runs)


def test_the_page_shows_the_ledger(browser, cli):
    populate(cli)
    size = cli.daemon.http.get("/v1/checkpoint")["size"]
    browser.call("/se/log", type="browser")
    browser.enter(cli.daemon.url, cli.daemon.token)
    assert browser.wait("#checkpoint dd")[::3] == [size, cli("public-key").strip()]
    assert len(browser.texts("#generators tbody tr")) == 5
    assert browser.texts("#plans tbody button") == ["melt", "higgs.prod7", "higgs.pilot"]
    assert "425 of 512\t14" in browser.texts("#plans tbody tr")[1]
    assert "45 of 60" in browser.texts("#claims tbody tr")[0]
    assert browser.texts("#totals b") == ["3", "60", "608", "502", "16", "90"]
    browser.act("#plans tbody button", "click")
    rows = browser.wait("#items tbody tr")
    assert len(rows) == 4 and "T0.7_N400" in rows[0] and "gen/T0.7_N400.dat" in rows[0]
    assert "killed by SIGSEGV" in rows[1] and "on node3" in rows[1]
    assert browser.texts("#generator h3")[0] == "Seed 20240607, offsets"
    script = """const [own, other] = document.querySelector(".seed").querySelectorAll(".track");
        return [own, other].map((t) => [...t.children].map((r) => [r.className, r.style.left]))"""
    own, other = browser.run(script)
    assert own == [["range reuse", left] for _, left in other[3:7]] and len(other) == 12
    assert own[0][1] == "25%"
    browser.picture("status-page.png", 1280)
    browser.picture("dark.png", 1280, "dark")
    browser.picture("narrow.png", 420)
    browser.picture("narrow-dark.png", 420, "dark")
    browser.picture("whole.png", 1280, height=2400)

    browser.act("#items option", "click")
    browser.type("#items input", "T1.")
    browser.wait("#items tbody tr", lambda rows: len(rows) == 8)
    browser.act("#claims tbody button", "click")
    browser.wait("#group tbody tr", lambda rows: len(rows) == 50)

    browser.act("#generators tbody tr:last-child button", "click")
    browser.wait("#generator h2", lambda texts: texts == ["walk/cpu"])
    browser.type("#generators input", "vision.t")
    browser.wait("#generators tbody tr", lambda rows: len(rows) == 2)
    browser.act("#ledger .below button", "click")
    browser.wait("#ledger tbody tr", lambda rows: len(rows) == 100)
    browser.type("#ledger-words", "EPOCH-4 grant")
    browser.wait("#ledger tbody tr", lambda rows: len(rows) == 2)
    browser.type("#ledger-prefix", "vision.a")
    browser.wait("#ledger tbody tr", lambda rows: len(rows) == 1)
    assert browser.call("/se/log", type="browser") == []
    assert cli.daemon.http.get("/v1/checkpoint")["size"] == size


def test_a_refresh_keeps_the_reader_s_place(browser, daemon):
    http = daemon.http
    http.put("/v1/plans/p", items=300)
    browser.enter(daemon.url, daemon.token)
    browser.wait("#plans button")
    browser.picture("short.png", 1280, height=700)
    browser.act("#plans button", "click")
    browser.wait("#items tbody tr")
    browser.act("#items .below button", "click")
    browser.wait("#items tbody tr", lambda rows: len(rows) == 100)
    place = """return [document.querySelector("#items .scroll").scrollTop, scrollY,
        document.activeElement.textContent, document.querySelector("details").open]"""
    browser.run(
        """document.querySelector("#items .scroll").scrollTop = 900;
        document.querySelector("#plans button").focus();
        document.querySelector("details").open = true; scrollTo(0, 40)"""
    )
    before = browser.run(place)
    http.post("/v1/batch", operations=[receipt("p", 70, seeds_of(http, "p", 70)[None], 3)])
    rows = browser.wait("#items tbody tr", lambda rows: "exit status 3" in rows[70])
    browser.wait("#totals b", lambda counts: counts[4] == "1")
    assert len(rows) == 100 and browser.run(place) == before == [900, 40, "p", True]
    browser.call("/refresh")
    assert browser.wait("#plan h2") == ["p"]


def test_any_seed_is_found_and_a_campaign_s_text_stays_text(browser, daemon):
    http, name = daemon.http, HOSTILE[:-1]
    http.put("/v1/plans/p", names=["plain", name], seed_names=["gen", "sim"])
    http.put("/v1/generators/g/cpu", seed=77)
    http.post("/v1/pools/default/exclusions", seeds=[78], reason=name)
    old = seeds_of(http, "p", 1)
    http.post("/v1/plans/p/rerolls", item=1, seed_name="sim", reason=name)
    odd = {"outputs": [name], "host": HOSTILE, "program": HOSTILE, "ended": HOSTILE}
    runs = [receipt("p", 1, old["gen"], 0, job, **odd) for job in "ab"]
    http.post("/v1/batch", operations=[*runs, receipt("p", 1, old["sim"], 1, cause=HOSTILE)])
    browser.enter(daemon.url, daemon.token)
    browser.wait("main")
    for typed, said in [
        ("77", "State 0 of generator g/cpu"),
        ("78", "Excluded from pool default"),
        ("79", "Nobody"),
        ("1e3", "whole number"),
        (str(int(old["gen"]) % 2**32), f"{old['gen']} Item {name} of plan p, as its seed gen"),
        (old["sim"], "withdrawn"),
    ]:
        browser.type("#seed", typed)
        browser.wait("#holders", lambda texts, said=said: said in "".join(texts))
    browser.act("#holders button", "click")
    assert "another command" in browser.wait("#items tbody tr")[0]
    assert browser.texts("#withdrawn bdi")[:2] == [name, name + "\\u202e"]
    assert browser.texts("#items bdi").count(name) == 4
    for typed, count in (digest(name), 2), (old["gen"], 3):
        browser.type("#ledger-words", typed)
        browser.wait("#ledger tbody tr", lambda rows, count=count: len(rows) == count)
    assert browser.run("return [document.title, document.images.length]") == ["Seedwell", 0]


def test_users_text_stays_text_and_numbers_stay_exact(browser, daemon):
    path = "/v1/generators/a+b@c/cpu"
    daemon.http.put(path, seed=str(2**64 - 1))
    daemon.http.post(path + "/grants", increment=str(2**63 + 4), key=HOSTILE)
    daemon.http.post(path + "/seed", seed=str(2**64 - 1), reuse=HOSTILE)
    daemon.http.post(path + "/grants", increment=4)
    browser.enter(daemon.url, daemon.token)
    shown = HOSTILE[:-1] + "\\u202e"
    assert browser.wait(".reason bdi") == [shown] and shown in browser.texts("#ledger bdi")
    assert browser.texts(".axis span") == ["0", f"{2**63 + 4:,}"]
    assert browser.run("return [document.title, document.images.length]") == ["Seedwell", 0]


def test_a_token_sees_what_it_may_and_can_be_forgotten(browser, daemon):
    for name in "ours.a", "theirs.b":
        daemon.http.put(f"/v1/generators/{name}/cpu")
    browser.enter(daemon.url, "wrong")
    assert "token" in browser.wait("#error")[0] and not browser.texts("main")
    browser.type("#token", daemon.add_token("us", "read", "ours.") + "\n")
    page = browser.wait("main")[0]
    assert "ours.a" in page and "theirs" not in page and not browser.texts("#error")
    browser.call("/refresh")
    browser.wait("main")
    browser.act("#forget", "click")
    browser.wait("#gate")
    assert browser.run("return sessionStorage.length") == 0

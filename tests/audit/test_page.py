"""The status page, in headless Chromium. SEEDWELL_SCREENSHOTS names a folder for pictures of it."""

import base64
import http.client
import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(not shutil.which("chromedriver"), reason="needs chromium-driver")

HOSTILE = '<img src=x onerror="document.title=1">\u202e'


class Browser:
    """Just enough of WebDriver."""

    def __init__(self, port, profile):
        self.connection, self.session = http.client.HTTPConnection("127.0.0.1", port), ""
        flags = "headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "hide-scrollbars"
        flags += "disable-background-networking", "disable-component-update", "no-proxy-server"
        flags += (
            "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"user-data-dir={profile}",
        )
        wanted = {"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "ALL"}}
        self.session = "/" + self.call("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def call(self, path, method="POST", **body):
        data = json.dumps(body) if method == "POST" else None
        self.connection.request(method, f"/session{self.session}{path}", data)
        response = self.connection.getresponse()
        value = json.load(response)["value"]
        assert response.status == 200, value
        return value

    def run(self, script, *args):
        return self.call("/execute/sync", script=script, args=args)

    def texts(self, selector):
        """Of the matching elements that show."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((e) => e.checkVisibility()).map((e) => e.innerText)"""
        return self.run(script, selector)

    def wait(self, selector, holds=bool):
        deadline = time.monotonic() + 30
        while not holds(texts := self.texts(selector)):
            assert time.monotonic() < deadline, (texts, self.texts("#error"))
            time.sleep(0.03)
        return texts

    def act(self, selector, action, **body):
        (found,) = self.call("/element", using="css selector", value=selector).values()
        self.call(f"/element/{found}/{action}", **body)

    def type(self, selector, text):
        self.act(selector, "clear")
        self.act(selector, "value", text=text)

    def enter(self, url, token):
        self.call("/url", url=url)
        self.type("#token", token + "\n")

    def picture(self, name, width, scheme="light"):
        def command(cmd, **params):
            return self.call("/goog/cdp/execute", cmd=cmd, params=params)

        screen = {"width": width, "height": 1330, "deviceScaleFactor": 1, "mobile": False}
        command("Emulation.setDeviceMetricsOverride", **screen)
        command(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )
        assert self.run("return document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SEEDWELL_SCREENSHOTS"):
            Path(folder, name).write_bytes(base64.b64decode(self.call("/screenshot", "GET")))


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with subprocess.Popen(
        ["chromedriver", "--port=0"], stdout=subprocess.PIPE, text=True
    ) as driver:
        try:
            started = (re.search(r"successfully on port (\d+)", line) for line in driver.stdout)
            made = Browser(int(next(filter(None, started))[1]), tmp_path_factory.mktemp("profile"))
            yield made
            made.call("", "DELETE")
        finally:
            driver.terminate()


def populate(cli):
    http = cli.daemon.http
    vision = cli.daemon.client(cli.daemon.add_token("vision", "admin", "vision."))
    http.put("/v1/pools/geant4", low=1, high=900_000_000)
    for name, items, done in ("higgs.prod7", 512, 440), ("higgs.pilot", 24, 24):
        cli("plan", name, "--items", items, "--pool", "geant4", "--out", name)
        receipts = [
            {
                "op": "receipt",
                "name": name,
                "item": i,
                "seed": seed,
                "exit_status": int(200 < i < 215),
            }
            for i, seed in enumerate(cli.seeds(name)[:done])
        ]
        http.post("/v1/batch", operations=receipts)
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


def test_the_page_shows_the_ledger(browser, cli):
    populate(cli)
    size = cli.daemon.http.get("/v1/checkpoint")["size"]
    browser.call("/se/log", type="browser")
    browser.enter(cli.daemon.url, cli.daemon.token)
    assert browser.wait("#checkpoint dd")[::3] == [size, cli("public-key").strip()]
    assert len(browser.texts("#generators tbody tr")) == 5
    assert "425 of 512\t14" in browser.texts("#plans tbody tr")[1]
    assert browser.texts("#generator h3")[0] == "Seed 20240607, offsets"
    script = """const [own, other] = document.querySelector(".seed").querySelectorAll(".track");
        return [own, other].map((t) => [...t.children].map((r) => [r.className, r.style.left]))"""
    own, other = browser.run(script)
    assert own == [["range reuse", left] for _, left in other[3:7]] and len(other) == 12
    assert own[0][1] == "25%"
    browser.picture("status-page.png", 1280)
    browser.picture("dark.png", 1280, "dark")
    browser.picture("narrow.png", 420)

    browser.act("#generators tbody tr:last-child button", "click")
    browser.wait("#generator h2", lambda texts: texts == ["walk/cpu"])
    browser.type("#generators input", "vision.t")
    browser.wait("#generators tbody tr", lambda rows: len(rows) == 2)
    browser.act("#ledger button", "click")
    browser.wait("#ledger tbody tr", lambda rows: len(rows) == 100)
    browser.type("#ledger-words", "EPOCH-4 grant")
    browser.wait("#ledger tbody tr", lambda rows: len(rows) == 2)
    browser.type("#ledger-prefix", "vision.a")
    browser.wait("#ledger tbody tr", lambda rows: len(rows) == 1)
    assert browser.call("/se/log", type="browser") == []
    assert cli.daemon.http.get("/v1/checkpoint")["size"] == size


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

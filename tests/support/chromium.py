"""Headless Chromium. SEEDWELL_SCREENSHOTS names a folder for its pictures."""

import base64
import http.client
import json
import os
import time
from pathlib import Path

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

    def picture(self, name, width, scheme="light", height=1080):
        def command(cmd, **params):
            return self.call("/goog/cdp/execute", cmd=cmd, params=params)

        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        command("Emulation.setDeviceMetricsOverride", **screen)
        command(
            "Emulation.setEmulatedMedia",
            features=[{"name": "prefers-color-scheme", "value": scheme}],
        )
        self.run("scrollTo(0, 0)")
        assert self.run("return document.documentElement.scrollWidth") <= width
        if folder := os.environ.get("SEEDWELL_SCREENSHOTS"):
            Path(folder, name).write_bytes(base64.b64decode(self.call("/screenshot", "GET")))

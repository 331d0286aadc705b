"""Chromium and Firefox behind one small interface: open a file at a width, run a script there, and print it."""

import base64
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager

from tests.conftest import need


class Chromium:
    def __init__(self, browser):
        self.page = browser.new_page()
        self.events = []
        for event in ("console", "pageerror", "dialog"):
            self.page.on(event, lambda occurrence: self.events.append(occurrence))
        self.page.on("request", lambda request: self.events.append(request.url))

    def open(self, path, width):
        self.events.clear()
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(path.as_uri())
        assert self.events == [path.as_uri()]

    def evaluate(self, script):
        return self.page.evaluate(script)

    def pdf(self):
        return self.page.pdf(format="A4")


class Firefox:
    """Playwright drives only its own build of Firefox, so this speaks WebDriver BiDi."""

    def __init__(self, socket):
        self.socket = socket
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **parameters):
        self.socket.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        reply = json.loads(self.socket.recv(timeout=120))
        assert reply["type"] == "success", reply
        return reply["result"]

    def open(self, path, width):
        self.send("browsingContext.setViewport", context=self.context, viewport={"width": width, "height": 800})
        self.send("browsingContext.navigate", context=self.context, url=path.as_uri(), wait="complete")

    def evaluate(self, script):
        target = {"context": self.context}
        reply = self.send("script.evaluate", expression=f"JSON.stringify({script})", target=target, awaitPromise=False)
        return json.loads(reply["result"]["value"])

    def pdf(self):
        a4 = {"width": 21.0, "height": 29.7}
        return base64.b64decode(self.send("browsingContext.print", context=self.context, page=a4)["data"])


def _program(variable, *names):
    program = os.environ.get(variable) or next(filter(None, map(shutil.which, names)), None)
    need(program, f"needs {names[0]} on PATH, or its path in {variable}")
    return program


@contextmanager
def chromium(folder):
    from playwright.sync_api import sync_playwright

    program = _program("CHROMIUM", "chromium", "chromium-browser")
    with sync_playwright() as playwright:
        yield Chromium(playwright.chromium.launch(executable_path=program, args=["--disable-quic"]))


@contextmanager
def firefox(folder):
    from websockets.sync.client import connect

    program = _program("FIREFOX", "firefox", "firefox-esr")
    command = [program, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"]
    environment = os.environ | {"HOME": str(folder)}
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=environment
    ) as process:
        try:
            address = next(match[0] for line in process.stderr if (match := re.search(r"ws://127\.0\.0\.1:\d+", line)))
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()

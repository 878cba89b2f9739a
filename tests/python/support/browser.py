"""Drives headless Chromium through its DevTools pipe, with real mouse and key events. It opens no port."""

import base64
import itertools
import json
import os
import select
import shlex
import subprocess

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
    " --disable-sync --remote-debugging-pipe --window-size=1400,900 --host-resolver-rules='MAP * ~NOTFOUND'"
)


class Browser:
    def __init__(self, executable, profile):
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium has none for root.
        command = [executable, *shlex.split(FLAGS), *sandbox, f"--user-data-dir={profile}", "about:blank"]
        # It reads descriptor 3 and writes descriptor 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.numbers = itertools.count(1)
        self.received = b""
        self.events = []
        self.session = {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Network":
            self.send(f"{domain}.enable")

    def close(self):
        self.process.terminate()
        self.process.wait()
        self.process.stdin.close()
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.received:
            assert select.select([self.process.stdout], [], [], 300)[0], "Chromium does not answer"
            chunk = self.process.stdout.read1()
            assert chunk, "Chromium has ended"
            self.received += chunk
        text, self.received = self.received.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def send(self, method, **params):
        request = {"id": next(self.numbers), "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != request["id"]:
            pass
        assert "result" in message, message
        return message["result"]

    def seen(self, method):
        """The events of this kind since the page was opened."""
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path):
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        """Its value once the page has been drawn. The page must have thrown nothing."""
        drawn = f"new Promise(done => requestAnimationFrame(() => setTimeout(done))).then(() => ({expression}))"
        answer = self.send("Runtime.evaluate", expression=drawn, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        assert not self.seen("Runtime.exceptionThrown")
        return answer["result"].get("value")

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)")

    def bounds(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def centre(self, selector):
        bounds = self.bounds(selector)
        return bounds["x"] + bounds["width"] / 2, bounds["y"] + bounds["height"] / 2

    def drag(self, start, end):
        for kind, (x, y) in ("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def click(self, selector):
        point = self.centre(selector)
        self.drag(point, point)

    def scroll(self, point, amount):
        self.send("Input.dispatchMouseEvent", type="mouseWheel", x=point[0], y=point[1], deltaX=0, deltaY=amount)

    def type(self, selector, text):
        self.evaluate(f"document.querySelector({json.dumps(selector)}).select()")
        self.send("Input.insertText", text=text)

    def press(self, key):
        self.send("Input.dispatchKeyEvent", type="keyDown", key=key)

    def screenshot(self, path):
        self.evaluate("null")
        path.write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))

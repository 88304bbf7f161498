"""Drives headless Chromium through its DevTools pipe. It can look up no host but loopback."""

import base64
import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import time

from harness import need

PATIENCE = 120
_KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, "End": 35, "Home": 36, "ArrowLeft": 37,
              "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}


class Browser:
    def __init__(self, folder):
        program = need(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null </dev/null', "sh", program, "--headless",
             "--remote-debugging-pipe", f"--user-data-dir={folder}", "--disable-gpu",
             "--disable-quic", "--no-first-run", "--disable-background-networking",
             "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
             "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
             # Keeps frames in their page's process, where one session reaches them.
             "--disable-site-isolation-trials", *["--no-sandbox"] * (os.geteuid() == 0)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0,
            start_new_session=True, env={**os.environ, "HOME": str(folder)})
        self.events, self._unread, self._number = [], b"", 0

    def close(self):
        # It quits at the end of its input.
        self.process.stdin.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(10)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process.stdout.close()

    def call(self, method, session=None, **parameters):
        self._number += 1
        request = {"id": self._number, "method": method, "params": parameters}
        self.process.stdin.write(
            json.dumps({**request, "sessionId": session} if session else request).encode() + b"\0")
        while True:
            while b"\0" not in self._unread:
                assert select.select([self.process.stdout], [], [], PATIENCE)[0], f"{method} hangs"
                more = self.process.stdout.read(1 << 20)
                assert more, "Chromium ended"
                self._unread += more
            text, self._unread = self._unread.split(b"\0", 1)
            message = json.loads(text)
            if message.get("id") == self._number:
                assert "result" in message, message
                return message["result"]
            self.events.append(message)


class Page:
    def __init__(self, browser, width=1280, height=900):
        self.browser = browser
        target = browser.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = browser.call("Target.attachToTarget", targetId=target,
                                    flatten=True)["sessionId"]
        for domain in "Network", "Runtime", "Log":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(width, height)

    def call(self, method, **parameters):
        return self.browser.call(method, self.session, **parameters)

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def open(self, address):
        self.browser.events.clear()
        self.call("Page.navigate", url=address)
        self.wait_for(f"location.href == {json.dumps(address)} && "
                      "document.readyState == 'complete'")
        return self

    def evaluate(self, script, **options):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True,
                           awaitPromise=True, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, script, **options):
        deadline = time.monotonic() + PATIENCE
        while not (value := self.evaluate(script, **options)):
            assert time.monotonic() < deadline, f"never true: {script}\n{self.complaints()}"
            time.sleep(0.1)
        return value

    def each(self, selector, script="it.textContent"):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(it => {script})")

    def click(self, selector, text=""):
        """With the mouse, on the first such element whose text starts so."""
        x, y = self.evaluate(f"""{{
            const it = [...document.querySelectorAll({json.dumps(selector)})]
                .find(it => it.textContent.startsWith({json.dumps(text)}));
            it.scrollIntoView({{block: 'center'}});
            const box = it.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2] }}""")
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                          windowsVirtualKeyCode=_KEY_CODES.get(key, 0))

    def events(self, method):
        """Since open()."""
        self.evaluate("0")
        return [event["params"] for event in self.browser.events if event["method"] == method]

    def requests(self):
        return [event["request"]["url"] for event in self.events("Network.requestWillBeSent")]

    def complaints(self):
        """Exceptions, and all that the browser logged, such as what the page's policy refused."""
        return self.events("Runtime.exceptionThrown") + self.events("Log.entryAdded")

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

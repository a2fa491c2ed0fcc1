"""Headless Chromium, driven through its DevTools protocol on a pipe."""

import base64
import json
import os
import select
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.support.polling import eventually

PATIENCE = 60
KEYS = {"Enter": 13, "Escape": 27, "Tab": 9, "ArrowRight": 39}


class Browser:
    def __init__(self, profile: Path) -> None:
        flags = [
            "--headless",
            "--remote-debugging-pipe",
            f"--user-data-dir={profile}",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--disable-component-update",
            "--no-first-run",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),  # it does not start as root with one
        ]
        self.process: Any = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self.events: list[Any] = []
        self._unread = b""
        self._calls = 0

    def call(self, method: str, session: str = "", **params: Any) -> Any:
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params}
        if session:
            message["sessionId"] = session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._calls:
            self.events.append(reply)
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def _receive(self) -> Any:
        while b"\0" not in self._unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has exited"
            self._unread += more
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()


class Tab:
    """Clicks and keys are real input events, so they reach only what a user could."""

    def __init__(self, browser: Browser, width: int = 1400, height: int = 1500) -> None:
        self.browser = browser
        self.target = browser.call("Target.createTarget", url="about:blank")["targetId"]
        attached = browser.call("Target.attachToTarget", targetId=self.target, flatten=True)
        self.session = attached["sessionId"]
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def call(self, method: str, **params: Any) -> Any:
        return self.browser.call(method, self.session, **params)

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def open(self, url: str) -> None:
        self.call("Page.navigate", url=url)

    def js(self, expression: str) -> Any:
        result = self.call(
            "Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def of(self, selector: str, member: str) -> Any:
        return self.js(f"document.querySelector({json.dumps(selector)})?.{member}")

    def text(self, selector: str) -> Any:
        """Empty unless it is shown."""
        return self.of(selector, "innerText") if self.of(selector, "checkVisibility()") else ""

    def until(self, condition: Callable[[], object]) -> object:
        return eventually(
            condition, interval=0.05, explain=lambda: (self.text("body"), self.complaints())
        )

    def shows(self, selector: str, text: str) -> None:
        self.until(lambda: text in self.text(selector))

    def point(self, x: float, y: float) -> None:
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def hover(self, selector: str) -> dict[str, float]:
        self.until(lambda: self.of(selector, "checkVisibility()"))
        self.of(selector, "scrollIntoView({block: 'nearest'})")
        box = self.of(selector, "getBoundingClientRect().toJSON()")
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self.point(**middle)
        return middle

    def click(self, selector: str) -> None:
        middle = self.hover(selector)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **middle)
        self.point(0, 0)

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def press(self, key: str) -> None:
        event = {"key": key, "windowsVirtualKeyCode": KEYS.get(key) or ord(key.upper())}
        text = "\r" if key == "Enter" else key * (len(key) == 1)
        self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
        self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def events(self, method: str) -> list[Any]:
        self.js("0")
        mine = (event for event in self.browser.events if event.get("sessionId") == self.session)
        return [event["params"] for event in mine if event.get("method") == method]

    def requests(self) -> list[str]:
        return [event["request"]["url"] for event in self.events("Network.requestWillBeSent")]

    def complaints(self) -> list[Any]:
        """Uncaught exceptions, and breaches of the content security policy."""
        logged = [event["entry"] for event in self.events("Log.entryAdded")]
        breaches = [entry for entry in logged if entry["source"] == "security"]
        return self.events("Runtime.exceptionThrown") + breaches

    def close(self) -> None:
        self.browser.call("Target.closeTarget", targetId=self.target)

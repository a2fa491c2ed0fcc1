"""The episode viewer, in a real browser, on a camera task."""

import json
import shutil
from urllib.parse import urlencode

import pytest

from tests.support.camera_lab import WORDS, camera_lab, record
from tests.support.commands import run
from tests.support.console import HOSTILE, request
from tests.support.paths import DEMO_POLICY

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="run .ci/chromium first")

SCRIPT = "RpRp" + "h" * 12 + "uuRp"
TOP = "canvas[aria-label='Camera top']"


def green(tab):
    """The green value of the top camera's corner pixel, which encodes the tick."""
    return tab.of(TOP, "getContext('2d').getImageData(0, 0, 1, 1).data[1]")


def test_an_episode_is_watched_and_labelled_and_names_stay_text(serve, tab, tmp_path):
    with camera_lab(serve, tmp_path) as lab:
        lab.desk.start_session(HOSTILE, "slider", instruction=WORDS)
        record(lab, HOSTILE, SCRIPT, view=HOSTILE, name=HOSTILE)
        record(lab, HOSTILE, "Rppppppp", outcome="failure")
        latest = lab.desk.wait(HOSTILE).latest_version
        tab.open(lab.server.console)
        tab.shows("#diagnosis", "held-out corrections")
        assert tab.of("#errors polyline", "points.length") > 0
        tab.click("#episodes tbody tr:last-child td:nth-child(3)")
        tab.shows("#viewer h1", "Episode 1")
        assert tab.text("#viewer .heading bdi") == tab.text("#viewer figcaption") == HOSTILE
        tab.shows("#viewer .legend", f"version {latest}")
        tab.until(lambda: "19 " in tab.of(".actions .adapted", "getAttribute('d')"))
        assert tab.of(".actions .person", "getAttribute('d')").startswith("M4 0.05h1")

        for _ in range(10):
            tab.press("ArrowRight")
        tab.shows("#viewer .now", "1.0 s · tick 10 · Control: operator")
        tab.until(lambda: abs(green(tab) - 80) < 4)
        tab.click(".untaught rect")
        tab.shows("#viewer .now", "Not taught: a camera or a device failed")
        tab.press(" ")
        tab.shows("#viewer .now", "tick 19")

        for version, place, words in (("99", ".error", "no version 99"), ("0", ".legend", "n 0")):
            tab.of("#compare input", "focus()")
            tab.of("#compare input", "select()")
            tab.type(version)
            tab.press("Enter")
            tab.shows(f"#viewer {place}", words)

        tab.press("d")
        tab.shows("#viewer .heading", "discarded")
        tab.press("n")
        tab.shows("#viewer h1", "Episode 2")
        tab.click("#play")
        tab.until(lambda: green(tab) > 30)  # from a preview
        tab.press("r")
        tab.press("s")
        tab.press("Tab")
        tab.press("Tab")
        tab.press("Enter")
        tab.shows("#viewer .heading", "success")
        labels = [(e.outcome, e.discarded) for e in lab.desk.list_episodes(HOSTILE)]
        assert labels == [("success", True), ("success", False)]
        tab.press("Escape")
        tab.shows("#heading h1", HOSTILE)
        assert tab.js("document.querySelectorAll('img, script').length") == 2
        assert tab.complaints() == []


def test_only_an_operator_sees_an_episode(serve, tab, tmp_path):
    with camera_lab(serve, tmp_path) as lab:
        lab.desk.start_session("slide", "slider", instruction=WORDS)
        record(lab, "slide", SCRIPT)
        lab.server.close()
    holders = ["--operator", "ada", "--robot", "arm", "--monitor", "scraper"]
    run("nudge-server", "access", "init", "access", *holders, cwd=tmp_path)
    server = serve(DEMO_POLICY, "--access", tmp_path / "access")
    held = {f.stem: json.loads(f.read_text()) for f in tmp_path.glob("*.credentials")}
    certificate = tmp_path / "access/certificate.pem"
    query = urlencode({"task": "slide", "episode": 1})
    for path in (f"episode?{query}", f"picture?{query}&camera=top", f"compare?{query}"):
        for name, status in (("arm", 403), ("scraper", 403), (None, 401)):
            headers = {"Authorization": f"Bearer {held[name]['token']}"} if name else {}
            assert request(server, f"/api/{path}", None, headers, certificate)[0] == status

    tab.call("Security.setIgnoreCertificateErrors", ignore=True)  # this test's own, self-signed
    tab.open(f"{server.console}/#{query}")
    for name, place, words in (
        ("arm", "#sign-in", "robot's token"),
        ("scraper", "#sign-in", "monitor's token"),
        ("ada", "#viewer .error", "needs policy 'slider'"),
    ):
        assert not tab.text("#viewer")
        tab.click("[name=token]")
        tab.type(held[name]["token"])
        tab.press("Enter")
        tab.shows(place, words)
    tab.until(lambda: tab.of(TOP, "dataset.tick") == "0")

"""The page, in a real browser."""

import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.support.commands import run
from tests.support.console import HOSTILE, connect, episode, look, step, write_history
from tests.support.paths import DEMO_POLICY

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="run .ci/chromium first")


def test_a_session_is_run_from_the_page_and_names_stay_text(serve, browser, tab, tmp_path):
    server = serve()
    tab.open(server.console)
    tab.click("#empty button")
    tab.type(HOSTILE)
    tab.click("[name=instruction]")
    tab.type("</q><script>alert(1)</script>")
    tab.press("Enter")
    tab.shows("#heading", "</q><script>alert(1)</script>")
    assert tab.text("#heading h1") == HOSTILE

    with connect(server, HOSTILE, name=HOSTILE) as robot:
        episode(robot, False)
        robot.begin_episode()
        for tick in range(100_000):
            step(robot, tick, human=True)
            robot.sync()
            if "human" in tab.text("#robots"):
                break
        assert tab.text("#robots bdi") == HOSTILE
        robot.end_episode(discard=True)

    tab.click("[data-action=evaluate]")
    tab.press("Enter")
    tab.shows("#stop .headline", "Evaluating")
    tab.click("[data-action=end-evaluation]")
    tab.click("[data-action=stop]")
    tab.shows("#heading", "stopped")

    tab.click("[aria-label='Relabel episode 1']")
    tab.js("document.querySelector('[name=outcome]').value = 'success'")
    tab.click("#label-dialog .primary")
    tab.shows("#episodes", "success")
    tab.click("[aria-label='Discard episode 1']")
    tab.shows("#notice", "Episode 1 is discarded")
    first = server.nudge("episode", "list", HOSTILE)[0]
    assert (first["outcome"], first["discarded"]) == ("success", True)

    tab.click("[aria-label='Pin version 0']")
    tab.shows("#versions", "pinned")
    browser.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    tab.click("#heading [data-action=download]")
    (file,) = tab.until(lambda: list(tmp_path.glob("*.safetensors")))
    assert file.name == "img-src-x-onerror-alert-1-a-b-2F-v0.safetensors"
    server.nudge("actor", "pull", HOSTILE, "--output", tmp_path / "pulled")
    assert file.read_bytes() == (tmp_path / "pulled").read_bytes()

    assert tab.js("document.querySelectorAll('img, script').length") == 2
    assert all(url.removeprefix("blob:").startswith(server.console) for url in tab.requests())
    assert tab.complaints() == []


def test_updates_leave_alone_what_the_user_is_doing(server, tab):
    def one_more():
        write_history(server, [(1, True)])
        tab.shows("#episodes h2", f"({look(server)['status']['episodes']})")

    write_history(server, [(0, False)] * 12)
    tab.open(server.console)
    tab.shows("#stop .headline", "Not yet")

    tab.click("#new-task")
    tab.type("stack ")
    one_more()
    tab.type("cups")
    assert tab.of("[name=task]", "value") == "stack cups"
    tab.press("Escape")

    tab.js("getSelection().selectAllChildren(document.querySelector('#heading h1'))")
    one_more()
    assert tab.js("String(getSelection())") == "stack"

    tab.hover("[aria-label='Discard episode 14']")
    sent = len(tab.requests())
    tab.until(lambda: any("episode=14" in url for url in tab.requests()[sent:]))
    one_more()
    assert tab.js("document.querySelector('button:hover').ariaLabel") == "Discard episode 14"
    tab.point(0, 0)

    tab.click("#episodes .jump input")
    tab.type("10")
    tab.press("Enter")
    tab.until(lambda: tab.text("#episodes tbody strong").strip() == "10")
    for _ in ("its link", "Relabel", "Discard"):
        tab.press("Tab")
    tab.press("Enter")
    tab.shows("#notice", "Episode 10 is discarded")
    one_more()
    assert tab.js("document.activeElement.ariaLabel") == "Restore episode 10"
    assert tab.complaints() == []


def test_it_says_when_a_robot_or_the_server_is_gone_and_recovers(server, serve, tab):
    tab.open(server.console)
    command = ["nudge-sim", "robot", "--server", server.address, "--task", "stack", "--name", "sim"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as robot:
        try:
            tab.until(lambda: any(0 < row["ticks"] < 8 for row in look(server)["robots"]))
        finally:
            robot.kill()
    tab.shows("#robots", "lost")

    server.close()
    tab.shows("#offline", "The server is unreachable")
    serve(DEMO_POLICY, "--console", urlsplit(server.console).netloc)
    tab.until(lambda: not tab.text("#offline"))
    assert tab.complaints() == []


def test_an_operator_signs_in_and_is_put_out_when_revoked(guarded, tab, tmp_path):
    tab.call("Security.setIgnoreCertificateErrors", ignore=True)  # this test's own, self-signed
    tab.open(guarded.console)
    tab.click("[name=token]")
    tab.type(guarded.tokens["arm"])
    tab.press("Enter")
    tab.shows("#sign-in", "robot's token")

    field = tab.call("Runtime.evaluate", expression="document.querySelector('[name=file]')")
    files = [str(tmp_path / "ada.credentials")]
    tab.call("DOM.setFileInputFiles", files=files, objectId=field["result"]["objectId"])
    tab.shows("#heading h1", "stack")

    run("nudge-server", "access", "revoke", tmp_path / "access", "ada")
    tab.shows("#sign-in", "revoked")
    assert not tab.text("#task")
    assert not any("nudge-token" in url for url in tab.requests())


def test_a_page_of_another_site_gets_nowhere(server, tab, tmp_path):
    (tmp_path / "index.html").write_text(f'<iframe src="{server.console}"></iframe>')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        tab.open(f"http://127.0.0.1:{site.server_port}")
        tab.until(lambda: "frame-ancestors" in str(tab.complaints()))
        site.shutdown()
    attempt = "fetch('%s/api/%s', %s).then(() => 'answered', () => 'blocked')"
    assert tab.js(attempt % (server.console, "tasks", "{}")) == "blocked"
    post = """{method: 'POST', mode: 'no-cors', body: '{"task": "stack"}'}"""
    assert tab.js(attempt % (server.console, "start", post)) == "blocked"
    assert look(server)["status"]["phase"] == "stopped"

import json

import pytest

from tests.console.browser import Browser, Tab
from tests.support.commands import run
from tests.support.console import start
from tests.support.credentials import no_credentials  # noqa: F401
from tests.support.paths import DEMO_POLICY


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def tab(browser):
    tab = Tab(browser)
    yield tab
    tab.close()


@pytest.fixture
def server(serve):
    """With the task "stack", which is not learning."""
    server = serve()
    start(server)
    server.nudge("session", "stop", "stack")
    return server


@pytest.fixture
def guarded(serve, tmp_path, monkeypatch):
    """A server with --access, and its `tokens` by name."""
    holders = ["--operator", "ada", "--robot", "arm", "--monitor", "scraper"]
    run("nudge-server", "access", "init", "access", *holders, cwd=tmp_path)
    server = serve(DEMO_POLICY, "--access", tmp_path / "access")
    files = tmp_path.glob("*.credentials")
    server.tokens = {file.stem: json.loads(file.read_text())["token"] for file in files}
    monkeypatch.setenv("NUDGE_CREDENTIALS", str(tmp_path / "ada.credentials"))
    start(server)
    return server

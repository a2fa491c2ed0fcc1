import json

import pytest

from tests.support.commands import run
from tests.support.console import start
from tests.support.credentials import no_credentials  # noqa: F401
from tests.support.paths import DEMO_POLICY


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

from contextlib import ExitStack

import pytest

from tests.support.paths import DEMO_POLICY, OUTSIDE_DATA
from tests.support.server import Server


@pytest.fixture(autouse=True)
def spool(tmp_path_factory, monkeypatch):
    """Where the test's robots spool, in place of the user's own state folder."""
    folder = tmp_path_factory.mktemp("spool")
    monkeypatch.setenv("NUDGE_SPOOL", str(folder))
    return folder


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(policy=DEMO_POLICY, *more):
            server = Server(tmp_path / "data", policy, *more)
            stack.callback(server.close)
            return server

        yield start


@pytest.fixture
def outside_data():
    if not (OUTSIDE_DATA / "franka-lift-1001").is_dir():
        pytest.skip("the Franka bundles are absent; set NUDGE_DATA to their folder")
    return OUTSIDE_DATA

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


class Server:
    """A nudge-server process on a free port."""

    def __init__(self, data, policy, *more):
        self.data = data
        arguments = ["--data", data, "--policy", policy, *more]
        if "--listen" not in more:
            arguments += ["--listen", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            ["nudge-server", *map(str, arguments)], stdout=subprocess.PIPE, text=True
        )
        self.address = self.process.stdout.readline().split()[-1]
        self.console = self.process.stdout.readline().split()[-1]

    def nudge(self, *arguments):
        return json.loads(run("nudge", "--server", self.address, "--json", *arguments))

    def close(self):
        self.process.terminate()
        self.process.wait()
        self.process.stdout.close()


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def refusal(*command):
    """The one line with which a command fails."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)
    assert done.returncode > 0
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr


@pytest.fixture(autouse=True)
def spool(tmp_path_factory, monkeypatch):
    """Where the test's robots spool, in place of the user's own state folder."""
    folder = tmp_path_factory.mktemp("spool")
    monkeypatch.setenv("NUDGE_SPOOL", str(folder))
    return folder


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(policy=ROOT / "sim/policy", *more):
            server = Server(tmp_path / "data", policy, *more)
            stack.callback(server.close)
            return server

        yield start


@pytest.fixture
def outside_data():
    folder = Path(os.environ.get("NUDGE_DATA", ROOT.parent / "shared/data"))
    if not (folder / "franka-lift-1001").is_dir():
        pytest.skip("the Franka bundles are absent; set NUDGE_DATA to their folder")
    return folder

from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import nudge
from tests.support.linear_policy import write_bundle


@pytest.fixture
def lab(serve, tmp_path):
    """Starts a server with a linear policy, a session on the task "reach", and one robot."""
    with ExitStack() as stack:

        def start(**keys):
            folder = write_bundle(tmp_path / "linear", **keys)
            server = serve(folder)
            desk = nudge.Operator(server.address)
            desk.start_session("reach", "linear")
            robot = nudge.Robot(server.address, task="reach", policy=folder, seed=1)
            stack.enter_context(robot)
            return SimpleNamespace(
                server=server, desk=desk, robot=robot, policy=nudge.Policy(folder)
            )

        yield start

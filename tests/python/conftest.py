import pytest

import nudge
from tests.support.paths import DEMO_POLICY


@pytest.fixture
def bundle():
    return nudge.Bundle.read(DEMO_POLICY)


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def desk(server):
    """An operator of a server with a session on the task "stack"."""
    desk = nudge.Operator(server.address)
    desk.start_session("stack", "pick-and-place")
    return desk


@pytest.fixture
def robot(server, desk, bundle):
    with nudge.Robot(server.address, task="stack", policy=bundle, seed=1) as robot:
        yield robot

import pytest


@pytest.fixture
def server(serve):
    server = serve()
    server.nudge("session", "start", "stack", "--policy", "pick-and-place")
    return server

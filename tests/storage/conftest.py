import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest

import nudge
from tests.conftest import ROOT

POLICY = ROOT / "sim/policy"


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def sql(database, query, *values):
    with closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(query, values).fetchall()


def connect(server, task="stack", policy=POLICY):
    return nudge.Robot(server.address, task=task, policy=policy)


def play(robot, script, outcome="success"):
    """One tick for each letter: 'R' a replan, 'p' a policy tick and 'h' a human one."""
    robot.begin_episode()
    for tick, letter in enumerate(script):
        state = np.full(robot.spec.state_size, tick % 50 / 100)
        if letter == "R":
            robot.noise(state)
        action = np.full(robot.spec.action_size, 0.3)
        robot.step(state, action, human=letter == "h", capture_ns=tick * 10**8)
    if outcome:
        robot.end_episode(outcome=outcome)


def teach(server, task="stack", script="Rphhhhhhhhhhhhhh"):
    with connect(server, task) as robot:
        play(robot, script)
    return server.nudge("session", "wait", task)


@pytest.fixture
def server(serve):
    server = serve()
    server.nudge("session", "start", "stack", "--policy", "pick-and-place")
    return server

"""A scripted robot for the demo's policy."""

import numpy as np

import nudge
from tests.support.paths import DEMO_POLICY


def connect(server, task="stack", policy=DEMO_POLICY, **options):
    return nudge.Robot(server.address, task=task, policy=policy, **options)


def play(robot, script, outcome="success"):
    """One tick for each letter: 'R' a replan, 'p' a policy tick and 'h' a takeover tick."""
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

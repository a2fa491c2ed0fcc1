"""A simulated arm and its leader with LeRobot's methods, and a scripted operator at a pedal.

It needs no LeRobot. tests/adapters/lerobot_arm.py puts it behind LeRobot's own base classes.
"""

import os
import struct

import numpy as np
import pytest

from nudge.bundle_files import write_bundle_files

JOINTS = ["pan.pos", "lift.pos"]
HZ, HORIZON, EXECUTE, SCALE = 10, 8, 4, 10.0
MAX_STEP = SCALE / HZ
KEYS = {"takeover": 48, "success": 46, "failure": 30, "discard": 32, "next": 28, "quit": 16}


def write_bundle(folder, **changes):
    """A policy that aims each joint near where it is: action = state + scale * 0.1 * noise."""
    size = HORIZON * len(JOINTS)
    weights = {
        "layers.0.weight": np.float32(-0.9) * np.eye(size, size + 3, dtype=np.float32),
        "layers.0.bias": np.zeros(size, np.float32),
    }
    keys = {
        "name": "arm",
        "runtime": "mlp",
        "horizon": HORIZON,
        "execute": EXECUTE,
        "control_hz": HZ,
        "state_names": JOINTS,
        "action_names": JOINTS,
        "action_kinds": ["position", "position"],
        "relative": {joint: joint for joint in JOINTS},
        "scaling": {"offset": [0, 0], "scale": [SCALE, SCALE]},
        "sampler": {"method": "euler", "steps": 1, "t_noise": 0, "t_action": 1},
        "mlp": {"weights": "weights.safetensors", "activation": "relu"},
    } | changes
    noise = np.linspace(-1, 1, size, dtype=np.float32).reshape(1, HORIZON, 2)
    actions = np.float32(keys["scaling"]["offset"] + 0.1 * noise * keys["scaling"]["scale"])
    check = {"state": np.zeros((1, 2), np.float32), "noise": noise, "actions": actions}
    description = {key: value for key, value in keys.items() if value}
    return write_bundle_files(folder, description, check=check, weights=weights)


class Arm:
    """Lists its joints in the other order than the policy, and clips them to +-`limit`."""

    observation_features = action_features = dict.fromkeys(reversed(JOINTS), float)
    limit = 90.0

    def __init__(self):
        self.position = {"lift.pos": -20.0, "pan.pos": 30.0}
        self.asked = []

    def get_observation(self):
        return dict(self.position)

    def send_action(self, action):
        self.asked.append([action[joint] for joint in JOINTS])
        self.position = {j: min(max(action[j], -self.limit), self.limit) for j in self.position}
        return dict(self.position)


class LimpLeader:
    action_features = Arm.action_features
    feedback_features = ()
    stiff = False

    def __init__(self):
        self.position = {"lift.pos": -12.0, "pan.pos": 24.0}
        self.path = []

    def get_action(self):
        return dict(self.position)

    def push(self, by):
        assert not self.stiff, "the operator is fighting the leader's motors"
        self.position["pan.pos"] += by


class MotorLeader(LimpLeader):
    feedback_features = Arm.action_features
    goal = dict.fromkeys(JOINTS, 0.0)

    def send_feedback(self, goal):
        self.goal = goal
        self._follow()

    def enable_torque(self):
        self.stiff = True
        self._follow()

    def disable_torque(self):
        self.stiff = False

    def _follow(self):
        if self.stiff:
            self.path.append([self.position[j] - self.goal[j] for j in JOINTS])
            self.position = dict(self.goal)


class Foot:
    """Writes real `input_event` records into a FIFO, and is the loop's clock.

    `script` is a generator that acts, and then yields how many ticks are to pass. Time goes on
    after its end, while the arm parks. Adding to `late` makes the next tick late by that many.
    """

    def __init__(self, path):
        os.mkfifo(path)
        self.path, self.wire = path, os.open(path, os.O_RDWR)
        self.tick, self.resume, self.script = -1, 0, None
        self.late, self.ended = 0, None

    def key(self, role, value):
        stamp = divmod((self.tick + self.late + 1) * 1_000_000 // HZ, 1_000_000)
        for event in ((1, KEYS[role], value), (0, 0, 0)):
            os.write(self.wire, struct.pack("llHHi", *stamp, *event))

    def tap(self, role):
        self.key(role, 1)
        self.key(role, 0)

    def unplug(self):
        os.close(self.wire)

    def plug(self):
        self.wire = os.open(self.path, os.O_RDWR)

    def correct(self, leader, ticks, by=0.5):
        self.key("takeover", 1)
        yield 1
        for _ in range(ticks):
            leader.push(by)
            yield 1
        self.key("takeover", 0)
        yield 1

    def wait(self):
        self.tick += 1
        if self.tick >= self.resume:
            ticks = next(self.script, None)
            self.resume = self.tick + (ticks or 1)
            self.ended = (self.ended or self.tick) if ticks is None else None
        if self.ended and self.tick > self.ended + 60 * HZ:
            pytest.fail("the loop goes on a minute after the script's end")
        return (self.tick + self.late) * 1_000_000_000 // HZ

"""The loop of `nudge-lerobot` around the simulated arm, and ways to make its parts fail."""

import contextlib
import io
import sqlite3
import threading
from types import SimpleNamespace

import numpy as np
import pytest

import nudge
from nudge import _native
from nudge.rig.arms import Follower, Leader
from nudge.rig.loop import Loop
from nudge.rig.planner import Planner
from nudge.rig.status_line import StatusLine
from tests.support.sim_arm import HZ, Arm, Foot, write_bundle

POLICY, HUMAN, NEITHER = range(3)
START = [30, -20]


@contextlib.contextmanager
def joined(server, bundle, pedal, task="reach"):
    """A rig whose robot has joined a new task."""
    rig = SimpleNamespace(bundle=bundle, arm=Arm(), foot=Foot(pedal), server=server)
    rig.desk = nudge.Operator(server.address)
    rig.desk.start_session(task, bundle.spec.name, schedule="corrections")
    with nudge.Robot(server.address, task=task, policy=bundle, seed=1) as rig.robot:
        yield rig


@pytest.fixture
def rig(request, serve, tmp_path):
    """An indirect parameter changes the keys of its bundle."""
    bundle = nudge.Bundle.read(write_bundle(tmp_path / "arm", **getattr(request, "param", {})))
    with joined(serve(bundle.folder), bundle, tmp_path / "pedal") as rig:
        yield rig


def play(rig, leader, script, source=None, policy=None, names=None, background=False, **options):
    """Runs the loop until the script ends and the arm is parked, and gives the status lines.

    They are also in `rig.out`, and `rig.quit_tick` is the tick of the quit key."""

    def whole():
        rig.foot.tap("next")
        yield from script
        rig.quit_tick = rig.foot.tick
        rig.foot.tap("quit")
        yield 1

    rig.foot.script, source, rig.out = whole(), source or rig.robot, io.StringIO()
    follower = Follower(rig.arm, rig.bundle, names or {})
    planner = Planner(policy or nudge.Policy(rig.bundle), source, "go to blue", background)
    rig.loop = Loop(
        follower,
        Leader(leader, rig.bundle, names or {}),
        _native.Pedal(str(rig.foot.path), "", False).read,
        _native.Supervision(HZ, options.get("seconds", 600), None, options.get("episodes")),
        _native.Handover(rig.bundle, follower.pose(), _native.HANDOVER_SPEED),
        planner,
        source,
        rig.foot,
        StatusLine(rig.out),
    )
    with contextlib.closing(planner):
        rig.loop.run()
    return rig.out.getvalue()


def last_line(rig):
    return rig.out.getvalue().splitlines()[-1]


def stored(rig, episode=1):
    """The controls, actions and states of an episode."""
    rig.robot.sync()
    query = "SELECT control, action, state FROM ticks WHERE episode = ? ORDER BY tick"
    database = sqlite3.connect(rig.server.data / "nudge.db")
    rows = database.execute(query, [episode]).fetchall()
    database.close()
    floats = (np.array([np.frombuffer(row[i], np.float32) for row in rows]) for i in (1, 2))
    return np.array([row[0] for row in rows]), *floats


@contextlib.contextmanager
def broken(device, method, failure):
    """Within it the method raises `failure`, or gives it for every joint if it is a number."""

    def fail(*arguments, **keywords):
        if isinstance(failure, Exception):
            raise failure
        return dict.fromkeys(Arm.action_features, failure)

    setattr(device, method, fail)
    try:
        yield
    finally:
        delattr(device, method)


class FlakyPolicy(nudge.Policy):
    """The policy of `write_bundle`. It gives NaN, raises or blocks when its `mood` says so."""

    def __init__(self, bundle):
        self.bundle, self.spec, self.mood = bundle, bundle.spec, None
        self.released = threading.Event()
        self._native = _native.hosted_policy(bundle, self._velocity)

    def _velocity(self, x, state, t):
        mood = self.mood
        if mood == "raises":
            raise RuntimeError("out of memory")
        if mood == "blocks":
            self.released.wait(30)
        return np.float32(np.nan if mood == "nan" else -0.9) * x

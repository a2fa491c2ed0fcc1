"""Seeded random sessions: the arm never falls, jumps or ignores the pedal, and every tick under
the pedal is accounted for."""

import contextlib
import dataclasses
import math
import os
import random
import signal

import numpy as np
import pytest

import nudge
from tests.support.sim_arm import HZ, JOINTS, MAX_STEP, LimpLeader, MotorLeader, write_bundle
from tests.support.sim_rig import FlakyPolicy, broken, joined, last_line, play

SEEDS = int(os.environ.get("NUDGE_RIG_SEEDS", "8"))  # for each kind of bundle
EXITS = ["quit", "exception", signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


class Session:
    """A scripted operator, who also breaks things, and checks each tick when it is over."""

    def __init__(self, rig, seed):
        self.rig, self.random = rig, random.Random(seed)
        self.policy = FlakyPolicy(rig.bundle)
        self.leader = self.random.choice([LimpLeader, MotorLeader])()
        self.leader.position = {joint: self.random.uniform(-80, 80) for joint in JOINTS}
        rig.arm.limit = math.inf
        rig.arm.position = {"pan.pos": 30.0, "lift.pos": self.random.choice([0, 0.125, 4, -20.0])}
        self.start = dict(rig.arm.position)
        self.exit = EXITS[seed % len(EXITS)]
        self.episodes = []  # each one's outcome and ticks under the pedal
        self.pressed = 0

    def pose(self):
        return np.array([self.rig.arm.position[joint] for joint in JOINTS])

    def trouble(self):
        """A context in which something may be broken, and which method that is."""
        part, method = self.random.choice(
            [(self.rig.arm, "get_observation"), (self.rig.arm, "send_action")]
            + [(self.leader, "get_action")]
            + [(None, None)] * 4
        )
        failure = self.random.choice([TimeoutError("too old"), math.nan])
        return broken(part, method, failure) if part else contextlib.nullcontext(), method

    def slow_tick(self):
        late = self.random.choice([0] * 20 + [1, 3, 20])
        self.rig.foot.late += late
        return late

    def drive(self):
        failing, method = self.trouble()
        self.policy.mood = self.random.choice([None, None, None, "nan", "raises"])
        stops = method and (method != "get_action" or self.leader.feedback_features)
        with failing:
            for _ in range(self.random.randint(1, 15)):
                before = self.pose()
                self.slow_tick()
                yield 1
                moved, line = np.abs(self.pose() - before).max(), last_line(self.rig)
                if stops:
                    assert line.startswith("HOLDING: ")
                # The policy's own rows are draws with a deviation of 1.
                limit = {"HOLD": 0, "BLEN": 2 * MAX_STEP, "POLI": 12}[line[:4]]
                assert moved <= limit + 1e-4, line

    def take_over(self):
        self.rig.foot.key("takeover", 1)
        coupled = False
        for _ in range(self.random.randint(0, 3)):
            failing, method = self.trouble()
            with failing:
                for _ in range(self.random.randint(1, 8)):
                    before, by = self.pose(), self.random.uniform(-0.3, 0.6) * coupled
                    if coupled:
                        self.leader.push(by)
                    stalled = self.slow_tick() > HZ / 2
                    yield 1
                    self.pressed += 1
                    coupled = method in (None, "get_observation")
                    moved = [by if coupled and not stalled else 0, 0]
                    assert self.pose() - before == pytest.approx(moved, abs=1e-3)
                    assert last_line(self.rig).startswith("YOU" if coupled else "HOLDING: ")
        before = self.pose()
        self.rig.foot.key("takeover", 0)
        yield 1  # a release counts from the next tick, so even a tap has one
        self.pressed += 1
        assert self.pose() == pytest.approx(before, abs=1e-3)
        yield from self.drive()

    def script(self):
        for left in reversed(range(self.random.randint(1, 3))):
            self.pressed = 0
            yield 1
            for _ in range(self.random.randint(1, 4)):
                yield from self.random.choice([self.drive, self.take_over])()
            key = self.random.choice(["success", "success", "failure", "discard"]) if left else None
            self.episodes.append(
                (key if key in ("success", "failure") else "aborted", self.pressed)
            )
            if key:
                self.rig.foot.tap(key)
                yield 2
                self.rig.foot.tap("next")
        self.left_at = len(self.rig.arm.asked)
        if self.exit == "exception":
            with broken(self.rig.loop, "_observe", ZeroDivisionError()):
                yield 10
            assert np.ptp(self.rig.arm.asked[self.left_at :], axis=0).max() == 0
        elif self.exit != "quit":
            for _ in range(2):
                signal.raise_signal(self.exit)
                yield 2

    def run(self):
        raised = {"quit": None, "exception": ZeroDivisionError}.get(self.exit, KeyboardInterrupt)
        with pytest.raises(raised) if raised else contextlib.nullcontext():
            play(self.rig, self.leader, self.script(), policy=self.policy)


@pytest.mark.parametrize("scale", [10, 1e-3, 1e-8])
def test_the_arm_is_safe_and_every_press_is_accounted_for(serve, tmp_path, scale):
    keys = {"relative": {"pan.pos": "pan.pos"}, "scaling": {"offset": [0, 0], "scale": [10, scale]}}
    bundle = nudge.Bundle.read(write_bundle(tmp_path / "arm", **keys))
    server = serve(bundle.folder)
    for seed in range(SEEDS):
        task = f"seed-{seed}"
        print(task)
        with joined(server, bundle, tmp_path / task, task) as rig:
            session = Session(rig, seed + round(-1000 * math.log10(scale)))
            session.run()

        assert rig.arm.position == session.start
        assert rig.loop.motors_may_go_off
        glide = np.diff(rig.arm.asked[session.left_at :], axis=0)
        assert np.abs(glide).max() <= MAX_STEP + 1e-4

        status = rig.desk.wait(task)
        listed = rig.desk.list_episodes(task)
        assert [(episode.outcome, episode.human_ticks) for episode in listed] == session.episodes
        assert status.human_ticks == sum(pressed for _, pressed in session.episodes)
        unaided = session.episodes.count(("success", 0))
        assert f"unaided {unaided}/" in last_line(rig)
        # An episode in which the policy never ran is credited to no version.
        assert sum(version.successes for version in rig.desk.list_versions(task)) <= unaided
        assert sum(dataclasses.astuple(status.pedal)) == status.human_ticks

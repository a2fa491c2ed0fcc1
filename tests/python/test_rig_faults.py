"""Whatever fails, the arm holds still, the status line says why, and the loop carries on."""

import io
import json
import math
import os
import threading
import time

import numpy as np
import pytest

import nudge
from nudge.rig.arms import Follower
from nudge.rig.status_line import StatusLine
from nudge.worker import WorkerPolicy
from tests.support import sim_rig
from tests.support.sim_arm import HZ, LimpLeader, MotorLeader, write_bundle
from tests.support.sim_rig import HUMAN, POLICY, FlakyPolicy, broken, last_line, play, stored

rig = sim_rig.rig

FAILURES = [
    ("arm", "get_observation", TimeoutError("the frame is too old"), "the frame is too old"),
    ("arm", "get_observation", math.nan, "the robot's state[0] is nan"),
    ("arm", "send_action", ConnectionError("no status packet"), "no status packet"),
    ("arm", "send_action", math.inf, "the action that the robot sent[0] is inf"),
    ("leader", "get_action", ConnectionError("no status packet"), "the leader failed"),
    ("leader", "get_action", math.nan, "the leader's action[0] is nan"),
    ("robot", "step", nudge.Error("the tick is refused"), "the tick is refused"),
]


def holds_and_goes_on(rig, says, failing):
    yield 5
    with failing:
        yield 5
        held = dict(rig.arm.position)
        yield 20
        assert rig.arm.position == held
        assert last_line(rig).startswith("HOLDING: ")
        assert says in last_line(rig)
    yield 10
    assert rig.arm.position != held
    assert last_line(rig).startswith("POLICY")


@pytest.mark.parametrize(
    ("part", "method", "failure", "says"),
    [*FAILURES, ("leader", "send_feedback", OSError("unplugged"), "the leader failed: unplugged")],
)
def test_the_policy_stops_for_a_part_that_fails(rig, part, method, failure, says):
    rig.leader = MotorLeader()
    play(rig, rig.leader, holds_and_goes_on(rig, says, broken(getattr(rig, part), method, failure)))
    assert len(stored(rig)[0]) == rig.quit_tick


@pytest.mark.parametrize(("part", "method", "failure", "says"), FAILURES)
def test_a_takeover_is_counted_and_never_jumps_while_a_part_fails(rig, part, method, failure, says):
    rig.leader = LimpLeader()

    def script():
        yield 5
        rig.foot.key("takeover", 1)
        with broken(getattr(rig, part), method, failure):
            for _ in range(15):
                rig.leader.push(0.5)
                yield 1
            assert says in last_line(rig)
        for _ in range(5):
            rig.leader.push(0.5)
            yield 1

    play(rig, rig.leader, script())
    control, action, _ = stored(rig)
    assert list(control[5:]) == [HUMAN] * 20
    assert np.abs(np.diff(action[4:], axis=0)).max() < 0.501
    # The operator can still move the arm to safety if only the cameras or the record fail.
    follows = method in ("get_observation", "step")
    assert action[-1, 0] - action[4, 0] == pytest.approx(9.5 if follows else 2, abs=1e-3)


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize(("mood", "says"), [("nan", "not finite"), ("raises", "out of memory")])
def test_a_replan_that_fails_holds_the_arm(rig, mood, says, background):
    policy = FlakyPolicy(rig.bundle)

    def until(text):
        while not (rig.out.getvalue() and text in last_line(rig).split(" | ")[0]):
            time.sleep(0.001)  # simulated ticks take no time, and the planning thread needs some
            yield 1

    def script():
        yield 5
        policy.mood = mood
        yield from until(says)
        held = dict(rig.arm.position)
        yield 10
        assert rig.arm.position == held
        policy.mood = None
        yield from until("POLICY")

    assert "| earlier: " in play(rig, LimpLeader(), script(), None, policy, None, background)


def test_a_refused_episode_leaves_the_arm_in_its_reset(rig):
    def script():
        with broken(rig.robot, "begin_episode", nudge.Error("the token was revoked")):
            yield 5
        assert last_line(rig).startswith("RESET")
        assert "no episode was started: the token was revoked" in last_line(rig)
        assert np.ptp(rig.arm.asked, axis=0).max() == 0
        rig.foot.tap("next")
        yield 5

    play(rig, LimpLeader(), script())
    assert POLICY in stored(rig)[0]


def test_what_the_leader_did_during_a_stall_is_not_made_up_in_one_jump(rig):
    leader = LimpLeader()

    def script():
        rig.foot.key("takeover", 1)
        yield 3
        leader.push(40)
        rig.foot.late += 2 * HZ
        yield 1
        leader.push(1)
        yield 1

    assert "a slow tick held the arm for 2.1 s" in play(rig, leader, script())
    assert stored(rig)[1][:, 0].tolist() == [30, 30, 30, 30, 31]


def test_an_arm_that_sagged_while_it_took_no_commands_does_not_leap_back(rig):
    def script():
        yield 5
        with broken(rig.arm, "send_action", ConnectionError()):
            rig.arm.position["lift.pos"] = -70.0
            yield 2 * HZ
        yield 1
        assert rig.arm.position["lift.pos"] == -70

    play(rig, LimpLeader(), script())


def test_a_press_takes_effect_at_once_during_a_slow_synchronous_replan(rig):
    policy, leader = FlakyPolicy(rig.bundle), LimpLeader()
    policy.mood = "blocks"

    def script():
        yield 8
        assert last_line(rig).startswith("HOLDING: waiting for the policy")
        yield from rig.foot.correct(leader, 4)
        assert rig.arm.position["pan.pos"] == 32
        yield 3
        policy.released.set()
        yield 8

    began = time.monotonic()
    play(rig, leader, script(), policy=policy)
    assert time.monotonic() - began < 20  # the replan would block for 30 s
    control, *_ = stored(rig)
    assert list(control[1:7]) == [HUMAN] * 6  # the wait is one tick of the record
    assert POLICY in control


def test_a_time_out_does_not_wait_for_its_features(rig):
    class SlowFeatures(FlakyPolicy, WorkerPolicy):
        def features(self, observation, instruction=""):
            ready.wait(30)
            return observation.state

    ready, leader = threading.Event(), LimpLeader()

    def script():
        yield 2 * HZ
        assert last_line(rig).startswith("RESET after timeout")
        before = rig.arm.position["pan.pos"]
        yield from rig.foot.correct(leader, 4)
        assert rig.arm.position["pan.pos"] == pytest.approx(before + 2)
        ready.set()

    began = time.monotonic()
    play(rig, leader, script(), policy=SlowFeatures(rig.bundle), seconds=1)
    assert time.monotonic() - began < 20
    rig.robot.sync()
    assert [episode.outcome for episode in rig.desk.list_episodes("reach")] == ["timeout"]


def test_the_status_line_skips_an_output_that_is_full_or_closed():
    reading, writing = os.pipe()
    with io.TextIOWrapper(io.FileIO(writing, "w"), write_through=True) as out:
        line = StatusLine(out)
        for number in range(10_000):
            line.show(f"{number:99}")
        assert 0 < len(os.read(reading, 2_000_000)) < 1_000_000
        os.close(reading)
        line.show("nobody reads this")


def state_range(low, high):
    return {"training_range": {"state": {"low": [low] * 2, "high": [high] * 2}}}


ABSOLUTE = {"relative": None, "scaling": {"offset": [0, 0], "scale": [0.5, 0.5]}}


@pytest.mark.parametrize(
    ("rig", "pan", "says"),
    [
        (state_range(-100, 100), 150, "robot probably uses degrees"),
        (state_range(-2, 2), 30, "policy probably uses radians"),
        (state_range(40, 120), 1, "robot probably uses radians"),
        (ABSOLUTE, 30, "policy probably uses radians"),
    ],
    indirect=["rig"],
)
def test_a_pose_in_other_units_stops_the_start(rig, pan, says):
    rig.arm.position = {"pan.pos": pan, "lift.pos": 1}
    with pytest.raises(nudge.Error, match=f"'pan.pos' at {pan}, far outside .*{says}"):
        play(rig, MotorLeader(), iter([10]))
    assert rig.arm.asked == []


@pytest.mark.parametrize(
    ("rig", "pan", "says"),
    [
        (state_range(-50, 50) | ABSOLUTE | {"scaling": {"offset": [o, 0], "scale": [9, 9]}}, p, s)
        for o, p, s in [(150, 30, "far outside"), (40, 0.7, "robot probably uses radians")]
    ],
    indirect=["rig"],
)
def test_a_first_action_in_other_units_is_never_sent(rig, pan, says):
    rig.arm.position = {"pan.pos": pan, "lift.pos": 1}
    assert says in play(rig, LimpLeader(), iter([10])).splitlines()[0]
    assert np.ptp(rig.arm.asked, axis=0).max() == 0


@pytest.mark.parametrize(("reach", "wrong"), [(100, True), (130, False)])
def test_lerobots_use_degrees_must_agree_with_the_training_range(rig, tmp_path, reach, wrong):
    bundle = nudge.Bundle.read(write_bundle(tmp_path / "ranged", **state_range(-reach, 60)))
    rig.arm.config = type("Config", (), {"use_degrees": not wrong})
    Follower(rig.arm, bundle, {})
    rig.arm.config.use_degrees = wrong
    with pytest.raises(nudge.Error, match=f"--robot.use_degrees={json.dumps(not wrong)}"):
        Follower(rig.arm, bundle, {})


def test_a_training_range_is_checked_but_leaves_the_fingerprint_alone(tmp_path):
    plain = nudge.Bundle.read(write_bundle(tmp_path / "plain"))
    ranged = nudge.Bundle.read(write_bundle(tmp_path / "ranged", **state_range(-1, 1)))
    assert plain.spec.fingerprint == ranged.spec.fingerprint
    with pytest.raises(nudge.Error, match=r"'training_range\.state\.low' must not exceed"):
        nudge.Bundle.read(write_bundle(tmp_path / "backwards", **state_range(1, -1)))


@pytest.mark.parametrize("source", [lambda robot: robot, lambda robot: robot.bundle])
def test_an_executor_drops_its_chunk_when_its_robot_begins_an_episode(rig, source):
    executor = nudge.ChunkExecutor(source(rig.robot))
    for pose in (50, 0):
        rig.robot.begin_episode()
        assert executor.next_action() is None
        executor.accept(executor.begin_tick(), np.full((8, 2), pose))
        assert executor.next_action().tolist() == [pose, pose]

"""LeRobot's gamepad and keyboard classes, with scripted devices behind them."""

import os
from types import SimpleNamespace

import pytest

import nudge
from nudge import _native
from nudge.rig.arms import Follower, Leader
from nudge.worker.bundling import parse
from tests.support.sim_arm import JOINTS, Arm, LimpLeader

pytest.importorskip("lerobot", reason="LeRobot is absent; use `./run with lerobot`")
from lerobot import processor
from lerobot.teleoperators.composite import CompositeTeleoperatorConfig
from lerobot.teleoperators.gamepad import GamepadTeleopConfig
from lerobot.teleoperators.keyboard import KeyboardTeleop, KeyboardTeleopConfig, teleop_keyboard

from nudge.rig import session
from nudge.rig.motion import Motion
from nudge.rig.teleoperation import make_teleoperator, uses_keyboard
from tests.adapters.lerobot_arm import SimLeaderConfig

BASE = ["x.vel", "y.vel", "theta.vel"]
ARM = [f"arm_{joint}" for joint in JOINTS]


class Cart:
    """An arm on a base, named as LeKiwi's is."""

    arm_action_prefix = "arm_"
    observation_features = action_features = dict.fromkeys([*ARM, *BASE], float)

    def get_observation(self):
        return dict(zip(self.action_features, [30, -20, 0, 0, 0], strict=True))


class Stick:
    def update(self):
        pass

    def get_deltas(self):
        return 1.0, 0.0, -0.5

    def stop(self):
        pass


def fitted(robot, config, custom=""):
    bundle = described(list(robot.action_features))
    follower = Follower(robot, bundle, {})
    teleop, steps = make_teleoperator(config, robot, lambda: follower.latest, custom)
    follower.pose()
    return bundle, follower, Leader(teleop, bundle, {}, steps)


def described(names):
    """It has no action kinds, so they come from the names."""
    sampler = {"method": "euler", "steps": 1, "t_noise": 0, "t_action": 1}
    keys = {"name": "any", "runtime": "worker", "horizon": 1, "execute": 1, "control_hz": 10}
    return parse({**keys, "state_names": names, "action_names": names, "sampler": sampler})


@pytest.mark.parametrize("with_arm", [True, False])
def test_a_gamepad_drives_a_base_beside_a_leader_or_a_held_arm(tmp_path, with_arm):
    where = {"calibration_dir": tmp_path}
    pad = GamepadTeleopConfig(use_gripper=False, **where)
    arm = SimLeaderConfig(**where) if with_arm else None
    _, _, leader = fitted(Cart(), CompositeTeleoperatorConfig(base=pad, arm=arm, **where))
    leader.teleop.devices[0][0].gamepad = Stick()
    assert leader.read().tolist() == pytest.approx(
        [*([24, -12] if with_arm else [30, -20]), 0.3, 0, -20]
    )
    assert not uses_keyboard(leader.teleop)


def test_a_keyboard_drives_a_base_and_its_letters_then_mark_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(teleop_keyboard, "require_package", lambda *names, **extra: None)
    monkeypatch.setattr(KeyboardTeleop, "is_connected", True)
    where = {"calibration_dir": tmp_path}
    config = CompositeTeleoperatorConfig(base=KeyboardTeleopConfig(**where), **where)
    _, _, leader = fitted(Cart(), config)
    leader.teleop.devices[0][0].event_queue.put(("s", True))
    assert leader.read().tolist() == pytest.approx([30, -20, -0.1, 0, 0])

    reading, typed = os.pipe()
    read = session._reader(None, _native.Terminal(reading), uses_keyboard(leader.teleop))
    for keys, marks in [(b" s", []), (b"d", []), (b" s", ["success"])]:
        os.write(typed, keys)
        assert read(0).marks == marks


class Jog(processor.RobotActionProcessorStep):
    """Moves each joint from where the robot stood when the takeover began."""

    goal = None

    def action(self, action):
        self.goal = self.goal or {j: self.transition["observation"][j] for j in JOINTS}
        self.goal["pan.pos"] += action["delta_x"]
        return dict(self.goal)

    def reset(self):
        self.goal = None

    def transform_features(self, features):
        return features


def jogging(robot, teleop):
    return processor.RobotProcessorPipeline(
        steps=[Jog()],
        to_transition=processor.robot_action_observation_to_transition,
        to_output=processor.transition_to_robot_action,
    )


def test_a_gamepad_moves_an_arm_through_the_users_own_processor(tmp_path):
    config, arm = GamepadTeleopConfig(use_gripper=False, calibration_dir=tmp_path), Arm()
    with pytest.raises(nudge.Error, match="--teleop_processor"):
        fitted(arm, config)
    bundle, follower, leader = fitted(arm, config, f"{__name__}:jogging")
    leader.teleop.gamepad = Stick()
    motion = Motion(follower, leader, _native.Handover(bundle, follower.pose(), 1), 10)
    for tick, taken in enumerate([True] * 4 + [False] + [True] * 3):
        motion.begin_tick(tick * 10**8, taken)
        follower.observe()
        motion.follow() if taken else motion.hold()
    assert not motion.problem
    assert arm.position == {"pan.pos": 35, "lift.pos": -20}
    assert leader.read()[1] == 37  # from 33, where the second takeover began


def test_a_robot_that_takes_velocities_but_reports_only_positions_is_led_by_positions():
    names = [f"pan.{quantity}" for quantity in ("pos", "vel", "torque")]
    robot = SimpleNamespace(
        observation_features=names,
        action_features=names,
        send_action=lambda action: {"pan.pos": min(action["pan.pos"], 20)},
    )
    action = Leader(LimpLeader(), described(names), {}).read()
    assert action.tolist() == [24, 0, 0]
    assert Follower(robot, described(names), {}).send(action).tolist() == [20, 0, 0]

"""Converts between the dicts of LeRobot's devices and vectors in the policy's joint order."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nudge import _native
from nudge.arguments import Floats
from nudge.error import Error
from nudge.lerobot.datasets import camera_name, joint_names
from nudge.observation import Observation, split


def renamed(rename_map: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """Maps each name after renaming to the device's own name.

    Cameras may be given with or without the prefix `observation.images.`.
    """
    changes = {camera_name(old): camera_name(new) for old, new in rename_map.items()}
    found: dict[str, str] = {}
    for name in names:
        new = changes.get(camera_name(name), camera_name(name))
        if found.setdefault(new, name) != name:
            raise Error(f"--rename_map gives both {found[new]!r} and {name!r} the name {new!r}")
    return found


def match(what: str, wanted: Sequence[str], offered: Mapping[str, str]) -> list[str]:
    """Returns the device's name for each wanted name. Nothing is ever matched by position."""
    if missing := [name for name in wanted if name not in offered]:
        raise Error(
            f"{what} lack {missing}, which the policy needs; they are {list(offered)}, "
            "and --rename_map can rename them"
        )
    return [offered[name] for name in wanted]


def _row(what: str, values: Mapping[str, Any], keys: Sequence[str | None]) -> Floats:
    """A key of None gives zero. A value that is not finite is refused."""
    row = np.array([0 if key is None else float(values[key]) for key in keys], np.float32)
    _native.check_values(what, row)
    return row


class Follower:
    """A LeRobot `Robot`. Its names and its units are checked before it is connected."""

    def __init__(self, robot: Any, bundle: _native.Bundle, rename_map: Mapping[str, str]) -> None:
        self.robot = robot
        spec = bundle.spec
        observed = renamed(rename_map, robot.observation_features)
        commanded = renamed(rename_map, robot.action_features)
        self._states = match("the robot's observations", spec.state_names, observed)
        cameras = match("the robot's cameras and joints", spec.cameras, observed)
        self._cameras = dict(zip(spec.cameras, cameras, strict=True))
        self._actions = match("the robot's actions", spec.action_names, commanded)
        use_degrees = getattr(getattr(robot, "config", None), "use_degrees", None)
        if isinstance(use_degrees, bool):
            _native.check_use_degrees(bundle, use_degrees)
        positions = _native.position_actions(bundle)
        match("to hold still at the start, the robot's observations", positions, observed)
        self._pose = [observed[name] if name in positions else None for name in spec.action_names]
        self.latest: Mapping[str, Any] = {}  # the last observation, as the robot gave it

    def pose(self) -> Floats:
        """Returns the action that keeps the robot where it is now."""
        self.latest = self.robot.get_observation()
        return _row("the robot's pose", self.latest, self._pose)

    def observe(self) -> Observation:
        raw = self.latest = self.robot.get_observation()
        images = {camera: raw[key] for camera, key in self._cameras.items()}
        state = _row("the robot's state", raw, self._states)
        return Observation(*split(Observation(state, images), (len(state),)))

    def send(self, action: Floats) -> Floats:
        """Sends an action, and returns what the robot reports having sent after its own
        clipping."""
        asked = dict(zip(self._actions, action.tolist(), strict=True))
        # A robot such as OpenArm takes velocities and torques, but reports only its positions.
        others = {k: v for (k, v), held in zip(asked.items(), self._pose, strict=True) if not held}
        sent = self.robot.send_action(asked)
        sent = others | dict(sent) if isinstance(sent, Mapping) else sent
        if not isinstance(sent, Mapping) or any(key not in sent for key in self._actions):
            raise Error(f"the robot's send_action must return what it sent for {self._actions}")
        return _row("the action that the robot sent", sent, self._actions)

    @property
    def can_stay_on(self) -> bool:
        """Whether it has LeRobot's setting for disconnecting with the motors on."""
        return hasattr(getattr(self.robot, "config", None), "disable_torque_on_disconnect")

    def disconnect(self, *, motors_off: bool) -> None:
        if not motors_off and self.can_stay_on:
            self.robot.config.disable_torque_on_disconnect = False
        self.robot.disconnect()


def action_names(teleop: Any) -> list[str]:
    try:
        features = teleop.action_features
    except NotImplementedError:  # a plain keyboard gives whichever keys are down
        return []
    # Some describe one array, with its names inside.
    return joint_names(features) if {"names", "shape"} <= set(features) else list(features)


@dataclass(frozen=True)
class Processor:
    """Turns what a teleoperator gives into actions with these `names`."""

    names: Sequence[str]
    apply: Callable[[Mapping[str, Any]], Mapping[str, Any]] = lambda action: action
    # Called as a takeover begins, since a user's own processor may keep a reference pose.
    reset: Callable[[], object] | None = None


class Leader:
    """A LeRobot `Teleoperator`. It is motorised if it takes feedback and can switch its torque."""

    def __init__(
        self,
        teleop: Any,
        bundle: _native.Bundle,
        rename_map: Mapping[str, str],
        processor: Processor | None = None,
    ) -> None:
        self.teleop = teleop
        self._processor = processor or Processor(action_names(teleop))
        offered = renamed(rename_map, self._processor.names)

        def optional(name: str) -> bool:  # a leader that gives a joint's position need give no more
            joint, _, quantity = name.rpartition(".")
            return quantity in ("vel", "torque") and f"{joint}.pos" in offered

        names = bundle.spec.action_names
        try:
            match("the teleoperator's actions", [n for n in names if not optional(n)], offered)
        except Error as error:
            raise Error(
                f"{error}. A gamepad, keyboard or phone needs --teleop_processor to move an arm, "
                "or --teleop.type=composite to drive a base"
            ) from None
        self._actions = [offered.get(name) for name in names]
        self.motorised = (
            self._processor.reset is None
            and all(key in teleop.feedback_features for key in self._actions)
            and hasattr(teleop, "enable_torque")
            and hasattr(teleop, "disable_torque")
        )
        self._stiff: bool | None = False  # None after a switch that failed, perhaps halfway

    def begin_takeover(self) -> None:
        if self._processor.reset:
            self._processor.reset()

    def read(self) -> Floats:
        action = self._processor.apply(self.teleop.get_action())
        if missing := [key for key in self._actions if key and key not in action]:
            raise Error(f"the teleoperator's action lacks {missing}; it has {list(action)}")
        return _row("the leader's action", action, self._actions)

    def go_limp(self) -> None:
        if self._stiff is not False:
            self._stiff = None
            self.teleop.disable_torque()
            self._stiff = False

    def track(self, goal: Floats) -> None:
        # Set the goal before enabling torque, or the motors would jump to their previous goal.
        self.teleop.send_feedback(dict(zip(self._actions, goal.tolist(), strict=True)))
        if not self._stiff:
            self._stiff = None
            self.teleop.enable_torque()
            self._stiff = True

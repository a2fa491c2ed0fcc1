"""Makes a LeRobot teleoperator with the processors that turn its input into the robot's actions."""

from collections.abc import Callable, Mapping
from typing import Any

from lerobot.configs import PipelineFeatureType
from lerobot.processor import make_default_teleop_action_processor
from lerobot.teleoperators import make_teleoperator_from_config
from lerobot.teleoperators.keyboard import KeyboardTeleop

from nudge.error import Error
from nudge.importing import import_named
from nudge.rig.arms import Processor, action_names


def make_teleoperator(
    config: Any, robot: Any, observation: Callable[[], Mapping[str, Any]], custom: str = ""
) -> tuple[Any, Processor]:
    """`custom` names a function from the robot and the teleoperator to a RobotProcessorPipeline,
    such as one with inverse kinematics. `observation` gives the robot's latest."""
    prefix = getattr(robot, "arm_action_prefix", "")
    teleop = make_teleoperator_from_config(config, arm_action_prefix=prefix)
    own = None
    if custom:
        build = import_named(custom)
        if not callable(build):
            raise Error(f"{custom} is not a function")
        own = build(robot, teleop)
    pipeline = make_default_teleop_action_processor(teleop, robot, own)

    def process(action: Mapping[str, Any]) -> Any:
        return pipeline((dict(action), dict(observation())))

    if custom:  # its steps may not declare their outputs, so the first reading checks them
        return teleop, Processor(list(robot.action_features), process, pipeline.reset)
    names = [start + name for part, start in _parts(teleop) for name in action_names(part)]
    actions, observations = PipelineFeatureType.ACTION, PipelineFeatureType.OBSERVATION
    features = pipeline.transform_features({actions: dict.fromkeys(names), observations: {}})
    return teleop, Processor(list(features[actions]), process)


def uses_keyboard(teleop: Any) -> bool:
    return any(isinstance(part, KeyboardTeleop) for part, _ in _parts(teleop))


def _parts(teleop: Any) -> list[tuple[Any, str]]:
    """The devices of a composite, each with the prefix of its actions."""
    return list(teleop.devices) if teleop.name == "composite" else [(teleop, "")]

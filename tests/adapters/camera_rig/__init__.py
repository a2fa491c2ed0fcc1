"""world.py as LeRobot plugins: `--robot.type=camera_arm` and `--env.type=pose`."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np
from lerobot.envs import EnvConfig
from lerobot.robots import RobotConfig

from tests.adapters.camera_rig import world
from tests.adapters.lerobot_arm import SimArm, SimArmConfig
from tests.support.sim_arm import HZ, JOINTS

gym.register("gym_pose/Pose-v0", world.Pose, max_episode_steps=world.TICKS)


@EnvConfig.register_subclass("pose")
@dataclass
class PoseConfig(EnvConfig):
    task: str = "Pose-v0"
    fps: int = HZ

    def sim_settings(self):
        settings = super().sim_settings()
        settings["kwargs"]["instruction"] = world.INSTRUCTION
        return settings


@RobotConfig.register_subclass("camera_arm")
@dataclass
class CameraArmConfig(SimArmConfig):
    pass


class CameraArm(SimArm):
    name, config_class = "camera_arm", CameraArmConfig
    action_features = dict.fromkeys(JOINTS, float)
    observation_features = action_features | {"top": (world.SIDE, world.SIDE, 3)}

    def __init__(self, config):
        super().__init__(config)
        self.position = dict.fromkeys(JOINTS, 0.0)
        self.image = world.scene(np.random.default_rng(0), 1)[0]

    def get_observation(self):
        return super().get_observation() | {"top": self.image}

    def disconnect(self):
        super().disconnect()
        print("poses sent:", len({tuple(pose) for pose in self.asked}))

    @property
    def pose(self):
        return np.array([self.position[joint] for joint in JOINTS])

"""An arm of two joints under a camera, which shows a red square on the right or a blue one on the
left. The pan should go to the square. The lift should go up for red and down for blue, but in the
demonstrations it only wanders, so a policy must be corrected to do that."""

import gymnasium as gym
import numpy as np
from lerobot.datasets import LeRobotDataset

from tests.support.sim_arm import HZ, JOINTS

SIDE, TICKS, STEP = 64, 24, 2.0
INSTRUCTION = "pose for the square"


def scene(random, side=None):
    """A picture, the pose that is wanted for it, and a starting pose."""
    side = side or random.choice([-1, 1])
    across = side * random.uniform(0.5, 1)
    image = random.normal(128, 3, (SIDE, SIDE, 3))
    left, top = round(16 + 16 * across), random.integers(8, 24)
    image[top : top + 32, left : left + 32] = (230, 40, 40) if side > 0 else (40, 40, 230)
    return image.astype(np.uint8), np.array([20 * across, 20 * side]), random.uniform(-5, 5, 2)


def towards(goal, pose):
    return np.clip(0.2 * (goal - pose), -STEP, STEP)


def record_demonstrations(root, episodes):
    joints = {"dtype": "float32", "shape": (2,), "names": JOINTS}
    camera = {"dtype": "image", "shape": (SIDE, SIDE, 3), "names": ["height", "width", "channels"]}
    features = {"observation.state": joints, "action": joints, "observation.images.top": camera}
    dataset = LeRobotDataset.create("lab/pose", HZ, features, root, use_videos=False)
    random = np.random.default_rng(0)
    for _ in range(episodes):
        image, goal, pose = scene(random)
        pose, drift = pose + random.uniform(-15, 15, 2), 0
        for _ in range(2 * TICKS):
            drift = 0.5 * drift + random.normal(0, 1.5)
            move = random.normal([towards(goal, pose)[0], drift - 0.01 * pose[1]], 0.7)
            frame = {"observation.state": np.float32(pose), "action": np.float32(pose + move)}
            dataset.add_frame({**frame, "observation.images.top": image, "task": INSTRUCTION})
            pose = pose + move
        dataset.save_episode()
    dataset.finalize()


class Pose(gym.Env):
    """Its only reward comes at the end: minus the distance from the wanted pose, in degrees."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": HZ}  # noqa: RUF012
    render_mode = "rgb_array"
    action_space = gym.spaces.Box(-90, 90, (2,))
    observation_space = gym.spaces.Dict(
        agent_pos=action_space,
        pixels=gym.spaces.Dict(top=gym.spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.image, self.goal, self.pose = scene(self.np_random, 1 - 2 * ((seed or 0) % 2))
        self.ticks = 0
        return self.seen(), {}

    def step(self, action):
        self.pose, self.ticks = np.array(action), self.ticks + 1
        miss = float(np.linalg.norm(self.goal - self.pose))
        over = self.ticks == TICKS
        return self.seen(), -miss * over, False, over, {"is_success": over and miss < 8}

    def seen(self):
        return {"agent_pos": np.float32(self.pose), "pixels": {"top": self.image}}

    def render(self):
        return self.image

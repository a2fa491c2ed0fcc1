"""A Meta-World task whose object, goal or hand may be perceived off its true place."""

import warnings

import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from metaworld.policies import ENV_POLICY_MAP
from numpy.typing import NDArray

Floats = NDArray[np.float32]

CONTROL_HZ = 80
MAX_TICKS = 200
JUDGE_EVERY = (
    4  # ticks; the success flag comes with a dense reward that costs more than the physics
)
STATE_SIZE = 21  # hand, gripper, two objects' poses, goal
HAND, OBJECT, GOAL = slice(0, 3), slice(4, 7), slice(18, 21)

warnings.filterwarnings("ignore", module="metaworld")  # its experts ask for more than is allowed


class World:
    def __init__(self, task: str) -> None:
        name = f"{task}-v3"
        if name not in ALL_V3_ENVIRONMENTS:
            known = ", ".join(name.removesuffix("-v3") for name in ALL_V3_ENVIRONMENTS)
            raise SystemExit(f"Meta-World has no task {task!r}; it has {known}")
        self.shift = np.zeros(STATE_SIZE, np.float32)  # added to the perceived state
        self._expert = ENV_POLICY_MAP[name]()
        env = self._env = ALL_V3_ENVIRONMENTS[name]()
        env._partially_observable = env._freeze_rand_vec = False
        env._set_task_called = env.seeded_rand_vec = True
        env.__dict__.pop("sawyer_observation_space", None)
        self._judge, env.evaluate_state = env.evaluate_state, lambda *_: (0.0, {})
        self._settle_hand_once()
        self.reset(0)

    def _settle_hand_once(self) -> None:
        """Every reset simulates 100 ticks to bring the hand to the same place. Restore that."""
        env, parts = self._env, mujoco.mjtState.mjSTATE_INTEGRATION
        mujoco.mj_resetData(env.model, env.data)
        env._reset_hand()
        settled = np.empty(mujoco.mj_stateSize(env.model, parts))
        mujoco.mj_getState(env.model, env.data, settled, parts)

        def restore(steps: int = 0) -> None:
            mujoco.mj_setState(env.model, env.data, settled, parts)
            mujoco.mj_forward(env.model, env.data)

        env._reset_hand = restore

    def reset(self, layout: int) -> None:
        self._env.seed(layout)
        self._truth, _ = self._env.reset()

    def step(self, action: Floats) -> bool:
        """Runs a clipped action, and says whether the task is done."""
        self._truth = self._env.step(action)[0]
        due = self._env.curr_path_length % JUDGE_EVERY == 0
        return bool(due and self._judge(self._truth, action)[1]["success"])

    @property
    def hand(self) -> Floats:
        return np.array(self._truth[HAND], np.float32)

    @property
    def state(self) -> Floats:
        """As the robot perceives it."""
        state = np.concatenate([self._truth[:18], self._truth[-3:]], dtype=np.float32)
        return state + self.shift

    def expert(self) -> Floats:
        """Meta-World's scripted action, from the true state."""
        return np.array(self._expert.get_action(self._truth.copy()), np.float32).clip(-1, 1)

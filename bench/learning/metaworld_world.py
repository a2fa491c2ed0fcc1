"""A Meta-World task, with the ways in which it may differ from what a policy was trained on."""

import warnings

import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from metaworld.policies import ENV_POLICY_MAP

from bench.learning.cameras import Cameras
from bench.learning.cases import Change
from bench.learning.world import Floats, Seen, World

# In ticks. The success flag comes with a dense reward that costs more than the physics.
JUDGE_EVERY = 4
HAND, ARM, OBJECT = slice(0, 3), slice(0, 4), slice(4, 7)

warnings.filterwarnings("ignore", module="metaworld")  # its experts ask for more than is allowed


class MetaWorld(World):
    max_ticks = 200
    full_speed = 1

    def __init__(self, task: str, cameras: bool) -> None:
        """With `cameras`, the state is only the arm's own."""
        name = f"{task}-v3"
        if name not in ALL_V3_ENVIRONMENTS:
            known = ", ".join(name.removesuffix("-v3") for name in ALL_V3_ENVIRONMENTS)
            raise SystemExit(f"Meta-World has no task {task!r}; it has {known}")
        self._expert = ENV_POLICY_MAP[name]()
        env = self._env = ALL_V3_ENVIRONMENTS[name]()
        env._partially_observable = env._freeze_rand_vec = False
        env._set_task_called = env.seeded_rand_vec = True
        env.__dict__.pop("sawyer_observation_space", None)
        self._judge, env.evaluate_state = env.evaluate_state, lambda *_: (0.0, {})
        self._range = env._random_reset_space.low.copy(), env._random_reset_space.high.copy()
        self._cameras = Cameras(env.model, env.data) if cameras else None
        self._settle_hand_once()
        self.apply(Change())
        self.reset(0)

    def apply(self, change: Change) -> None:
        self._offset = change.offset * np.array([0.8, 0.6, 0], np.float32)
        cos, sin = np.cos(change.turn), np.sin(change.turn)
        self._turn = np.array([[cos, -sin], [sin, cos]], np.float32)
        self._drift = change.turn * np.array([0.3, -0.2], np.float32)
        (low, high), space = self._range, self._env._random_reset_space
        space.low, space.high = (low + share * (high - low) for share in change.region)
        if self._cameras is not None:
            self._cameras.apply(change.camera_move, change.appearance)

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
        mujoco.mj_forward(self._env.model, self._env.data)  # so that the goal is drawn in its place

    def step(self, action: Floats) -> bool:
        moved = action.copy()
        moved[:2] = self._turn @ action[:2] + self._drift
        self._truth = self._env.step(moved)[0]
        due = self._env.curr_path_length % JUDGE_EVERY == 0
        return bool(due and self._judge(self._truth, moved)[1]["success"])

    @property
    def state(self) -> Floats:
        if self._cameras is not None:
            return np.array(self._truth[ARM], np.float32)
        state = np.concatenate([self._truth[:18], self._truth[-3:]], dtype=np.float32)
        state[OBJECT] += self._offset
        return state

    def see(self) -> Seen:
        if self._cameras is None:
            return Seen(self.state)
        return Seen(self.state, *self._cameras.capture(self.hand))

    def expert(self) -> Floats:
        """Meta-World's scripted action from the true state, allowing for the turn and the drift."""
        action = np.array(self._expert.get_action(self._truth.copy()), np.float32).clip(-1, 1)
        action[:2] = self._turn.T @ (action[:2] - self._drift)
        return action.clip(-1, 1)

    @property
    def hand(self) -> Floats:
        return np.array(self._truth[HAND], np.float32)

    @property
    def target(self) -> Floats:
        return np.array(self._truth[OBJECT], np.float32)

"""`gym-pusht`, with the interface of bench/learning/world.py."""

import numpy as np
from gym_pusht.envs import PushTEnv

from bench.delay.pusht_policy import describe
from bench.learning.world import Floats

MAX_TICKS = 300  # gym-pusht's own limit


class PushT:
    def __init__(self) -> None:
        self._env = PushTEnv(obs_type="state")
        self.reset(0)

    def reset(self, layout: int) -> None:
        self._now = self._before = self._env.reset(seed=layout)[0]

    def step(self, action: Floats) -> bool:
        """Runs a clipped action, and says whether the block covers 95% of the goal."""
        self._before = self._now
        self._now, _, success, _, _ = self._env.step(tuple(action.tolist()))
        return bool(success)

    @property
    def state(self) -> Floats:
        return np.asarray(describe(self._now[None], self._before[None])[0])

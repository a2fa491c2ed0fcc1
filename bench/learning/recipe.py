"""What the benchmark asks of a way to learn, and the two that do not learn."""

import numpy as np

from bench.learning.episodes import Planner
from bench.learning.frozen import SHAPE, Frozen
from bench.learning.world import Floats


class Recipe:
    """As it stands, the frozen policy with fresh noise."""

    learns = False
    supervised = False

    def __init__(self, frozen: Frozen, seed: int) -> None:
        self.frozen = frozen
        self.random = np.random.default_rng(seed)

    def begin_episode(self, number: int) -> None:
        pass

    def plan(self, state: Floats) -> Floats:
        """The next chunk of an episode that is learned from."""
        return self.frozen.decode(state, self.random.standard_normal(SHAPE, np.float32))

    def step(self, tick: int, state: Floats, action: Floats, human: bool) -> None:
        pass

    def end_episode(self, success: bool, state: Floats) -> None:
        """Returns when all learning from the episode is done."""

    def deployed(self) -> Planner:
        """What a user who stopped now would run."""
        return self.plan

    def close(self) -> None:
        pass


class ZeroNoise(Recipe):
    def plan(self, state: Floats) -> Floats:
        return self.frozen.decode(state, np.zeros(SHAPE, np.float32))

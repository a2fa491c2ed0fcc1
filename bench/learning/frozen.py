"""The frozen policies, and the change that makes each one fail. Both are made once and cached."""

import json
import os
from functools import cached_property
from itertools import product
from pathlib import Path

import numpy as np

import nudge
from bench.learning.episodes import play
from bench.learning.training import ACTIONS, HORIZON, demonstrate, train_policy
from bench.learning.world import GOAL, HAND, OBJECT, Floats, World

CACHE = Path(os.environ.get("NUDGE_CACHE", "build")) / "bench"
SHAPE = (HORIZON, ACTIONS)

# The smallest of these shifts, in the first of these directions, at which neither fresh nor zero
# noise succeeds more than this often is the task's change. It is of the object, or where the policy
# does not depend on that, of a later part.
PARTS = (OBJECT, GOAL, HAND)
SHIFTS_METRES = (0.03, 0.045, 0.06, 0.09, 0.13)
DIRECTIONS = ((0.8, 0.6, 0.0), (-0.8, -0.6, 0.0), (0.0, 0.6, 0.8))
MOST_SUCCESS = 0.25
CALIBRATION_LAYOUTS = range(800_000, 800_024)


class Frozen:
    def __init__(self, task: str) -> None:
        self.task = task
        self.world = World(task)
        self.bundle = CACHE / "policies" / task
        if not (self.bundle / "check.safetensors").exists():
            train_policy(task, self.bundle)
        self.policy = nudge.Policy(self.bundle)

    def decode(self, state: Floats, noise: Floats) -> Floats:
        chunk: Floats = self.policy.decode(state[None], noise[None])[0]
        return chunk

    @cached_property
    def state_scaling(self) -> tuple[Floats, Floats]:
        """The mean and deviation of states in the policy's own demonstrations, for the rivals."""
        file = self.bundle / "scaling.npy"
        if not file.exists():
            states = demonstrate(World(self.task))[0].numpy()
            np.save(file, [states.mean(0), states.std(0).clip(0.01)])
        mean, scale = np.load(file)
        return mean, scale

    @cached_property
    def shift(self) -> list[float]:
        file = self.bundle / "state_shift.json"
        if not file.exists():
            file.write_text(json.dumps(self._calibrate()))
        return list(json.loads(file.read_text()))

    def _calibrate(self) -> list[float]:
        for part, metres, direction in product(PARTS, SHIFTS_METRES, DIRECTIONS):
            self.world.shift[:] = 0
            self.world.shift[part] = np.multiply(metres, direction)
            if self._fails(spread=0) and self._fails(spread=1):
                return list(self.world.shift.tolist())
        raise SystemExit(f"no shift of what the policy perceives makes {self.task} fail")

    def _fails(self, spread: float) -> bool:
        random = np.random.default_rng(0)

        def plan(state: Floats) -> Floats:
            return self.decode(state, spread * random.standard_normal(SHAPE, np.float32))

        successes = 0
        for layout in CALIBRATION_LAYOUTS:
            successes += play(self.world, layout, plan).success
            if successes > MOST_SUCCESS * len(CALIBRATION_LAYOUTS):
                return False
        return True

"""Scripted operators. Each is made for one episode and asked once a tick, before the robot acts."""

from collections import deque

import numpy as np

from bench.learning.world import Floats, World

JITTER = 0.1  # of the hand, in units of the largest move
REACTION_TICKS = (3, 7)


class Operator:
    """Never takes over."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.reaction = int(random.integers(*REACTION_TICKS))

    def wants_control(self, world: World, tick: int, last_action: Floats) -> bool:
        return False

    def act(self, world: World) -> Floats:
        action = world.expert()
        action[:3] += self.random.normal(0, JITTER, 3)
        return action


class Early(Operator):
    """Takes over within 25 ticks of every episode, and finishes it."""

    def __init__(self, random: np.random.Generator) -> None:
        super().__init__(random)
        self.start = self.reaction + int(random.integers(20))

    def wants_control(self, world: World, tick: int, last_action: Floats) -> bool:
        return tick >= self.start


class OnError(Operator):
    """Steps in when the robot moves the wrong way or stalls, and hands back after a short while."""

    TAKEOVER_TICKS = (12, 21)
    STALL_TICKS = 12
    STALL_METRES = 0.005

    def __init__(self, random: np.random.Generator) -> None:
        super().__init__(random)
        self.alarmed = 0
        self.until = 0
        self.path: deque[Floats] = deque(maxlen=self.STALL_TICKS)

    def wants_control(self, world: World, tick: int, last_action: Floats) -> bool:
        if tick < self.until:
            return True
        self.path.append(world.hand)
        self.alarmed = self.alarmed + 1 if self._going_wrong(world.expert(), last_action) else 0
        if self.alarmed > self.reaction:
            self.until = tick + int(self.random.integers(*self.TAKEOVER_TICKS))
            self.alarmed = 0
            self.path.clear()
        return tick < self.until

    def _going_wrong(self, wanted: Floats, done: Floats) -> bool:
        away = np.linalg.norm(wanted[:3]) > 0.15 and wanted[:3] @ done[:3] < 0
        stalled = (
            len(self.path) == self.STALL_TICKS
            and np.linalg.norm(self.path[-1] - self.path[0]) < self.STALL_METRES
        )
        return bool(away or stalled or abs(wanted[3] - done[3]) > 0.8)


class Needless(OnError):
    """Also takes over for no reason, in half of the episodes."""

    def __init__(self, random: np.random.Generator) -> None:
        super().__init__(random)
        self.whim = int(random.integers(5, 40)) if random.random() < 0.5 else None

    def wants_control(self, world: World, tick: int, last_action: Floats) -> bool:
        if tick == self.whim:
            self.until = tick + int(self.random.integers(*self.TAKEOVER_TICKS))
        return super().wants_control(world, tick, last_action)


class Clumsy(Needless):
    """Also pulls to one side whenever it has control."""

    def act(self, world: World) -> Floats:
        return super().act(world) + np.array([0.4, 0, 0.2, 0], np.float32)


class Demonstrator(Operator):
    """Has control from the first tick."""

    def wants_control(self, world: World, tick: int, last_action: Floats) -> bool:
        return True


OPERATORS = {
    "early": Early,
    "on-error": OnError,
    "needless": Needless,
    "clumsy": Clumsy,
    "demonstrator": Demonstrator,
}

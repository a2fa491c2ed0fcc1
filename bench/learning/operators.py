"""Scripted operators. Each is made for one episode and asked once a tick, before the robot acts."""

from collections import deque

import numpy as np

from bench.learning.world import Floats, World

JITTER = 0.1  # of the hand, as a share of full speed
REACTION_TICKS = (3, 7)

# A script can jam the gripper against the object. A person would let go, back off and try again.
JAM_TICKS, JAM_METRES = 8, 0.008
RETREAT_TICKS = 8


def _stands_still(path: deque[Floats], metres: float) -> bool:
    return len(path) == path.maxlen and bool(np.linalg.norm(path[-1] - path[0]) < metres)


class Operator:
    """Never takes over."""

    def __init__(self, random: np.random.Generator) -> None:
        self.random = random
        self.reaction = int(random.integers(*REACTION_TICKS))
        self._driven: deque[Floats] = deque(maxlen=JAM_TICKS)
        self._retreat = 0

    def wants_control(self, world: World, tick: int, last_action: Floats) -> bool:
        return False

    def gives_up(self) -> bool:
        return False

    def act(self, world: World) -> Floats:
        action = world.expert()
        self._driven.append(world.hand)
        if _stands_still(self._driven, JAM_METRES):
            self._retreat = RETREAT_TICKS
        if self._retreat > 0:
            self._retreat -= 1
            self._driven.clear()
            action = np.array([0, 0, 0.5 * world.full_speed, -1], np.float32)
        action[:3] += self.random.normal(0, JITTER * world.full_speed, 3)
        return action


class Early(Operator):
    """Takes over within 25 ticks of every episode, and finishes it."""

    def __init__(self, random: np.random.Generator) -> None:
        super().__init__(random)
        self.start = self.reaction + int(random.integers(20))

    def wants_control(self, world: World, tick: int, last_action: Floats) -> bool:
        return tick >= self.start


class OnError(Operator):
    """Steps in when the robot stalls, moves the wrong way or misuses its gripper. It stays until
    the hard part is past, which is when it has the object under control and has moved it. If it
    cannot get that far, it ends the episode as a failure."""

    STALL_TICKS = 12
    STALL_METRES = 0.005
    PROGRESS_METRES = 0.05
    PATIENCE_TICKS = 80

    def __init__(self, random: np.random.Generator) -> None:
        super().__init__(random)
        self.ready = 0  # ticks for which it has wanted to press the pedal, or to release it
        self.held = 0  # ticks of this takeover
        self.found_at: Floats | None = None  # the object, when this takeover began
        self.path: deque[Floats] = deque(maxlen=self.STALL_TICKS)

    def wants_control(self, world: World, tick: int, last_action: Floats) -> bool:
        if self.found_at is None:
            due = self.sees_error(world, tick, last_action)
        else:
            due = bool(np.linalg.norm(world.target - self.found_at) > self.PROGRESS_METRES)
        self.ready = self.ready + 1 if due else 0
        if self.ready > self.reaction:
            self.found_at = world.target if self.found_at is None else None
            self.ready = 0
            self.path.clear()
        self.held = 0 if self.found_at is None else self.held + 1
        return self.held > 0

    def gives_up(self) -> bool:
        return self.held >= self.PATIENCE_TICKS

    def sees_error(self, world: World, tick: int, done: Floats) -> bool:
        self.path.append(world.hand)
        wanted = world.expert()
        away = np.linalg.norm(wanted[:3]) > 0.15 * world.full_speed and wanted[:3] @ done[:3] < 0
        stalled = _stands_still(self.path, self.STALL_METRES)
        return bool(away or stalled or abs(wanted[3] - done[3]) > 0.8)


class Needless(OnError):
    """Also takes over for no reason, in half of the episodes."""

    def __init__(self, random: np.random.Generator) -> None:
        super().__init__(random)
        self.whim = int(random.integers(5, 40)) if random.random() < 0.5 else None

    def sees_error(self, world: World, tick: int, done: Floats) -> bool:
        on_a_whim = self.whim is not None and 0 <= tick - self.whim <= self.reaction
        return super().sees_error(world, tick, done) or on_a_whim


class Clumsy(Needless):
    """Also pulls to one side whenever it has control."""

    def act(self, world: World) -> Floats:
        return super().act(world) + world.full_speed * np.array([0.4, 0, 0.2, 0], np.float32)


OPERATORS = {"on-error": OnError, "early": Early, "needless": Needless, "clumsy": Clumsy}

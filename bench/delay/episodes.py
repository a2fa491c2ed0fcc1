"""Episodes under a fixed delay. Every method gets the same executor, layouts and draws."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

import nudge
from bench.delay.rtc import Rtc
from bench.learning.world import Floats
from nudge.policy import PrefixSolver

METHODS = ("naive", "rtc", "paint", "nudge")
SOLVERS: dict[str, PrefixSolver] = {"naive": "none", "paint": "paper", "nudge": "default"}


class Simulator(Protocol):
    def reset(self, layout: int) -> None: ...
    def step(self, action: Floats) -> bool: ...
    @property
    def state(self) -> Floats: ...


@dataclass(frozen=True)
class Played:
    """Means over an episode's replans but the first. Distances are in the policy's scaled units,
    on the raw decode."""

    success: float
    gap: float  # RMS between the chunk's first rows and the committed ones
    jump: float  # RMS between the first new row and the row that ran before it
    calls: float
    ms: float  # of processor time
    fallbacks: float


class Task:
    def __init__(
        self, world: Simulator, bundle: Path, max_ticks: int, limits: tuple[float, float]
    ) -> None:
        self.world, self.max_ticks, self.limits = world, max_ticks, limits
        self.policy, self.rtc = nudge.Policy(bundle), Rtc(bundle)

    def play(
        self, method: str, delay: int, layout: int, draw: Callable[[Floats], Floats] | None = None
    ) -> Played:
        spec, random = self.policy.spec, np.random.default_rng(layout)
        shape = (spec.horizon, spec.noise_width)
        executor = nudge.ChunkExecutor(self.policy.bundle, delay=delay)
        self.world.reset(layout)
        rest = np.empty((0, spec.action_size), np.float32)
        action: Floats | None = None
        replans, success = [], False
        for _ in range(self.max_ticks):
            if (request := executor.begin_tick()) is not None:
                state, committed = self.world.state, executor.committed
                noise = draw(state) if draw else random.standard_normal(shape, np.float32)
                start = time.thread_time()
                rest, calls, fell_back = self._plan(method, state, noise, committed, rest)
                ms = 1e3 * (time.thread_time() - start)
                executor.accept(request, rest, blend=fell_back)
                if action is not None:
                    rows = len(committed)
                    gap = self._distance(rest[:rows], committed) if rows else 0
                    jump = self._distance(rest[rows], committed[-1] if rows else action)
                    replans.append((gap, jump, calls, ms, fell_back))
            action, rest = executor.next_action(), rest[1:]
            assert action is not None
            if success := self.world.step(action.clip(*self.limits)):
                break
        return Played(success, *np.mean(replans, 0).tolist())

    def _plan(
        self, method: str, state: Floats, noise: Floats, committed: Floats, rest: Floats
    ) -> tuple[Floats, int, bool]:
        if method == "rtc":  # a backward pass counts as one call
            chunk = self.rtc.decode(state, noise, rest, len(committed))
            return chunk, 2 * self.rtc.policy.steps, False
        plan = self.policy.continue_from(state, noise, committed, solver=SOLVERS[method])
        return plan.chunk, plan.calls, plan.fell_back

    def _distance(self, a: Floats, b: Floats) -> float:
        return float(np.sqrt(np.mean(np.square((a - b) / self.rtc.scale))))

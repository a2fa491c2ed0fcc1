"""What the benchmark asks of a way to learn, and the two that do not learn."""

from dataclasses import dataclass
from itertools import groupby

import torch
from torch import Tensor

from bench.learning.episodes import Planner, Result, Tick
from bench.learning.frozen import Frozen, noise_planner
from bench.learning.training import Windows
from bench.learning.world import Floats, Seen


class Method:
    """As it stands, the frozen policy with fresh noise. A subclass's settings are attributes."""

    learns = False
    spread = 1.0

    def __init__(self, frozen: Frozen, seed: int) -> None:
        self.frozen, self.policy = frozen, frozen.policy
        self.shape = (self.policy.horizon, self.policy.noise_width)
        torch.manual_seed(seed)

    def begin_episode(self, supervised: bool) -> None:
        pass

    def plan(self, seen: Seen) -> Floats:
        """The next rows of an episode that is learned from."""
        return self.latest()(seen)

    def step(self, tick: Tick) -> None:
        pass

    def end_episode(self, result: Result, last: Seen) -> None:
        pass

    def latest(self) -> Planner:
        """The newest result of learning."""
        return noise_planner(self.policy, self.spread)

    def pulled(self) -> Planner | None:
        """What a user who stopped now would be given, if that is something else."""
        return None

    def close(self) -> None:
        pass


class ZeroNoise(Method):
    spread = 0.0


@dataclass(frozen=True)
class Stretch:
    """Consecutive ticks under the operator, or under the policy."""

    takeover: bool
    windows: Windows  # one for each tick of a takeover, or for each of the policy's chunks
    noise: Tensor | None  # of the policy's chunks


class Recording(Method):
    """Records each episode, and learns at its end. Its learning time is not charged."""

    learns = True

    def learn(self, stretches: list[Stretch], success: bool, last: Seen) -> None:
        raise NotImplementedError

    def act(self, seen: Seen, explore: bool) -> tuple[Floats, Tensor]:
        """The rows to execute, and the noise that they came from."""
        raise NotImplementedError

    def begin_episode(self, supervised: bool) -> None:
        self._ticks: list[Tick] = []
        self._noise: list[Tensor] = []

    def plan(self, seen: Seen) -> Floats:
        with torch.no_grad():
            rows, noise = self.act(seen, explore=True)
        self._noise.append(noise)
        return rows

    def step(self, tick: Tick) -> None:
        self._ticks.append(tick)

    def end_episode(self, result: Result, last: Seen) -> None:
        stretches, noises = [], iter(self._noise)
        for takeover, group in groupby(self._ticks, lambda tick: tick.takeover):
            ticks = list(group)
            starts = [i for i, tick in enumerate(ticks) if takeover or tick.replan]
            seen, actions = [ticks[i].seen for i in starts], [tick.action for tick in ticks]
            windows = Windows.of(seen, actions, self.policy.horizon, starts)
            noise = None if takeover else torch.stack([next(noises) for _ in starts])
            stretches.append(Stretch(takeover, windows, noise))
        self.learn(stretches, result.success, last)

    def latest(self) -> Planner:
        return torch.no_grad()(lambda seen: self.act(seen, explore=False)[0])

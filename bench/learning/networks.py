"""The rivals' building blocks, in plain PyTorch."""

import copy
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bench.learning.frozen import Frozen
from bench.learning.world import STATE_SIZE

WIDTH = 256


class Table:
    """Rows of flat columns, to draw batches from."""

    def __init__(self) -> None:
        self._rows: list[list[Any]] = []
        self._columns: list[Tensor] = []

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, *values: Any) -> None:
        self._rows.append([np.asarray(value, np.float32).ravel() for value in values])
        self._columns = []

    def sample(self, count: int) -> list[Tensor]:
        if not self._columns:
            self._columns = [torch.tensor(np.array(c)) for c in zip(*self._rows, strict=True)]
        rows = torch.randint(len(self), (count,))
        return [column[rows] for column in self._columns]


class Model:
    """A three-layer MLP of the standardised state, with Adam. Its output starts at zero."""

    def __init__(self, frozen: Frozen, outputs: int, rate: float, more_inputs: int = 0) -> None:
        self.mean, self.scale = map(torch.from_numpy, frozen.state_scaling)
        last = nn.Linear(WIDTH, outputs)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        first = nn.Linear(STATE_SIZE + more_inputs, WIDTH)
        self.network = nn.Sequential(first, nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), last)
        self.optimiser = torch.optim.Adam(self.network.parameters(), rate, fused=True)

    def __call__(self, state: Tensor, *more: Tensor) -> Tensor:
        x = torch.cat([((state - self.mean) / self.scale).clamp(-10, 10), *more], 1)
        # As in nudge's learner, the hidden layers use bfloat16 where it is native.
        with torch.autocast("cpu", enabled=len(x) > 1 and torch.cpu._is_avx512_bf16_supported()):
            hidden = self.network[:-1](x)
        y: Tensor = self.network[-1](hidden.float())
        return y

    def descend(self, loss: Tensor) -> None:
        self.optimiser.zero_grad()
        loss.backward(inputs=list(self.network.parameters()))  # type: ignore[no-untyped-call]
        self.optimiser.step()


class SoftActorCritic:
    """With a tanh-Gaussian actor, twin critics and a learned temperature."""

    TARGET_RATE = 0.005
    actor_rate = 1e-4

    def __init__(self, frozen: Frozen, size: int, bound: float, discount: float) -> None:
        self.size, self.bound, self.discount = size, bound, discount
        self.actor = Model(frozen, 2 * size, self.actor_rate)
        self.critics = [Model(frozen, 1, 3e-4, size) for _ in range(2)]
        self.targets = copy.deepcopy(self.critics)
        self.log_temperature = torch.tensor(math.log(1e-3), requires_grad=True)
        self.tuner = torch.optim.Adam([self.log_temperature], 3e-4)

    def mean(self, state: Tensor) -> Tensor:
        return self.bound * self.actor(state)[:, : self.size].tanh()

    def draw(self, state: Tensor) -> tuple[Tensor, Tensor]:
        """Noise and its log-density."""
        mean, log_spread = self.actor(state).chunk(2, 1)
        log_spread = (log_spread - 1.5).clamp(-5, 1)
        epsilon = torch.randn_like(mean)
        unit = (mean + log_spread.exp() * epsilon).tanh()
        log_density = -epsilon.square() / 2 - log_spread - 0.919 - (1.000001 - unit.square()).log()
        return self.bound * unit, log_density.sum(1, keepdim=True)

    def update(
        self, state: Tensor, noise: Tensor, reward: Tensor, goes_on: Tensor, next_state: Tensor
    ) -> None:
        temperature = self.log_temperature.detach().exp()
        with torch.no_grad():
            drawn, log_density = self.draw(next_state)
            value = torch.minimum(*(target(next_state, drawn) for target in self.targets))
            wanted = reward + self.discount * goes_on * (value - temperature * log_density)
        for critic in self.critics:
            critic.descend((critic(state, noise) - wanted).square().mean())
        drawn, log_density = self.draw(state)
        value = torch.minimum(*(critic(state, drawn) for critic in self.critics))
        self.actor.descend((temperature * log_density - value).mean())
        self.log_temperature.grad = self.size - log_density.detach().mean()
        self.tuner.step()
        with torch.no_grad():
            for target, critic in zip(self.targets, self.critics, strict=True):
                parameters = (list(model.network.parameters()) for model in (target, critic))
                torch._foreach_lerp_(*parameters, self.TARGET_RATE)  # type: ignore[call-overload]

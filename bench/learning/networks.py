"""The building blocks of the baselines that leave the policy frozen, in plain PyTorch."""

import copy
import math

import torch
from torch import Tensor, nn

WIDTH = 256
BATCH = 256


class Table:
    """Columns of rows, to draw batches from."""

    def __init__(self) -> None:
        self.columns: list[Tensor] = []

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def add(self, *columns: Tensor) -> None:
        new = [column.float().reshape(len(column), column[0:1].numel()) for column in columns]
        if len(new[0]) > 0:
            self.columns = [*map(torch.cat, zip(self.columns, new, strict=False))] or new

    def sample(self, count: int = BATCH) -> list[Tensor]:
        rows = torch.randint(len(self), (count,))
        return [column.index_select(0, rows) for column in self.columns]


class Model:
    """A three-layer MLP with Adam. Its output starts at zero."""

    def __init__(self, inputs: int, outputs: int, rate: float) -> None:
        last = nn.Linear(WIDTH, outputs)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        first = nn.Linear(inputs, WIDTH)
        self.network = nn.Sequential(first, nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), last)
        self._hidden = self.network[:-1]
        self.optimiser = torch.optim.Adam(self.network.parameters(), rate, fused=True)

    def __call__(self, *inputs: Tensor) -> Tensor:
        x = torch.cat(inputs, 1)
        with torch.autocast("cpu", enabled=len(x) > 1 and torch.cpu._is_avx512_bf16_supported()):
            hidden = self._hidden(x)
        y: Tensor = self.network[-1](hidden.float())
        return y

    def descend(self, loss: Tensor, optimiser: torch.optim.Adam | None = None) -> None:
        optimiser = optimiser or self.optimiser
        optimiser.zero_grad()
        loss.backward(inputs=list(self.network.parameters()))  # type: ignore[no-untyped-call]
        optimiser.step()


class SoftActorCritic:
    """With a tanh-Gaussian actor, twin critics and a learned temperature."""

    TARGET_RATE = 0.005
    DISCOUNT = 0.99

    def __init__(self, inputs: int, size: int, bound: float, actor_rate: float) -> None:
        self.size, self.bound = size, bound
        self.actor = Model(inputs, 2 * size, actor_rate)
        self.critics = [Model(inputs + size, 1, 3e-4) for _ in range(2)]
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
            wanted = reward + self.DISCOUNT * goes_on * (value - temperature * log_density)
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

"""DAgger on the policy's own weights, redeployed every ten episodes as LeRobot's users do."""

import copy

import torch
from torch import Tensor

from bench.learning.frozen import Frozen
from bench.learning.method import Recording, Stretch
from bench.learning.training import Windows, fit
from bench.learning.world import Floats, Seen


class FineTuning(Recording):
    """It runs with zero noise once it has been fine-tuned, which does better than fresh noise."""

    every = 10  # episodes
    updates = 300
    rate = 1e-3

    # The Franka policies take their state in metres and have weights ten times the usual size. A
    # rate of 1e-4 already moves their actions by as much as the actions themselves vary.
    franka_rate = 1e-5

    # Of each batch, beside a share of 1 for the corrections.
    own_share = 0.5  # the robot's own chunks in episodes that succeeded
    demonstration_share = 0.5

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.policy = copy.deepcopy(frozen.policy)
        self.corrections, self.own = list[Windows](), list[Windows]()
        self.episodes = 0

    def act(self, seen: Seen, explore: bool) -> tuple[Floats, Tensor]:
        noise = torch.randn(self.shape) if self.episodes < self.every else torch.zeros(self.shape)
        return self.policy.act(self.policy.look(seen)[0], noise), noise

    def learn(self, stretches: list[Stretch], success: bool, last: Seen) -> None:
        self.episodes += 1
        self.corrections += [stretch.windows for stretch in stretches if stretch.takeover]
        if success and not stretches[-1].takeover:  # what came before a takeover was a mistake
            self.own.append(stretches[-1].windows)
        if self.episodes % self.every or not self.corrections:
            return
        mix = [(Windows.join(self.corrections), 1.0)]
        if self.own and self.own_share:
            mix.append((Windows.join(self.own), self.own_share))
        if self.demonstration_share and self.frozen.demonstrations is not None:
            mix.append((self.frozen.demonstrations, self.demonstration_share))
        rate = self.franka_rate if self.frozen.case.suite == "franka" else self.rate
        fit(self.policy, mix, self.updates, rate)

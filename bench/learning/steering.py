"""The published ways to adapt a frozen policy, written from their descriptions."""

import torch
from torch import Tensor

from bench.learning.frozen import Frozen
from bench.learning.method import Recording, Stretch
from bench.learning.networks import BATCH, Model, SoftActorCritic, Table
from bench.learning.policies import STEPS, FlowPolicy, stack
from bench.learning.training import Windows
from bench.learning.world import ACTIONS, Floats, Seen

SCALING_WINDOWS = 1024


class Steering(Recording):
    """Its networks see the policy's features, standardised on the policy's own demonstrations or
    else on the first episode. It leaves the policy alone until it has learned something."""

    rate = 1e-4
    updates = 100  # after an episode with corrections

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.trained = False
        self.size = self.policy.horizon * ACTIONS
        self.inputs = self.policy.look(frozen.world.see())[1].shape[1]
        self._scaling: tuple[Tensor, Tensor] | None = None
        if frozen.demonstrations is not None:
            self.encode(frozen.demonstrations.sample(SCALING_WINDOWS))

    def encode(self, seen: Windows | Seen) -> tuple[Tensor, Tensor]:
        """Contexts and standardised features."""
        batch = stack([seen]) if isinstance(seen, Seen) else (seen.states, seen.pixels)
        with torch.no_grad():
            context, features = self.policy.encode(*batch)
        if self._scaling is None:
            self._scaling = features.mean(0), features.std(0, correction=0).clamp_min(0.05)
        return context, ((features - self._scaling[0]) / self._scaling[1]).clamp(-10, 10)

    def steer(self, features: Tensor, explore: bool) -> Tensor:
        """Flat noise for the real action columns."""
        raise NotImplementedError

    def padded(self, noise: Tensor) -> Tensor:
        """The padding's noise is left as the policy knows it."""
        whole = torch.randn(len(noise), *self.shape)
        whole[..., :ACTIONS] = noise.reshape(len(noise), -1, ACTIONS)
        return whole

    def act(self, seen: Seen, explore: bool) -> tuple[Floats, Tensor]:
        if not self.trained:
            context, noise = self.policy.look(seen)[0], torch.randn(self.shape)
        else:
            context, features = self.encode(seen)
            noise = self.padded(self.steer(features, explore))[0]
        return self.policy.act(context, noise), noise[:, :ACTIONS].flatten()


@torch.no_grad()
def invert(
    policy: FlowPolicy, context: Tensor, chunks: Tensor, iterations: int
) -> tuple[Tensor, Tensor]:
    """Fixed-point inversion, to flat noise and its round-trip error. The padding follows the path
    that it takes in a draft decode."""
    path = [torch.randn(len(chunks), policy.horizon, policy.noise_width)]
    for step in range(STEPS - 1):
        path.append(path[-1] + policy.move(context, path[-1], step))
    after = chunks
    for step, x in reversed(list(enumerate(path))):
        x[..., :ACTIONS] = after
        for _ in range(iterations):
            x[..., :ACTIONS] = after - policy.move(context, x, step)[..., :ACTIONS]
        after = x[..., :ACTIONS]
    error = (policy.decode(context, path[0]) - chunks).square().mean((1, 2))
    return after.flatten(1).nan_to_num(), error


class FlowDagger(Steering):
    """Regression on inverted corrections, with half of each batch from the robot's own chunks."""

    bound = 3.0
    most_error = 1e-3

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.actor = Model(self.inputs, self.size, self.rate)
        self.corrections, self.own = Table(), Table()

    def steer(self, features: Tensor, explore: bool) -> Tensor:
        return self.bound * (self.actor(features) / self.bound).tanh()

    def learn(self, stretches: list[Stretch], success: bool, last: Seen) -> None:
        for stretch in stretches:
            context, features = self.encode(stretch.windows)
            if stretch.noise is None:
                noise, error = invert(self.policy, context, stretch.windows.chunks, 5)
                kept = error <= self.most_error
                self.corrections.add(features[kept], noise[kept])
            elif success and stretch is stretches[-1]:
                self.own.add(features, stretch.noise)
        tables = [table for table in (self.corrections, self.own) if table]
        for _ in range(self.updates if self.corrections else 0):
            halves = [table.sample(BATCH // len(tables)) for table in tables]
            features, noise = (torch.cat(column) for column in zip(*halves, strict=True))
            self.actor.descend((self.steer(features, False) - noise).square().mean())
            self.trained = True


class Residual(Steering):
    """Adds a learned residual to the actions that zero noise gives."""

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.actor = Model(self.inputs, self.size, self.rate)
        self.examples = Table()

    def _base(self, context: Tensor) -> Tensor:
        with torch.no_grad():
            return self.policy.decode(context, torch.zeros(len(context), *self.shape))

    def act(self, seen: Seen, explore: bool) -> tuple[Floats, Tensor]:
        if not self.trained:
            return super().act(seen, explore)
        context, features = self.encode(seen)
        chunk = self._base(context)[0] + self.actor(features).view(-1, ACTIONS)
        return chunk[: self.policy.execute].numpy(), torch.zeros(self.size)

    def learn(self, stretches: list[Stretch], success: bool, last: Seen) -> None:
        for stretch in stretches:
            if stretch.takeover or (success and stretch is stretches[-1]):
                windows = stretch.windows
                context, features = self.encode(windows)
                mask = windows.mask.expand_as(windows.chunks)
                self.examples.add(features, windows.chunks - self._base(context), mask)
                self.trained |= stretch.takeover
        for _ in range(self.updates if self.trained else 0):
            features, residuals, mask = self.examples.sample()
            self.actor.descend(((self.actor(features) - residuals).square() * mask).mean())


class UniSteer(Steering):
    """As its paper has it, with noise for the whole chunk: SFT and then SAC after each episode."""

    bound = 2.5
    actor_rate = 1e-4
    sac_updates = 1  # for each new transition

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.sac = SoftActorCritic(self.inputs, self.size, self.bound, self.actor_rate)
        self.sft = torch.optim.Adam(self.sac.actor.network.parameters(), self.rate, fused=True)
        self.corrections, self.replay = Table(), Table()

    def steer(self, features: Tensor, explore: bool) -> Tensor:
        return self.sac.draw(features)[0] if explore else self.sac.mean(features)

    def learn(self, stretches: list[Stretch], success: bool, last: Seen) -> None:
        seen, taken, goes_on = [], [], []
        for stretch in stretches:
            context, features = self.encode(stretch.windows)
            noise = stretch.noise
            if noise is None:
                noise = invert(self.policy, context, stretch.windows.chunks, 16)[0]
                self.corrections.add(features, noise.clamp_(-self.bound, self.bound))
                features, noise = (rows[:: self.policy.execute] for rows in (features, noise))
            seen.append(features)
            taken.append(noise.clamp(-self.bound, self.bound))
            # What a takeover rescued earns nothing.
            ends = success if stretch is stretches[-1] else not stretch.takeover
            goes_on += [True] * (len(features) - 1) + [not ends]
        states = torch.cat([*seen, self.encode(last)[1]])
        reward = torch.zeros(len(goes_on))
        reward[-1] = success
        self.replay.add(states[:-1], torch.cat(taken), reward, torch.tensor(goes_on), states[1:])
        for _ in range(self.updates if any(stretch.takeover for stretch in stretches) else 0):
            features, noise = self.corrections.sample()
            self.sac.actor.descend((self.sac.mean(features) - noise).square().mean(), self.sft)
        for _ in range(round(self.sac_updates * len(goes_on))):
            self.sac.update(*self.replay.sample())
        self.trained = True


class Dsrl(UniSteer):
    """SAC at DSRL's rate of updates once nobody supervises. It has no use for corrections, so it is
    given UniSteer's start, which is more than its paper has."""

    def begin_episode(self, supervised: bool) -> None:
        super().begin_episode(supervised)
        self.sac_updates = 1 if supervised else 20

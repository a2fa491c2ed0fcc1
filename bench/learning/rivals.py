"""The published recipes, at width 256. docs/benchmarks.md says what they have in common."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from bench.learning.episodes import Planner
from bench.learning.frozen import SHAPE, Frozen
from bench.learning.networks import Model, SoftActorCritic, Table
from bench.learning.recipe import Recipe
from bench.learning.training import ACTIONS, EXECUTE, HORIZON
from bench.learning.world import Floats

SIZE = HORIZON * ACTIONS
DISCOUNT = 0.99


@dataclass
class Chunk:
    state: Floats
    noise: Floats | None  # None for a correction, until it is inverted
    human: bool
    actions: list[Floats] = field(default_factory=list)  # of a correction, `horizon` rows
    error: float = 0


class Rival(Recipe):
    """Logs an episode as chunks, a window for each chunk of a takeover, and learns at its end."""

    learns = True
    supervised = True
    iterations = 16
    rate = 1e-4  # of their regression: the best that was tried for each of them

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        torch.manual_seed(seed)
        self.trained = False

    def noise(self, state: Tensor, explore: bool) -> Tensor:
        raise NotImplementedError

    def learn(self, chunks: list[Chunk], success: bool, last_state: Floats) -> None:
        raise NotImplementedError

    def _draw(self, state: Floats, explore: bool) -> Floats:
        if not self.trained:
            return self.random.standard_normal(SHAPE, np.float32)
        with torch.no_grad():
            return self.noise(torch.from_numpy(state)[None], explore).reshape(SHAPE).numpy()

    def begin_episode(self, number: int) -> None:
        self.chunks: list[Chunk] = []
        self.takeover: list[Chunk] = []
        self.takeover_ticks = 0

    def plan(self, state: Floats) -> Floats:
        noise = self._draw(state, explore=True)
        self.chunks.append(Chunk(state, noise, human=False))
        return self.frozen.decode(state, noise)

    def step(self, tick: int, state: Floats, action: Floats, human: bool) -> None:
        if not human:
            self.takeover, self.takeover_ticks = [], 0
            return
        if self.takeover_ticks % EXECUTE == 0:
            self.takeover.append(Chunk(state, None, human=True))
            self.chunks.append(self.takeover[-1])
        self.takeover_ticks += 1
        for chunk in self.takeover:
            if len(chunk.actions) < HORIZON:
                chunk.actions.append(action)

    def end_episode(self, success: bool, state: Floats) -> None:
        if corrections := [chunk for chunk in self.chunks if chunk.human]:
            for chunk in corrections:
                chunk.actions += chunk.actions[-1:] * (HORIZON - len(chunk.actions))
            inverted = self.frozen.policy.invert(
                np.array([chunk.state for chunk in corrections]),
                np.array([chunk.actions for chunk in corrections]),
                plain_iterations=self.iterations,
            )
            for chunk, noise, error in zip(
                corrections, inverted.noise, inverted.error, strict=True
            ):
                chunk.noise, chunk.error = noise, float(error)
        self.learn(self.chunks, success, state)

    def deployed(self) -> Planner:
        return lambda state: self.frozen.decode(state, self._draw(state, explore=False))


def updates_for(samples: int) -> int:
    """UniSteer's ten for each new sample, and no fewer than nudge's own least."""
    return max(100, 10 * samples)


class FlowDagger(Rival):
    iterations = 5

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.actor = Model(frozen, SIZE, self.rate)
        self.corrections, self.unaided = Table(), Table()

    def noise(self, state: Tensor, explore: bool) -> Tensor:
        return 3 * self.actor(state).tanh()

    def learn(self, chunks: list[Chunk], success: bool, last_state: Floats) -> None:
        kept = [chunk for chunk in chunks if chunk.human and chunk.error <= 1e-3]
        for chunk in kept:
            self.corrections.add(chunk.state, chunk.noise)
        for chunk in chunks:
            if success and not chunk.human:
                self.unaided.add(chunk.state, chunk.noise)
        tables = [table for table in (self.corrections, self.unaided) if table]
        for _ in range(updates_for(len(kept)) if self.corrections else 0):
            halves = [table.sample(256 // len(tables)) for table in tables]
            states, noise = (torch.cat(column) for column in zip(*halves, strict=True))
            self.actor.descend((self.noise(states, False) - noise).square().mean())
            self.trained = True


class Nsl(Rival):
    TEMPERATURE = 0.1
    MOST_WEIGHT = 20

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.actor, self.value = Model(frozen, SIZE, self.rate), Model(frozen, 1, 1e-3)
        self.corrections, self.successes, self.returns = Table(), Table(), Table()

    def noise(self, state: Tensor, explore: bool) -> Tensor:
        mean = self.actor(state)
        return mean + 0.3 * torch.randn_like(mean) if explore else mean

    def learn(self, chunks: list[Chunk], success: bool, last_state: Floats) -> None:
        for left, chunk in enumerate(reversed(chunks)):
            earned = success * DISCOUNT**left
            self.returns.add(chunk.state, earned)
            if chunk.human:
                self.corrections.add(chunk.state, chunk.noise)
            elif success:
                self.successes.add(chunk.state, chunk.noise, earned)
        for _ in range(len(chunks)):
            states, returns = self.returns.sample(256)
            self.value.descend((self.value(states) - returns).square().mean())
        for _ in range(updates_for(sum(c.human for c in chunks)) if self.corrections else 0):
            states, noise = self.corrections.sample(128)
            loss = (self.actor(states) - noise).square().mean()
            if self.successes:
                states, noise, returns = self.successes.sample(128)
                with torch.no_grad():
                    advantage = returns - self.value(states)
                    weight = (advantage / self.TEMPERATURE).exp().clamp_max(self.MOST_WEIGHT)
                loss = loss + (weight * (self.actor(states) - noise).square()).mean()
            self.actor.descend(loss)
            self.trained = True


class UniSteer(Rival):
    """One row of noise, repeated over the chunk: SFT and then SAC after each episode."""

    bound = 2.5
    sac_updates = 1  # for each new transition

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.sac = SoftActorCritic(frozen, ACTIONS, self.bound, DISCOUNT)
        self.sft = torch.optim.Adam(self.sac.actor.network.parameters(), self.rate, fused=True)
        self.corrections, self.replay = Table(), Table()

    def noise(self, state: Tensor, explore: bool) -> Tensor:
        row = self.sac.draw(state)[0] if explore else self.sac.mean(state)
        return row.repeat(1, HORIZON)

    def learn(self, chunks: list[Chunk], success: bool, last_state: Floats) -> None:
        for chunk, after in zip(chunks, [*chunks[1:], None], strict=True):
            assert chunk.noise is not None
            row = chunk.noise[:EXECUTE].mean(0).clip(-self.bound, self.bound)
            if chunk.human:
                self.corrections.add(chunk.state, row)
            won = after is None and success
            rescued = after is not None and after.human and not chunk.human
            next_state = last_state if after is None else after.state
            self.replay.add(chunk.state, row, won, not (won or rescued), next_state)
        fresh = sum(chunk.human for chunk in chunks)
        for _ in range(updates_for(fresh) if fresh else 0):
            states, rows = self.corrections.sample(256)
            self.sft.zero_grad()
            (self.sac.mean(states) - rows).square().mean().backward()  # type: ignore[no-untyped-call]
            self.sft.step()
        for _ in range(self.sac_updates * len(chunks)):
            self.sac.update(*self.replay.sample(256))
        self.trained = True


class Dsrl(UniSteer):
    supervised = False
    bound = 1.5
    sac_updates = 20


class ResidualDagger(Rival):
    """Adds a learned residual to the actions that zero noise gives."""

    iterations = 1  # it uses no noise

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.actor = Model(frozen, SIZE, self.rate)
        self.corrections = Table()

    def _base(self, state: Floats) -> Floats:
        return self.frozen.decode(state, np.zeros(SHAPE, np.float32))

    def plan(self, state: Floats) -> Floats:
        with torch.no_grad():
            residual: Floats = self.actor(torch.from_numpy(state)[None]).reshape(SHAPE).numpy()
        return self._base(state) + residual

    def learn(self, chunks: list[Chunk], success: bool, last_state: Floats) -> None:
        for chunk in chunks:
            self.corrections.add(chunk.state, np.array(chunk.actions) - self._base(chunk.state))
        for _ in range(updates_for(len(chunks)) if chunks else 0):
            states, residuals = self.corrections.sample(256)
            self.actor.descend((self.actor(states) - residuals).square().mean())

    def deployed(self) -> Planner:
        return self.plan

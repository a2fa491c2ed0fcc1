"""Demonstrations, and flow matching on them. It trains the policies and fine-tunes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bench.learning.policies import FlowPolicy, stack
from bench.learning.world import ACTIONS, Floats, Seen, World

FIRST_LAYOUT = 900_000
BATCH = 64
DRAWS = 4  # of noise and time for each observation, whose encoding is the costly part


@dataclass(frozen=True)
class Windows:
    """Observations, each with the chunk that followed it."""

    states: Tensor
    pixels: Tensor
    chunks: Tensor  # [count, horizon, actions]
    mask: Tensor  # [count, horizon, 1]: the rows that were recorded; the rest repeat the last

    @classmethod
    def of(
        cls, seen: Sequence[Seen], actions: Sequence[Floats], horizon: int, starts: Sequence[int]
    ) -> "Windows":
        """A window for each of `seen`, from its place in `starts` among the actions."""
        rows = torch.tensor(starts)[:, None] + torch.arange(horizon)
        chunks = torch.from_numpy(np.stack(actions))[rows.clamp_max(len(actions) - 1)]
        return cls(*stack(seen), chunks, (rows < len(actions)).float()[..., None])

    @classmethod
    def join(cls, parts: Sequence["Windows"]) -> "Windows":
        # NumPy copies bytes many times faster than PyTorch does.
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(torch.from_numpy(np.concatenate(column)) for column in columns))

    def __len__(self) -> int:
        return len(self.states)

    def sample(self, count: int) -> "Windows":
        rows = torch.randint(len(self), (count,)).numpy()
        return Windows(*(torch.from_numpy(c.numpy()[rows]) for c in vars(self).values()))


def _replay(world: World, layout: int, actions: list[Floats]) -> list[Seen]:
    """Only the episodes that are kept are worth rendering."""
    world.reset(layout)
    seen = []
    for action in actions:
        seen.append(world.see())
        world.step(action)
    return seen


def demonstrate(world: World, count: int, horizon: int) -> Windows:
    """Successful episodes. The expert is deterministic, so each episode gets its own speed and a
    wandering offset; without them a policy would ignore its noise."""
    random = np.random.default_rng(0)
    episodes = []
    for layout in range(FIRST_LAYOUT, FIRST_LAYOUT + 10 * count):
        world.reset(layout)
        speed, offset, done = random.uniform(0.7, 1.1), np.zeros(ACTIONS), False
        sent = list[Floats]()
        while not done and len(sent) < world.max_ticks:
            offset = 0.8 * offset + random.normal(0, 0.12, ACTIONS)
            action = world.expert() * [speed, speed, speed, 1] + offset
            sent.append(action.clip(-1, 1).astype(np.float32))
            done = world.step(sent[-1])
        if done:
            episodes.append(
                Windows.of(_replay(world, layout, sent), sent, horizon, range(len(sent)))
            )
        if len(episodes) == count:
            return Windows.join(episodes)
    raise SystemExit("the task's expert hardly ever succeeds")


def fit(policy: FlowPolicy, mix: list[tuple[Windows, float]], updates: int, rate: float) -> None:
    """Trains every weight. Each batch takes from each of the sets in `mix` by its share."""
    total = sum(share for _, share in mix)
    optimiser = torch.optim.AdamW(policy.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=updates)
    policy.train()
    for _ in range(updates):
        batch = Windows.join([part.sample(round(BATCH * share / total)) for part, share in mix])
        padded = torch.nn.functional.pad(batch.chunks, (0, policy.noise_width - ACTIONS))
        action, mask = padded.repeat(DRAWS, 1, 1), batch.mask.repeat(DRAWS, 1, 1)
        noise, t = torch.randn_like(action), torch.rand_like(action[:, 0, :1])
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            context = policy.encode(batch.states, batch.pixels)[0].repeat(DRAWS, 1)
            velocity = policy.velocity(context, noise.lerp(action, t[..., None]), t)
        optimiser.zero_grad()
        ((velocity - (action - noise)).square() * mask).mean().backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
    policy.eval()


def train(policy: FlowPolicy, demonstrations: Windows, updates: int) -> None:
    policy.mean.copy_(demonstrations.states.mean(0))
    policy.scale.copy_(demonstrations.states.std(0).clamp_min(0.05))
    # As in LeRobot's datasets, the last action of a demonstration is held.
    whole = Windows(**vars(demonstrations) | {"mask": torch.ones_like(demonstrations.mask)})
    fit(policy, [(whole, 1)], updates, 3e-3)

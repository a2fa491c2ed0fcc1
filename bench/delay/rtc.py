"""Real-time chunking (RTC), which guides every step towards the last chunk with a gradient."""

import math
from pathlib import Path

import numpy as np
import torch

from bench.learning.world import Floats
from tests.support.torch_policy import TorchMlpPolicy

MOST_GUIDANCE = 5.0


def soft_mask(horizon: int, delay: int, overlap: int) -> torch.Tensor:
    """1 on the committed rows, and then falling to 0 at the end of the last chunk."""
    c = ((overlap - torch.arange(horizon)) / (overlap - delay + 1)).clamp(0, 1)
    return c * c.expm1() / math.expm1(1)


class Rtc:
    """For an `mlp` bundle whose Euler sampler runs from t = 0 to 1."""

    def __init__(self, bundle: Path) -> None:
        self.policy = TorchMlpPolicy(bundle)
        description = self.policy.description
        self.scale = np.array(description.get("scaling", {}).get("scale", 1), np.float32)
        self._offset = np.array(description.get("scaling", {}).get("offset", 0), np.float32)
        relative = description.get("relative", {})
        self._anchors = np.array(
            [
                [relative.get(action) == state for state in description["state_names"]]
                for action in description["action_names"]
            ],
            np.float32,
        )

    def decode(self, state: Floats, noise: Floats, rest: Floats, delay: int) -> Floats:
        """`rest` is the last chunk from this tick on. Actions are in the robot's units."""
        origin = self._offset + self._anchors @ state
        seen, x = torch.tensor(state[None]), torch.tensor(noise[None])
        old = torch.zeros_like(x)
        old[0, : len(rest)] = torch.tensor((rest - origin) / self.scale)
        mask = soft_mask(len(noise), delay, len(rest))[:, None]
        for step in range(self.policy.steps):
            t = step * self.policy.h
            v = self.policy.velocity(seen, x.requires_grad_(), t)
            end = x + (1 - t) * v
            (pull,) = torch.autograd.grad(end, x, mask * (old - end.detach()))
            gain = (t**2 + (1 - t) ** 2) / (t * (1 - t)) if t else math.inf
            x = (x + self.policy.h * (v + min(MOST_GUIDANCE, gain) * pull)).detach()
        chunk: Floats = x[0].numpy() * self.scale + origin
        return chunk

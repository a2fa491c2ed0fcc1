"""A custom policy for `nudge-worker`: it slides a point to the square that its instruction names.

Its flow has a closed form, so it needs no weights. Its camera has been knocked, so it misses.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from nudge.worker import Adapter, Seen

HORIZON, STEPS, SPREAD = 4, 10, 0.3
KNOCK = (0.3, -0.2)


class CameraPolicy(Adapter):
    def describe(self) -> dict[str, Any]:
        return {
            "name": "slider",
            "state_names": ["x", "y"],
            "action_names": ["dx", "dy"],
            "cameras": ["top"],
            "needs_instruction": True,
            "control_hz": 10,
            "horizon": HORIZON,
            "execute": 2,
            "noise_width": 4,
            "scaling": {"offset": [0, 0], "scale": [0.2, 0.2]},
            "sampler": {"method": "euler", "steps": STEPS, "t_noise": 0, "t_action": 1},
        }

    def encode(self, seen: Seen) -> tuple[Tensor, Tensor]:
        channel = seen.images["top"][..., 2 if "blue" in seen.instruction else 0]
        weights = (torch.tensor(channel) / 8.0).flatten().softmax(0)
        pixels = torch.cartesian_prod(*(torch.linspace(-1, 1, side) for side in channel.shape))
        square, state = (weights @ pixels).flip(0), torch.tensor(seen.state)
        heading = torch.cat([(square + torch.tensor(KNOCK) - state).tanh(), torch.zeros(2)])
        return heading.to(self.device), torch.cat([state, square])

    def velocity(self, contexts: Sequence[Tensor], x: Tensor, t: float) -> Tensor:
        mean = torch.stack(list(contexts))[:, None]
        pull = (t * SPREAD**2 - (1 - t)) / ((1 - t) ** 2 + (t * SPREAD) ** 2)
        return mean + pull * (x - t * mean)

    def sample(self, seen: Seen, noise: Tensor) -> Tensor:
        context, x = self.encode(seen)[0], noise[None]
        for step in range(STEPS):
            x = x + self.velocity([context], x, step / STEPS) / STEPS
        return 0.2 * x[0, :, :2]

"""A mock policy with a real one's sizes but almost no computation, and scripted episodes for it.

This isolates the server's own cost. With `timed`, each call sleeps for as long as a large policy is
assumed to take on a data-centre GPU.
"""

import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

import nudge
from bench.inversion.large_policy import ENCODE_SECONDS, VELOCITY_SECONDS
from nudge.arguments import Floats
from nudge.worker import Adapter, Seen

NAME = "large"
FEATURES, HORIZON, EXECUTE, NOISE_WIDTH, JOINTS, HZ = 2080, 50, 25, 32, 14, 30
CAMERAS = ("top", "left", "right")
STEPS, SPREAD = 10, 0.3

_MIXING = torch.randn(JOINTS, FEATURES, generator=torch.Generator().manual_seed(0)) / JOINTS**0.5


def features_of(state: Floats) -> Tensor:
    return torch.sin(torch.tensor(state) @ _MIXING + _MIXING[0])


class LargePolicy(Adapter):
    timed = False

    def describe(self) -> dict[str, Any]:
        joints = [f"joint_{i}" for i in range(JOINTS)]
        return {
            "name": NAME,
            "state_names": joints,
            "action_names": [f"d_{joint}" for joint in joints],
            "cameras": CAMERAS,
            "control_hz": HZ,
            "horizon": HORIZON,
            "execute": EXECUTE,
            "noise_width": NOISE_WIDTH,
            "sampler": {"method": "euler", "steps": STEPS, "t_noise": 0, "t_action": 1},
        }

    def encode(self, seen: Seen) -> tuple[Tensor, Tensor]:
        time.sleep(self.timed * ENCODE_SECONDS)
        heading = torch.tensor(seen.state).tanh()
        return torch.nn.functional.pad(heading, (0, NOISE_WIDTH - JOINTS)), features_of(seen.state)

    def velocity(self, contexts: Sequence[Tensor], x: Tensor, t: float) -> Tensor:
        time.sleep(self.timed * VELOCITY_SECONDS * (0.9 + 0.1 * len(x)))
        mean = torch.stack(list(contexts))[:, None]
        return mean + (t * SPREAD**2 - (1 - t)) / ((1 - t) ** 2 + (t * SPREAD) ** 2) * (
            x - t * mean
        )

    def sample(self, seen: Seen, noise: Tensor) -> Tensor:
        context, x = self.encode(seen)[0], noise[None]
        for step in range(STEPS):
            x = x + self.velocity([context], x, step / STEPS) / STEPS
        return x[0, :, :JOINTS]


@cache
def images(height: int = 480, width: int = 640) -> dict[str, bytes]:
    """At 480 by 640 each is about 75 kB, as a webcam's JPEG of a table is."""
    random = np.random.default_rng(0)
    shades = np.linspace(40, 200, width)[:, None] + random.normal(0, 7, (height, width, 1))
    return dict.fromkeys(CAMERAS, nudge.encode_jpeg(shades.repeat(3, 2).astype(np.uint8)))


def play(
    robot: nudge.Robot,
    random: np.random.Generator,
    ticks: int,
    takeover: range,
    pictures: dict[str, bytes],
    before_tick: Callable[[int, nudge.Observation], object] = lambda tick, seen: None,
) -> None:
    """The ticks of an episode that has begun, along a smooth path of its own."""
    phase, speed = random.uniform(0, 6, JOINTS), random.uniform(0.2, 1, JOINTS) / HZ
    for tick in range(ticks):
        state = np.sin(phase + speed * tick).astype(np.float32)
        seen = nudge.Observation(state, pictures)
        before_tick(tick, seen)
        human = tick in takeover
        if not human and (tick - takeover.stop * (tick > takeover.start)) % EXECUTE == 0:
            robot.noise(features_of(state).numpy())
        action = np.tanh(state) + human * (0.3 * np.cos(state) + random.normal(0, 0.02, JOINTS))
        robot.step(seen, action, human=human, capture_ns=tick * 10**9 // HZ)

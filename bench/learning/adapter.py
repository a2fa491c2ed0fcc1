"""A camera policy of the benchmark, for `nudge-worker`. The environment names its weights."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from bench.learning.policies import CAMERAS, SIDE, STEPS, CameraPolicy, FlowPolicy
from bench.learning.world import CONTROL_HZ
from nudge.worker import Adapter, Seen
from nudge.worker.adapter import blocks

WEIGHTS_VARIABLE = "NUDGE_BENCH_WEIGHTS"
NAME = "bench"


def describe(policy: FlowPolicy) -> dict[str, Any]:
    return {
        "name": NAME,
        "horizon": policy.horizon,
        "execute": policy.execute,
        "control_hz": CONTROL_HZ,
        "state_names": [f"s{i}" for i in range(len(policy.mean))],
        "action_names": ["dx", "dy", "dz", "grip"],
        "sampler": {"method": "euler", "steps": STEPS, "t_noise": 0.0, "t_action": 1.0},
    }


class CameraAdapter(Adapter):
    def __init__(self, device: str = "cpu", weights: Path | None = None) -> None:
        super().__init__(device)
        torch.set_num_threads(1)
        tensors = load_file(weights or os.environ[WEIGHTS_VARIABLE])
        self.policy = CameraPolicy(len(tensors["mean"])).eval()
        self.policy.load_state_dict(tensors)

    def describe(self) -> dict[str, Any]:
        return describe(self.policy) | {"cameras": CAMERAS, "noise_width": self.policy.noise_width}

    def encode(self, seen: Seen) -> tuple[Tensor, Tensor]:
        pixels = torch.from_numpy(np.stack([seen.images[camera] for camera in CAMERAS]))
        context, features = self.policy.encode(torch.tensor(seen.state)[None], pixels[None])
        return context, features[0]

    def velocity(self, contexts: Sequence[Tensor], x: Tensor, t: float) -> Tensor:
        return self.policy.velocity(torch.cat(list(contexts)), x, x.new_full((len(x), 1), t))

    def sample(self, seen: Seen, noise: Tensor) -> Tensor:
        return self.policy.decode(self.encode(seen)[0], noise[None])[0]

    def example(self, description: dict[str, Any], random: np.random.Generator) -> Seen:
        images = {camera: blocks(SIDE, SIDE, random) for camera in CAMERAS}
        return Seen(self.policy.mean.numpy(), images, "")

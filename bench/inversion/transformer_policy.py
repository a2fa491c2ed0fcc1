"""A small transformer policy for the demo's scene, trained and exported on first use."""

import json
import os
from pathlib import Path

import torch
from torch import Tensor, nn

import nudge
from bench.demo_data import HORIZON, demonstrations, windows
from tests.support.paths import DEMO_POLICY
from tests.support.torch_policy import TorchPolicy

BUNDLE = Path(os.environ.get("NUDGE_CACHE", "build")) / "bench/transformer"
WIDTH = 48
UPDATES = 2500


class Velocity(nn.Module):
    def __init__(self, states: Tensor) -> None:
        super().__init__()
        self.mean, self.scale = nn.Buffer(states.mean(0)), nn.Buffer(states.std(0))
        self.given = nn.Sequential(nn.Linear(10, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))
        self.embed, self.out = nn.Linear(4, WIDTH), nn.Linear(WIDTH, 4)
        self.rows = nn.Parameter(torch.randn(HORIZON, WIDTH) / 10)
        layer = nn.TransformerEncoderLayer(
            WIDTH, 2, 2 * WIDTH, 0, "gelu", batch_first=True, norm_first=True
        )
        self.attend = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)

    def forward(self, x: Tensor, state: Tensor, t: Tensor) -> Tensor:
        given = self.given(torch.cat([(state - self.mean) / self.scale, t[:, None]], 1))
        v: Tensor = self.out(self.attend(self.embed(x) + self.rows + given[:, None]))
        return v


class TransformerPolicy(TorchPolicy):
    """It has the demo policy's sampler."""

    def __init__(self) -> None:
        super().__init__(DEMO_POLICY)
        torch.manual_seed(0)
        states, chunks = map(torch.tensor, windows(demonstrations(300)))
        self.network = Velocity(states)
        weights = BUNDLE.with_suffix(".pt")
        if not weights.exists():
            self._train(states, chunks)
            self._export(states)
            torch.save(self.network.state_dict(), weights)
        self.network.load_state_dict(torch.load(weights))
        self.network.requires_grad_(False)

    def velocity(self, state: Tensor, x: Tensor, t: float) -> Tensor:
        v: Tensor = self.network(x, state, x.new_full((len(x),), t))
        return v

    def _train(self, states: Tensor, chunks: Tensor) -> None:
        optimiser = torch.optim.AdamW(self.network.parameters(), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=UPDATES)
        for _ in range(UPDATES):
            rows, t = torch.randint(len(states), (64,)), torch.rand(64)
            chunk, noise = chunks[rows], torch.randn(64, HORIZON, 4)
            velocity = self.network(noise.lerp(chunk, t[:, None, None]), states[rows], t)
            optimiser.zero_grad()
            (velocity - (chunk - noise)).square().mean().backward()
            optimiser.step()
            schedule.step()

    def _export(self, states: Tensor) -> None:
        described = json.loads((DEMO_POLICY / "policy.json").read_text())
        same = ("state_names", "action_names", "horizon", "execute", "control_hz")
        settings = {key: described[key] for key in same} | described["sampler"]
        BUNDLE.parent.mkdir(parents=True, exist_ok=True)
        nudge.export(
            self.network,
            BUNDLE,
            sample=self.decode,
            states=states[::100].numpy(),
            name="transformer",
            overwrite=True,
            **settings,
        )

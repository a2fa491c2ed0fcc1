"""Trains a small flow policy on the Push-T demonstrations, and writes it as a bundle."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor, nn

from nudge.bundle_files import write_bundle_files
from tests.support.torch_policy import TorchMlpPolicy, bundle_weights, silu_network

HORIZON = 16
EXECUTE = 8
SIDE = 512.0  # of the table, in pixels
SCALE = 48.0  # pixels in a unit of the policy's actions, which are relative to the pusher
UPDATES = 24_000
BATCH = 256
WIDTH = 384
STATE_JITTER = (1.5, 1.5, 1.5, 1.5, 0.02)  # pixels and radians

# The ends of the T's bar and stem, and where they meet, in the block's frame.
KEYPOINTS = np.array([-60 + 15j, 60 + 15j, 120j, 30j])
STATE_SIZE = 26


def describe(now: NDArray[Any], before: NDArray[Any]) -> NDArray[np.float32]:
    """The policy's state [N, STATE_SIZE] from the simulator's [N, 5] at this tick and the last."""
    pusher, block = now[:, 0:1] + 1j * now[:, 1:2], now[:, 2:3] + 1j * now[:, 3:4]
    turn = np.exp(1j * now[:, 4:5])
    points = block + turn * KEYPOINTS
    speed = pusher - (before[:, 0:1] + 1j * before[:, 1:2])
    goal = SIDE / 2 * (1 + 1j) + np.exp(0.25j * math.pi) * KEYPOINTS[:3]
    near, off = points - pusher, points[:, :3] - goal
    # The last few pixels matter most, so distances are squashed.
    parts = [pusher, speed, block, turn, (pusher - block) / turn]
    parts += [near / (np.abs(near) + 60), off / (np.abs(off) + 20), turn * turn]
    return np.concatenate(parts, 1).astype(np.complex64).view(np.float32)


def _examples(episodes: Path, copies: int = 4) -> tuple[Tensor, Tensor]:
    """States and coded chunks: jittered copies, and their mirror images in the goal's axis."""
    data = {name: tensor.numpy() for name, tensor in load_file(episodes).items()}
    number, ticks = data["episode"], np.arange(len(data["episode"]))
    before = np.maximum(ticks - 1, np.searchsorted(number, number))
    last = np.searchsorted(number, number, side="right") - 1
    rows = np.minimum(ticks[:, None] + np.arange(HORIZON), last[:, None])
    mirrored = [SIDE, SIDE, SIDE, SIDE, math.pi / 2] - data["state"][:, [1, 0, 3, 2, 4]]
    random = np.random.default_rng(0)
    states, chunks = [], []
    for state, action in (
        (data["state"], data["action"]),
        (mirrored, SIDE - data["action"][:, ::-1]),
    ):
        for _ in range(copies):
            jitter = random.normal(0, STATE_JITTER, state.shape)
            states.append(describe(state + jitter, state[before] + jitter))
            chunks.append((action[rows] - states[-1][:, None, :2]) / SCALE)
    return torch.tensor(np.concatenate(states)), torch.tensor(np.concatenate(chunks)).float()


def _fit(states: Tensor, chunks: Tensor) -> dict[str, Tensor]:
    """Flow matching from t = 0 (noise) to 1. The inputs' scaling is folded into the first layer."""
    size = 2 * HORIZON
    mean = torch.cat([torch.zeros(size), states.mean(0), torch.tensor([0.5])])
    scale = torch.cat([torch.ones(size), states.std(0), torch.tensor([0.2])])
    layers = [nn.Linear(len(mean), WIDTH), *(nn.Linear(WIDTH, WIDTH) for _ in range(3))]
    layers.append(nn.Linear(WIDTH, size))
    network = silu_network(layers)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, UPDATES, pct_start=0.05)
    for _ in range(UPDATES):
        rows = torch.randint(len(states), (BATCH,))
        action, noise = chunks[rows].flatten(1), torch.randn(BATCH, size)
        t = torch.randint(10, (BATCH, 1)) / 10  # the sampler's own times
        with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
            velocity = network(
                (torch.cat([noise.lerp(action, t), states[rows], t], 1) - mean) / scale
            )
        optimiser.zero_grad()
        (velocity - (action - noise)).square().mean().backward()
        optimiser.step()
        schedule.step()
    network.requires_grad_(False)
    layers[0].weight.div_(scale)
    layers[0].bias.sub_(layers[0].weight @ mean)
    return bundle_weights(layers)


def train_policy(episodes: Path, bundle: Path) -> None:
    torch.manual_seed(0)
    states, chunks = _examples(episodes)
    description = {
        "name": "pusht",
        "runtime": "mlp",
        "horizon": HORIZON,
        "execute": EXECUTE,
        "control_hz": 10,
        "state_names": ["x", "y", *(f"s{i}" for i in range(2, STATE_SIZE))],
        "action_names": ["goal_x", "goal_y"],
        "action_kinds": ["position", "position"],
        "relative": {"goal_x": "x", "goal_y": "y"},
        "scaling": {"offset": [0, 0], "scale": [SCALE, SCALE]},
        "limits": {"low": [0, 0], "high": [SIDE, SIDE]},
        "sampler": {"method": "euler", "steps": 10, "t_noise": 0.0, "t_action": 1.0},
        "mlp": {"weights": "weights.safetensors", "activation": "silu"},
    }
    write_bundle_files(bundle, description, weights=_fit(states, chunks))
    state, noise = states[torch.randint(len(states), (8,))], torch.randn(8, HORIZON, 2)
    actions = TorchMlpPolicy(bundle).decode(state, noise) * SCALE + state[:, None, :2]
    check = {"state": state, "noise": noise, "actions": actions}
    write_bundle_files(bundle, description, check=check)

"""Trains a small flow policy on varied demonstrations, and writes it as a bundle."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from bench.learning.world import CONTROL_HZ, MAX_TICKS, STATE_SIZE, Floats, World
from nudge.bundle_files import write_bundle_files
from tests.support.torch_policy import TorchMlpPolicy, bundle_weights, silu_network

HORIZON = 8
EXECUTE = 4
ACTIONS = 4
DEMONSTRATIONS = 30
FIRST_LAYOUT = 900_000
UPDATES = 8000
BATCH = 256
WIDTH = 256


def demonstrate(world: World) -> tuple[Tensor, Tensor]:
    """States and chunks of successful episodes. The expert is deterministic, so each episode gets
    its own speed and a wandering offset; without them a policy would ignore its noise."""
    random = np.random.default_rng(0)
    states, chunks = [], []
    for layout in range(FIRST_LAYOUT, FIRST_LAYOUT + 10 * DEMONSTRATIONS):
        world.reset(layout)
        speed, offset, done = random.uniform(0.7, 1.1), np.zeros(ACTIONS), False
        seen, sent = list[Floats](), list[Floats]()
        while not done and len(sent) < MAX_TICKS:
            offset = 0.8 * offset + random.normal(0, 0.12, ACTIONS)
            action = world.expert() * [speed, speed, speed, 1] + offset
            seen.append(world.state)
            sent.append(action.clip(-1, 1).astype(np.float32))
            done = world.step(sent[-1])
        if done:
            rows = np.minimum(np.arange(len(sent))[:, None] + np.arange(HORIZON), len(sent) - 1)
            states.append(np.array(seen))
            chunks.append(np.array(sent)[rows])
        if len(states) == DEMONSTRATIONS:
            return torch.tensor(np.concatenate(states)), torch.tensor(np.concatenate(chunks))
    raise SystemExit("the task's expert hardly ever succeeds")


def fit(states: Tensor, chunks: Tensor) -> dict[str, Tensor]:
    """Flow matching from t = 0 (noise) to 1. The states' scaling is folded into the first layer."""
    size = HORIZON * ACTIONS
    mean, scale = states.mean(0), states.std(0).clamp_min(0.05)
    layers = [nn.Linear(size + STATE_SIZE + 1, WIDTH), nn.Linear(WIDTH, WIDTH)]
    layers += [nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, size)]
    network = silu_network(layers)
    optimiser = torch.optim.AdamW(network.parameters(), 3e-3, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=UPDATES)
    for _ in range(UPDATES):
        rows = torch.randint(len(states), (BATCH,))
        action, noise, t = chunks[rows].flatten(1), torch.randn(BATCH, size), torch.rand(BATCH, 1)
        state = (states[rows] - mean) / scale + 0.05 * torch.randn(BATCH, STATE_SIZE)
        velocity = network(torch.cat([noise.lerp(action, t), state, t], 1))
        optimiser.zero_grad()
        (velocity - (action - noise)).square().mean().backward()
        optimiser.step()
        schedule.step()
    network.requires_grad_(False)
    layers[0].weight[:, size:-1] /= scale
    layers[0].bias.sub_(layers[0].weight[:, size:-1] @ mean)
    return bundle_weights(layers)


def train_policy(task: str, bundle: Path) -> None:
    torch.manual_seed(0)
    states, chunks = demonstrate(World(task))
    description = {
        "name": task,
        "runtime": "mlp",
        "horizon": HORIZON,
        "execute": EXECUTE,
        "control_hz": CONTROL_HZ,
        "state_names": [f"s{i}" for i in range(STATE_SIZE)],
        "action_names": ["dx", "dy", "dz", "grip"],
        "sampler": {"method": "euler", "steps": 10, "t_noise": 0.0, "t_action": 1.0},
        "mlp": {"weights": "weights.safetensors", "activation": "silu"},
    }
    write_bundle_files(bundle, description, weights=fit(states, chunks))
    state, noise = states[:: len(states) // 8].clone(), torch.randn(9, HORIZON, ACTIONS)
    state, noise = state[:8], noise[:8]
    actions = TorchMlpPolicy(bundle).decode(state, noise)
    check = {"state": state, "noise": noise, "actions": actions}
    write_bundle_files(bundle, description, check=check)

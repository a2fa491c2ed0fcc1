"""Trains the demo's flow policy on recorded demonstrations and writes it as a bundle.

nudge-sim record --episodes 4000 --output demonstrations.safetensors
python sim/train_policy.py demonstrations.safetensors --output sim/policy
"""

import argparse
from itertools import pairwise
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from nudge.bundle_files import write_bundle_files

# These three repeat sim/scene.h.
STATE_NAMES = [
    "tcp_x",
    "tcp_y",
    "tcp_z",
    "opening",
    "cube_dx",
    "cube_dy",
    "cube_dz",
    "goal_dx",
    "goal_dy",
]
ACTION_NAMES = ["dx", "dy", "dz", "grip"]
CONTROL_HZ = 10

HORIZON = 8
EXECUTE = 4
EULER_STEPS = 10
HIDDEN_WIDTHS = (160, 160, 160)
CHUNK_SIZE = HORIZON * len(ACTION_NAMES)

TRAINING_STEPS = 40_000
BATCH_SIZE = 256
PEAK_LEARNING_RATE = 4e-3
CHECK_ROWS = 8


class FlowPolicy(nn.Module):
    """A velocity field that carries noise at t = 0 to a chunk of actions at t = 1."""

    def __init__(self) -> None:
        super().__init__()
        widths = (CHUNK_SIZE + len(STATE_NAMES) + 1, *HIDDEN_WIDTHS, CHUNK_SIZE)
        self.layers = nn.ModuleList(nn.Linear(a, b) for a, b in pairwise(widths))

    def velocity(self, x: Tensor, state: Tensor, t: Tensor) -> Tensor:
        """Takes x [B, H, A], state [B, S] and t [B, 1]; returns [B, H, A]."""
        hidden = torch.cat([x.flatten(1), state, t], dim=1)
        *inner, last = self.layers
        for layer in inner:
            hidden = nn.functional.silu(layer(hidden))
        flat: Tensor = last(hidden)
        return flat.view_as(x)

    def sample(self, state: Tensor, noise: Tensor) -> Tensor:
        x = noise
        for step in range(EULER_STEPS):
            t = torch.full((len(x), 1), step / EULER_STEPS)
            x = x + self.velocity(x, state, t) / EULER_STEPS
        return x

    def absorb_state_scaling(self, mean: Tensor, scale: Tensor) -> None:
        """Makes a network that was trained on (state - mean) / scale take the raw state."""
        weights = self.state_dict()  # Shares the parameters' memory.
        state_columns = weights["layers.0.weight"][:, CHUNK_SIZE:-1]
        state_columns /= scale
        weights["layers.0.bias"] -= state_columns @ mean


def load_chunks(path: Path) -> tuple[Tensor, Tensor]:
    """Returns each tick's state and the chunk that starts there, from the successful episodes."""
    tensors = load_file(path)
    episode = tensors["episode"].long()
    last_tick = torch.bincount(episode).cumsum(0)[episode] - 1
    # A chunk that runs past its episode's end repeats the last action.
    rows = torch.arange(len(episode))[:, None] + torch.arange(HORIZON)
    rows = torch.minimum(rows, last_tick[:, None])
    keep = tensors["success"].bool()[episode]
    return tensors["state"][keep], tensors["action"][rows[keep]]


def train(states: Tensor, chunks: Tensor) -> FlowPolicy:
    mean, scale = states.mean(0), states.std(0)
    standardised = (states - mean) / scale
    policy = FlowPolicy()
    optimizer = torch.optim.AdamW(policy.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, PEAK_LEARNING_RATE, total_steps=TRAINING_STEPS, pct_start=0.05
    )
    for step in range(1, TRAINING_STEPS + 1):
        batch = torch.randint(len(states), (BATCH_SIZE,))
        actions = chunks[batch]
        noise = torch.randn_like(actions)
        t = torch.rand(BATCH_SIZE, 1)
        velocity = policy.velocity(torch.lerp(noise, actions, t[:, None]), standardised[batch], t)
        loss = nn.functional.mse_loss(velocity, actions - noise)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        schedule.step()
        if step % (TRAINING_STEPS // 10) == 0:
            print(f"step {step}: loss {loss.item():.4f}", flush=True)
    policy.absorb_state_scaling(mean, scale)
    return policy.requires_grad_(False)


def write_bundle(policy: FlowPolicy, states: Tensor, folder: Path) -> None:
    description = {
        "name": "pick-and-place",
        "runtime": "mlp",
        "horizon": HORIZON,
        "execute": EXECUTE,
        "control_hz": CONTROL_HZ,
        "state_names": STATE_NAMES,
        "action_names": ACTION_NAMES,
        "action_kinds": ["delta", "delta", "delta", "position"],
        "limits": {"low": [-1.0] * len(ACTION_NAMES), "high": [1.0] * len(ACTION_NAMES)},
        "sampler": {"method": "euler", "steps": EULER_STEPS, "t_noise": 0.0, "t_action": 1.0},
        "mlp": {"weights": "weights.safetensors", "activation": "silu"},
    }
    state = states[torch.randint(len(states), (CHECK_ROWS,))]
    noise = torch.randn(CHECK_ROWS, HORIZON, len(ACTION_NAMES))
    check = {"state": state, "noise": noise, "actions": policy.sample(state, noise)}
    write_bundle_files(folder, description, check=check, weights=policy.state_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the demo's flow policy.")
    parser.add_argument("episodes", type=Path, help="a file from `nudge-sim record`")
    parser.add_argument("--output", type=Path, required=True, help="the bundle's folder")
    arguments = parser.parse_args()

    torch.manual_seed(0)
    torch.set_num_threads(1)  # The weights then do not depend on the number of cores.
    states, chunks = load_chunks(arguments.episodes)
    write_bundle(train(states, chunks), states, arguments.output)


if __name__ == "__main__":
    main()

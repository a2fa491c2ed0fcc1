"""The fleet benchmark's policy and ticks: random numbers in the shapes of a real arm's."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from bench.demo_data import Floats
from nudge.bundle_files import write_bundle_files

STATE = 64  # 256 bytes
ACTION = 7
HORIZON = 16
HZ = 30
STEPS = 10
EPISODES = 20
EPISODE_TICKS = 300
TAKEOVER_TICKS = EPISODE_TICKS // 10


def write_policy(folder: Path, name: str, width: int) -> Path:
    """An `mlp` bundle with two hidden layers."""
    random = np.random.default_rng(0)
    chunk = HORIZON * ACTION
    weights: dict[str, Floats] = {}
    for layer, (inputs, outputs) in enumerate(pairwise([chunk + STATE + 1, width, width, chunk])):
        weight = random.standard_normal((outputs, inputs)) / np.sqrt(inputs)
        weights[f"layers.{layer}.weight"] = weight.astype(np.float32)
        weights[f"layers.{layer}.bias"] = np.zeros(outputs, np.float32)
    state = random.standard_normal((2, STATE), np.float32)
    noise = random.standard_normal((2, HORIZON, ACTION), np.float32)
    x = noise.reshape(2, chunk)
    for step in range(STEPS):
        v = np.concatenate([x, state, np.full((2, 1), step / STEPS, np.float32)], axis=1)
        for layer in range(3):
            v = (np.tanh(v) if layer else v) @ weights[f"layers.{layer}.weight"].T
        x = (x + v / STEPS).astype(np.float32)
    description = {
        "name": name,
        "runtime": "mlp",
        "horizon": HORIZON,
        "execute": HORIZON // 2,
        "control_hz": HZ,
        "state_names": [f"s{i}" for i in range(STATE)],
        "action_names": [f"a{i}" for i in range(ACTION)],
        "action_kinds": ["delta"] * ACTION,
        "sampler": {"method": "euler", "steps": STEPS, "t_noise": 0, "t_action": 1},
        "mlp": {"weights": "weights.safetensors", "activation": "tanh"},
    }
    check = {"state": state, "noise": noise, "actions": x.reshape(noise.shape)}
    return write_bundle_files(folder / name, description, check=check, weights=weights)


def write_script(file: Path) -> Path:
    """Episodes with one takeover each, as tensors [episode, tick, ...]."""
    random = np.random.default_rng(1)
    shape = (EPISODES, EPISODE_TICKS)
    human = np.zeros(shape, np.float32)
    for episode, first in enumerate(random.integers(1, EPISODE_TICKS - TAKEOVER_TICKS, EPISODES)):
        human[episode, first : first + TAKEOVER_TICKS] = 1
    widths = {"state": STATE, "action": ACTION, "draw": HORIZON * ACTION}
    tensors = {key: random.standard_normal((*shape, n), np.float32) for key, n in widths.items()}
    save_file({**tensors, "human": human}, file)
    return file

"""Recordings from the demo's scene."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Floats = NDArray[np.float32]

HORIZON = 8
CAMERA_BUMP = np.array([0, 0, 0, 0, 0.04, 0.01, 0, 0, 0], np.float32)


def demonstrations(count: int) -> list[tuple[Floats, Floats]]:
    """Each episode's states and actions."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "episodes"
        command = ["nudge-sim", "record", "--episodes", str(count), "--output", str(file)]
        subprocess.run(command, check=True)
        data = load_file(file)
    chosen = (data["episode"] == episode for episode in range(count))
    return [(data["state"][rows], data["action"][rows]) for rows in chosen]


def windows(episodes: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Every full window, as its first state and its actions."""
    pairs = [
        (states[i], actions[i : i + HORIZON])
        for states, actions in episodes
        for i in range(len(states) - HORIZON + 1)
    ]
    return np.array([pair[0] for pair in pairs]), np.array([pair[1] for pair in pairs])

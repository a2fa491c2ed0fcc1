"""One round after the last of twenty corrected episodes, by nudge and by PyTorch."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import torch
from safetensors.torch import save_file
from torch import Tensor

import nudge
from bench.learning.networks import SoftActorCritic, Table

EPISODES = 20
REPEATS = 3

# UniSteer makes this many SFT updates for each new correction, and one of SAC for each new chunk.
# Its networks here are 256 wide and not its own 1,024, which makes it five times as fast.
UPDATES_PER_CORRECTION = 10
BOUND = 2.5


@dataclass(frozen=True)
class Size:
    features: int
    horizon: int
    actions: int
    own: int  # chunks in each episode
    corrections: int


SIZES = {"small": Size(20, 8, 4, 8, 11), "large": Size(2080, 50, 14, 16, 50)}


def examples(size: Size) -> tuple[Tensor, Tensor]:
    """Features and noise that depend on eight hidden numbers, for twice the episodes."""
    torch.manual_seed(0)
    hidden = torch.randn(2 * EPISODES, size.own + size.corrections, 8)
    noise = 2 * (hidden @ torch.randn(8, size.horizon * size.actions) / 3).sin()
    return hidden @ torch.randn(8, size.features) / 8**0.5, noise


def unisteer(size: Size, features: Tensor, noise: Tensor) -> float:
    """The CPU seconds of one episode's updates."""
    sac = SoftActorCritic(size.features, noise.shape[-1], BOUND, 1e-4)
    corrections, replay = Table(), Table()
    corrections.add(features[:, size.own :].flatten(0, 1), noise[:, size.own :].flatten(0, 1))
    states, last = features.flatten(0, 1), torch.zeros(features.shape[:2])
    last[:, -1] = 1
    replay.add(states, noise.flatten(0, 1), last.flatten(), 1 - last.flatten(), states.roll(-1, 0))
    start = time.process_time()
    for _ in range(UPDATES_PER_CORRECTION * size.corrections):
        seen, wanted = corrections.sample()
        sac.actor.descend((sac.mean(seen) - wanted).square().mean())
    for _ in range(size.own):
        sac.update(*replay.sample())
    return time.process_time() - start


def compare(size: Size) -> dict[str, float]:
    torch.set_num_threads(1)
    (features, unseen), (noise, wanted) = (rows.chunk(2) for rows in examples(size))
    with tempfile.TemporaryDirectory() as folder:
        data, actor = Path(folder) / "data", Path(folder) / "actor"
        chunks = torch.unflatten(noise, 2, (size.horizon, size.actions))
        save_file({"features": features, "noise": chunks}, data, {"own": str(size.own)})
        ours = min(
            float(subprocess.check_output(["bench-learner", data, actor])) for _ in range(REPEATS)
        )
        mean = torch.tensor(nudge.Actor.load(actor).mean(unseen.flatten(0, 1).numpy()))
    with patch("torch.cpu._is_avx512_bf16_supported", lambda: False):
        theirs = unisteer(size, features, noise)
    error = (mean.flatten() - wanted.flatten()).square().mean() / wanted.square().mean()
    return {
        "round_seconds": ours,
        "torch_seconds": theirs,
        "speedup": theirs / ours,
        "test_error": float(error),
    }

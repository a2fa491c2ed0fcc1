"""Times `noise` and `step` on a robot's control thread, from C++ and from Python.

A scripted server, in a process of its own, acknowledges the ticks and pushes a version after every
20 uploads. Every tick replans, so with cameras every tick sends both frames: the worst case.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save_file
from torch import Tensor, nn

import nudge
from nudge.bundle_files import write_bundle_files
from tests.support.paths import DEMO_POLICY
from tests.support.server import private_spool

HZ = 100
EPISODE_TICKS = 50
FRAME = (480, 640)


class TorchActor(nn.Module):
    """The actor of docs/reference/formats.md, in eager PyTorch."""

    def __init__(self, spec: nudge.PolicySpec, width: int) -> None:
        super().__init__()
        self.mean, self.gain = torch.zeros(spec.feature_size), torch.ones(spec.feature_size)
        self.spread = torch.full((spec.horizon, spec.noise_width), 0.3)
        self.mlp = nn.Sequential(
            nn.Linear(spec.feature_size, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, self.spread.numel()),
        ).requires_grad_(False)

    def forward(self, features: Tensor) -> Tensor:
        mean: Tensor = self.mlp(((features - self.mean) * self.gain).clamp(-10, 10)).clamp(-8, 8)
        return torch.normal(mean.view_as(self.spread), self.spread).clamp(-8, 8)

    def save(self, path: Path) -> None:
        tensors = {"input.mean": self.mean, "input.gain": self.gain, "spread": self.spread}
        for i, layer in enumerate(list(self.mlp)[::2]):
            tensors |= {f"layers.{i}.{name}": value for name, value in layer.state_dict().items()}
        save_file(tensors, path)


def write_bundle(folder: Path, cameras: list[str]) -> Path:
    shutil.copytree(DEMO_POLICY, folder)
    description = json.loads((folder / "policy.json").read_text())
    return write_bundle_files(folder, description | {"control_hz": HZ, "cameras": cameras})


def write_picture(path: Path) -> None:
    """Smooth shapes under sensor noise."""
    rows, columns = np.indices(FRAME)
    waves = np.stack([np.sin(rows / 31), np.cos(columns / 17), np.sin((rows + columns) / 53)], -1)
    pixels = np.random.default_rng(0).normal(128 + 90 * waves, 4).clip(0, 255)
    path.write_bytes(nudge.encode_jpeg(pixels.astype(np.uint8)))


@contextmanager
def serving(bundle: Path, weights: Path) -> Iterator[str]:
    command = ["bench-client", "serve", str(bundle), str(weights)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer:
        assert peer.stdout is not None
        yield peer.stdout.readline().decode().strip()


def time_cpp(bundle: Path, address: str, ticks: int, picture: Path) -> NDArray[np.float64]:
    command = ["bench-client", "time", str(bundle), address, str(ticks), str(picture)]
    return np.loadtxt(subprocess.check_output(command, text=True).splitlines(), ndmin=2)


def time_python(bundle: Path, address: str, ticks: int, picture: Path) -> NDArray[np.float64]:
    rows = []
    with nudge.Robot(address, task="bench", policy=bundle) as robot:
        state = np.full(robot.spec.state_size, 0.5, np.float32)
        action = np.zeros(robot.spec.action_size, np.float32)
        images = dict.fromkeys(robot.spec.cameras, nudge.decode_jpeg(picture.read_bytes()))
        observation = nudge.Observation(state, images) if images else state
        start = time.perf_counter()
        for tick in range(ticks):
            if tick % EPISODE_TICKS == 0:
                robot.begin_episode()
            time.sleep(max(0, start + tick / HZ - time.perf_counter()))
            before = time.perf_counter()
            robot.noise(state)
            between = time.perf_counter()
            robot.step(observation, action, capture_ns=tick * 10**9 // HZ)
            after = time.perf_counter()
            rows.append(
                (1e6 * (between - before), 1e6 * (after - between), robot.status.next_version)
            )
    return np.array(rows)


def summary(rows: NDArray[np.float64]) -> dict[str, float]:
    figures = {
        f"{call}_p{percent}_us": round(float(np.percentile(rows[:, column], percent)), 1)
        for column, call in enumerate(["noise", "step"])
        for percent in (50, 99)
    }
    return figures | {"versions_received": int(np.count_nonzero(np.diff(rows[:, 2])))}


def medians(calls: dict[str, Callable[[], object]]) -> dict[str, float]:
    """Returns each call's median time in microseconds. Calls alternate, so load affects all
    alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(100):
        for name, call in calls.items():
            start = time.perf_counter()
            for _ in range(50):
                call()
            times[name].append((time.perf_counter() - start) / 50 * 1e6)
    return {name: round(float(np.median(values)), 2) for name, values in times.items()}


@torch.inference_mode()
def compare_with_torch(bundle: Path, address: str, actor: TorchActor) -> dict[str, float]:
    with nudge.Robot(address, task="bench", policy=bundle) as robot:
        robot.begin_episode()
        tensor = torch.randn(robot.spec.feature_size)
        features = tensor.numpy()
        ours = np.mean([robot.noise(features) for _ in range(4000)], 0)
        np.testing.assert_allclose(ours.ravel(), actor.mlp(tensor), atol=0.03)
        us = medians(
            {
                "noise_us": lambda: robot.noise(features),
                "torch_mlp_us": lambda: actor.mlp(tensor),
                "torch_noise_us": lambda: actor(torch.from_numpy(features)).numpy(),
            }
        )
    return us | {
        "noise_speedup": round(us["torch_noise_us"] / us["noise_us"], 2),
        "noise_speedup_over_bare_mlp": round(us["torch_mlp_us"] / us["noise_us"], 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench client", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument(
        "--ticks", type=int, default=1000, help=f"ticks per measurement, at {HZ} Hz"
    )
    parser.add_argument("--width", type=int, default=256, help="width of the actor's hidden layers")
    options = parser.parse_args()
    if min(options.ticks, options.width) < 1:
        parser.error("--ticks and --width must be at least 1")
    torch.set_num_threads(1)
    torch.manual_seed(0)
    actor = TorchActor(nudge.Bundle.read(DEMO_POLICY).spec, options.width)
    result: dict[str, Any] = {"ticks": options.ticks, "width": options.width}
    with private_spool(), tempfile.TemporaryDirectory() as scratch:
        weights, picture = Path(scratch, "weights"), Path(scratch, "picture")
        actor.save(weights)
        write_picture(picture)
        for name, cameras in {"state": [], "images": ["front", "wrist"]}.items():
            bundle = write_bundle(Path(scratch, name), cameras)
            with serving(bundle, weights) as address:
                if not cameras:
                    result |= compare_with_torch(bundle, address, actor)
                for language, timed in {"cpp": time_cpp, "python": time_python}.items():
                    rows = timed(bundle, address, options.ticks, picture)
                    result[f"{language}_{name}"] = summary(rows)
    if options.json:
        print(json.dumps(result))
        return
    for key, value in result.items():
        parts = [f"{k} {v}" for k, v in value.items()] if isinstance(value, dict) else [str(value)]
        print(f"{key:28} {'  '.join(parts)}")


if __name__ == "__main__":
    main()

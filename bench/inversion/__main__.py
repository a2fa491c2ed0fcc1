"""Compares the default inversion solver with published ones: calls, round-trip error and time."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

import nudge
from bench.demo_data import CAMERA_BUMP, demonstrations, windows
from bench.inversion.large_policy import share_a_worker
from bench.inversion.transformer_policy import BUNDLE, TransformerPolicy
from tests.support.paths import DEMO_POLICY, OUTSIDE_DATA
from tests.support.torch_policy import TorchMlpPolicy, TorchPolicy

BATCH = 1000
SINGLES = 40
DECODER_STEPS = 30


@torch.inference_mode()
def iterate(policy: TorchPolicy, state: Tensor, y: Tensor, iterations: int) -> Tensor:
    for step in reversed(range(policy.steps)):
        x = y
        for _ in range(iterations):
            x = y - policy.move(state, x, step)
        y = x
    return y


def optimise(policy: TorchPolicy, state: Tensor, actions: Tensor) -> Tensor:
    """Adam through the decoder. It needs gradients, and its backward passes are not counted."""
    noise = torch.zeros_like(actions, requires_grad=True)
    optimiser = torch.optim.Adam([noise], 0.2, eps=1e-12)
    for _ in range(DECODER_STEPS):
        optimiser.zero_grad()
        (policy.decode(state, noise) - actions).square().sum().backward()  # type: ignore[no-untyped-call]
        optimiser.step()
    return noise.detach()


def ours(bundle: Path, state: Tensor, actions: Tensor) -> tuple[Tensor, float]:
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder) / "in", Path(folder) / "out"
        save_file({"state": state, "actions": actions}, given)
        command = ["invert", f"--policy={bundle}", f"--input={given}", f"--output={found}"]
        subprocess.run(["nudge-server", *command], check=True, stdout=subprocess.DEVNULL)
        result = load_file(found)
        return result["noise"].clone(), float(result["calls"].mean())


def quality(bundle: Path, policy: TorchPolicy, state: Tensor, actions: Tensor) -> dict[str, Any]:
    decode = policy.steps * (1 + policy.midpoint)
    solvers = {
        "nudge": ours(bundle, state, actions),
        "paper": (iterate(policy, state, actions, 16), 16 * decode),
        "flowdagger": (iterate(policy, state, actions, 5), 5 * decode),
        "reverse_pass": (iterate(policy, state, actions, 1), decode),
        "through_decoder": (optimise(policy, state, actions), DECODER_STEPS * decode),
        "zero_noise": (torch.zeros_like(actions), 0),
    }
    with torch.inference_mode():
        errors = {
            name: (policy.decode(state, noise) - actions).square().mean((1, 2)).nan_to_num(1e30)
            for name, (noise, _) in solvers.items()
        }
    return {
        name: {
            "calls": solvers[name][1],
            "median": float(error.median()),
            "under_1e-4": float((error < 1e-4).float().mean()),
            "under_1e-3": float((error < 1e-3).float().mean()),
            "blown_up": int((error > 1).sum()),
            "worse_than_zero": int((error > 1.001 * errors["zero_noise"]).sum()),
        }
        for name, error in errors.items()
    }


def speed(bundle: Path, policy: TorchPolicy, state: Tensor, actions: Tensor) -> dict[str, float]:
    """The least CPU time of three, from Python on one thread, for one window and for a batch."""
    native = nudge.Policy(bundle)

    def seconds(solve: Callable[[Tensor, Tensor], object], batches: Tensor) -> float:
        inputs = [(state[rows], actions[rows]) for rows in batches]
        times = []
        for _ in range(3):
            start = time.process_time()
            for pair in inputs:
                solve(*pair)
            times.append((time.process_time() - start) / len(inputs))
        return min(times)

    result: dict[str, float] = {}
    for name, shape in (("single", (SINGLES, 1)), ("batch", (1, BATCH))):
        rows = torch.linspace(0, len(state) - 1, int(np.prod(shape))).long().view(shape)
        mine = seconds(lambda s, a: native.invert(s.numpy(), a.numpy()), rows)
        theirs = seconds(lambda s, a: iterate(policy, s, a, 16), rows)
        result |= {f"{name}_ms": 1e3 * mine, f"torch_{name}_ms": 1e3 * theirs}
        result[f"speedup_{name}"] = theirs / mine
    return result


def main() -> None:
    parser = argparse.ArgumentParser("./run bench inversion", description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=OUTSIDE_DATA, help="a folder of bundles with corrections"
    )
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    state, actions = windows(demonstrations(80))
    shifted = torch.tensor((state + CAMERA_BUMP)[:BATCH]), torch.tensor(actions[:BATCH])
    cases: list[tuple[str, Path, TorchPolicy, Tensor, Tensor]] = [
        ("mlp", DEMO_POLICY, TorchMlpPolicy(DEMO_POLICY), *shifted),
        ("transformer", BUNDLE, TransformerPolicy(), *shifted),
    ]
    for file in sorted(arguments.data.glob("*/corrections.safetensors")):
        recorded, bundle = load_file(file), file.parent
        cases += [
            (bundle.name, bundle, TorchMlpPolicy(bundle), recorded["state"], recorded["actions"])
        ]

    results: dict[str, Any] = {}
    timings = []
    for name, *case in cases:
        results[name] = quality(*case)  # type: ignore[arg-type]
        print(name)
        for solver, figures in results[name].items():
            print(f"  {solver:16}", *(f"{k} {v:<8.3g}" for k, v in figures.items()))
        if isinstance(case[1], TorchMlpPolicy):
            timings.append(speed(*case))  # type: ignore[arg-type]
            results[name]["time"] = timings[-1]
            print("  time            ", *(f"{k} {v:.3g} " for k, v in timings[-1].items()))
    results["large_policy"] = share_a_worker()
    print("large policy", *(f"{k} {v:.3g} " for k, v in results["large_policy"].items()))
    least = {
        key: min(timing[key] for timing in timings) for key in ("speedup_single", "speedup_batch")
    }
    print(json.dumps(least | results) if arguments.json else least)


if __name__ == "__main__":
    main()

"""The bundles with which nudge runs the benchmark's policies."""

import copy
from pathlib import Path

import torch

from bench.learning.adapter import CameraAdapter, describe
from bench.learning.frozen import Frozen, cached
from bench.learning.policies import StatePolicy
from nudge.bundle_files import write_bundle_files
from nudge.worker import write_bundle

CHECK_ROWS = 8


def bundle_of(frozen: Frozen) -> Path:
    if frozen.case.suite == "franka":
        return frozen.weights

    def write(folder: Path) -> None:
        if isinstance(frozen.policy, StatePolicy):
            _write_mlp(frozen.policy, folder)
        else:
            write_bundle(CameraAdapter(weights=frozen.weights), folder)

    return cached("bundles", ("adapter", "bundles"), frozen.weights.name, write)


@torch.no_grad()
def _write_mlp(policy: StatePolicy, folder: Path) -> None:
    """The scaling of the state is folded into the first layer."""
    weights = copy.deepcopy(policy.layers).state_dict(prefix="layers.")
    of_state = weights["layers.0.weight"][:, -1 - len(policy.mean) : -1]
    of_state /= policy.scale
    weights["layers.0.bias"] -= of_state @ policy.mean
    state = policy.mean + policy.scale * torch.randn(CHECK_ROWS, len(policy.mean))
    noise = torch.randn(CHECK_ROWS, policy.horizon, policy.noise_width)
    check = {"state": state, "noise": noise, "actions": policy.decode(policy.scaled(state), noise)}
    runtime = {"runtime": "mlp", "mlp": {"weights": "weights.safetensors", "activation": "silu"}}
    write_bundle_files(folder, describe(policy) | runtime, weights=weights, check=check)

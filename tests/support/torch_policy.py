"""Flow policies in plain PyTorch: a baseline for timings, and a reference for results."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

ACTIVATIONS = {"gelu": nn.GELU, "relu": nn.ReLU, "silu": nn.SiLU, "tanh": nn.Tanh}


def silu_network(layers: list[nn.Linear]) -> nn.Sequential:
    return nn.Sequential(*[part for layer in layers for part in (layer, nn.SiLU())][:-1])


def bundle_weights(layers: list[nn.Linear]) -> dict[str, Tensor]:
    """Named as the `mlp` runtime reads them."""
    return {
        f"layers.{i}.{name}": value
        for i, layer in enumerate(layers)
        for name, value in layer.state_dict().items()
    }


class TorchPolicy:
    """A bundle's sampler around a velocity network. Chunks are [batch, horizon, actions]."""

    def __init__(self, bundle: Path) -> None:
        self.description = json.loads((bundle / "policy.json").read_text())
        sampler = self.description["sampler"]
        self.steps: int = sampler["steps"]
        self.midpoint: bool = sampler["method"] == "midpoint"
        self.t_noise: float = sampler["t_noise"]
        self.h: float = (sampler["t_action"] - sampler["t_noise"]) / self.steps

    def velocity(self, state: Tensor, x: Tensor, t: float) -> Tensor:
        raise NotImplementedError

    def move(self, state: Tensor, x: Tensor, step: int) -> Tensor:
        t = self.t_noise + step * self.h
        v = self.velocity(state, x, t)
        if self.midpoint:
            v = self.velocity(state, x + self.h / 2 * v, t + self.h / 2)
        return self.h * v

    def decode(self, state: Tensor, noise: Tensor) -> Tensor:
        for step in range(self.steps):
            noise = noise + self.move(state, noise, step)
        return noise


class TorchMlpPolicy(TorchPolicy):
    def __init__(self, bundle: Path) -> None:
        super().__init__(bundle)
        settings = self.description["mlp"]
        weights = load_file(bundle / settings["weights"])
        layers: list[nn.Module] = []
        for i in range(len(weights) // 2):
            weight = weights[f"layers.{i}.weight"]
            layer = nn.Linear(weight.shape[1], weight.shape[0])
            layer.load_state_dict({"weight": weight, "bias": weights[f"layers.{i}.bias"]})
            layers += [layer, ACTIVATIONS[settings["activation"]]()]
        self.network = nn.Sequential(*layers[:-1]).requires_grad_(False)

    def velocity(self, state: Tensor, x: Tensor, t: float) -> Tensor:
        v: Tensor = self.network(torch.cat([x.flatten(1), state, x.new_full((len(x), 1), t)], 1))
        return v.view_as(x)

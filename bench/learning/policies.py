"""The benchmark's flow policies, in plain PyTorch. Time runs from 0 (noise) to 1 (actions)."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from bench.learning.world import ACTIONS, Floats, Seen

STEPS = 10
CAMERAS = ("scene", "wrist")
SIDE = 48  # of an image, in pixels


def stack(seen: Sequence[Seen]) -> tuple[Tensor, Tensor]:
    """A batch of states and one of pixels, which is empty without cameras."""
    pixels = [np.empty(0, np.uint8) if s.pixels is None else s.pixels for s in seen]
    return torch.from_numpy(np.stack([s.state for s in seen])), torch.from_numpy(np.stack(pixels))


class FlowPolicy(nn.Module):
    horizon: int
    execute: int
    noise_width: int
    midpoint = False
    state_jitter = 0.05  # in training, of the scaled state

    def __init__(self, state_size: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(state_size))
        self.scale = nn.Buffer(torch.ones(state_size))

    def encode(self, states: Tensor, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """A context for `velocity`, and the features that a noise actor is given."""
        raise NotImplementedError

    def velocity(self, context: Tensor, x: Tensor, t: Tensor) -> Tensor:
        """For x [batch, horizon, noise_width] and t [batch, 1]."""
        raise NotImplementedError

    def scaled(self, states: Tensor) -> Tensor:
        states = (states - self.mean) / self.scale
        return states + self.state_jitter * torch.randn_like(states) if self.training else states

    def move(self, context: Tensor, x: Tensor, step: int) -> Tensor:
        t = x.new_full((len(x), 1), step / STEPS)
        v = self.velocity(context, x, t)
        if self.midpoint:
            v = self.velocity(context, x + v / (2 * STEPS), t + 0.5 / STEPS)
        return v / STEPS

    def decode(self, context: Tensor, x: Tensor) -> Tensor:
        for step in range(STEPS):
            x = x + self.move(context, x, step)
        return x[..., :ACTIONS]

    @torch.inference_mode()
    def act(self, context: Tensor, noise: Floats | Tensor) -> Floats:
        """The rows that are executed, for one observation."""
        return self.decode(context, torch.as_tensor(noise)[None])[0, : self.execute].numpy()

    @torch.inference_mode()
    def look(self, seen: Seen) -> tuple[Tensor, Tensor]:
        return self.encode(*stack([seen]))


class StatePolicy(FlowPolicy):
    """An MLP of the chunk, the state and the time, as an `mlp` bundle has it."""

    horizon, execute, noise_width = 8, 4, ACTIONS

    def __init__(self, state_size: int, activation: type[nn.Module] = nn.SiLU) -> None:
        super().__init__(state_size)
        size = self.horizon * ACTIONS
        widths = [size + state_size + 1, 256, 256, 256, size]
        self.layers = nn.ModuleList(map(nn.Linear, widths, widths[1:]))
        self.activation = activation()

    def encode(self, states: Tensor, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.scaled(states), states

    def velocity(self, context: Tensor, x: Tensor, t: Tensor) -> Tensor:
        first, *others = self.layers
        v: Tensor = first(torch.cat([x.flatten(1), context, t], 1))
        for layer in others:
            v = layer(self.activation(v))
        return v.view_as(x)


class Keypoints(nn.Module):
    """A small convolutional network that ends in a spatial softmax, as Diffusion Policy's does."""

    CHANNELS, PATCH = 16, 4
    SIZE = 3 * CHANNELS

    def __init__(self) -> None:
        super().__init__()
        self.patches = nn.Conv2d(3, 32, self.PATCH, self.PATCH)
        self.maps = nn.Conv2d(32, self.CHANNELS, 3, padding=1)
        axis = torch.linspace(-1, 1, SIDE // self.PATCH)
        self.grid = nn.Buffer(torch.cartesian_prod(axis, axis), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        image = torch.from_numpy(pixels.numpy().astype(np.float32)).sub_(96).mul_(1 / 64)
        patches = self.patches(image.permute(0, 3, 1, 2))
        if self.training:  # a mild change of brightness and colour
            tint = 0.08 * torch.randn(len(pixels), 3)
            patches = patches + (tint @ self.patches.weight.sum((2, 3)).T)[..., None, None]
        maps = self.maps(patches.relu_()).flatten(2).float().contiguous()
        with torch.autocast("cpu", enabled=False):
            places = 3 * (4 * maps).softmax(2) @ self.grid
        return torch.cat([places.flatten(1), maps.mean(2)], 1)


class CameraPolicy(FlowPolicy):
    """Sees two cameras and the arm's own state. Like π0 and SmolVLA, it pads its actions, and its
    features are the state and its encoder's last layer."""

    horizon, execute, noise_width = 16, 8, 8
    EMBEDDING, WIDTH = 512, 256

    def __init__(self, state_size: int) -> None:
        super().__init__(state_size)
        size = self.horizon * self.noise_width
        self.cameras = nn.ModuleList(Keypoints() for _ in CAMERAS)
        self.embed = nn.Linear(len(CAMERAS) * Keypoints.SIZE + state_size, self.EMBEDDING)
        self.context = nn.Linear(self.EMBEDDING, self.WIDTH)
        self.first = nn.Linear(size + 1, self.WIDTH)
        self.second = nn.Linear(self.WIDTH, self.WIDTH)
        self.last = nn.Linear(self.WIDTH, size)
        self.gate = nn.Sequential(nn.Linear(1, 32), nn.SiLU(), nn.Linear(32, self.noise_width))

    def encode(self, states: Tensor, pixels: Tensor) -> tuple[Tensor, Tensor]:
        views = [camera(pixels[:, i]) for i, camera in enumerate(self.cameras)]
        embedding = nn.functional.gelu(self.embed(torch.cat([*views, self.scaled(states)], 1)))
        return self.context(embedding), torch.cat([states, embedding], 1)

    def velocity(self, context: Tensor, x: Tensor, t: Tensor) -> Tensor:
        t = 4 * t - 2
        hidden = nn.functional.silu(self.first(torch.cat([x.flatten(1), t], 1)) + context)
        hidden = hidden + nn.functional.silu(self.second(hidden))
        v: Tensor = self.last(hidden).view_as(x) + self.gate(t)[:, None] * x
        return v

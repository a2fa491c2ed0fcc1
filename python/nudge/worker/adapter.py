"""What a worker needs to know about a policy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from nudge.arguments import Floats
from nudge.observation import Pixels

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class Seen:
    state: Floats  # in the robot's units
    images: dict[str, Pixels]  # by camera: RGB [height, width, 3], at the size the robot sent
    instruction: str


class Adapter(ABC):
    """A frozen policy in three calls, which one thread makes with gradients off."""

    def __init__(self, device: str = "cpu") -> None:
        self.device = device

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The keys of policy.json (docs/formats.md), but for format, runtime and feature_size."""

    @abstractmethod
    def encode(self, seen: Seen) -> "tuple[Any, Tensor]":
        """A context for `velocity`, which the worker caches, and the actor's features [F]."""

    @abstractmethod
    def velocity(self, contexts: Sequence[Any], x: "Tensor", t: float) -> "Tensor":
        """For x [len(contexts), horizon, noise_width]. It must not change a context."""

    @abstractmethod
    def sample(self, seen: Seen, noise: "Tensor") -> "Tensor":
        """The policy's own sampler, from noise [horizon, noise_width] to a chunk of actions in the
        robot's units. It makes the check file, to which the other calls are held."""

    def example(self, description: dict[str, Any], random: np.random.Generator) -> Seen:
        """An input for the check file. Override it if the policy needs other sizes or ranges."""
        state = random.standard_normal(len(description["state_names"]), np.float32)
        images = {camera: blocks(96, 96, random) for camera in description.get("cameras", ())}
        return Seen(state, images, "pick up the cube")


def blocks(height: int, width: int, random: np.random.Generator) -> Pixels:
    """A picture of sixteen random colours, which compresses well."""
    colours = random.integers(0, 256, (4, 4, 3), np.uint8)
    return colours[np.arange(height) * 4 // height][:, np.arange(width) * 4 // width]

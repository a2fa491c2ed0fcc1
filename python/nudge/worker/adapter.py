"""What a worker needs to know about a policy."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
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
    history: tuple["Seen", ...] = ()  # as many earlier ticks as the bundle says, oldest first

    @staticmethod
    def newest(ticks: Sequence["Seen"], history: int) -> "Seen":
        """The last of `ticks` with the others as its history. The oldest stands in for any that
        are missing, as it does in LeRobot."""
        padded = [ticks[0]] * (history + 1 - len(ticks)) + list(ticks)
        return replace(padded[-1], history=tuple(padded[:-1]))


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
        robot's units, which begins with the `first_row`. It makes the check file, to which the
        other calls are held."""

    def example(self, description: dict[str, Any], random: np.random.Generator) -> Seen:
        """An input for the check file. Override it if the policy needs other sizes or ranges."""
        state = random.standard_normal(len(description["state_names"]), np.float32)
        images = {camera: blocks(96, 96, random) for camera in description.get("cameras", ())}
        return Seen(state, images, "pick up the cube")


def in_policy_order(rows: "Tensor", first_row: int) -> "Tensor":
    """nudge keeps the rows before `first_row` at the end of [..., horizon, noise_width]. This puts
    them back in front, and with -first_row it takes them to the end again."""
    return rows.roll(first_row, -2) if first_row else rows


def blocks(height: int, width: int, random: np.random.Generator) -> Pixels:
    """A picture of sixteen random colours, which compresses well."""
    colours = random.integers(0, 256, (4, 4, 3), np.uint8)
    return colours[np.arange(height) * 4 // height][:, np.arange(width) * 4 // width]

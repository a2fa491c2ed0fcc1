"""The interface through which a worker runs a policy."""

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
    """The observation that an `Adapter` is given.

    Attributes:
        state: The state vector, in the robot's units.
        images: For each camera, RGB pixels [height, width, 3] at the size that the robot sent.
        instruction: The task's language instruction.
        history: As many earlier observations as the bundle's `history` says, oldest first.
    """

    state: Floats
    images: dict[str, Pixels]
    instruction: str
    history: tuple["Seen", ...] = ()

    @staticmethod
    def newest(ticks: Sequence["Seen"], history: int) -> "Seen":
        """The last of `ticks` with the others as its history. The oldest stands in for any that
        are missing, as it does in LeRobot."""
        padded = [ticks[0]] * (history + 1 - len(ticks)) + list(ticks)
        return replace(padded[-1], history=tuple(padded[:-1]))


class Adapter(ABC):
    """Subclass this to run your own policy in a worker.

    The worker calls its methods from one thread, with gradients off. `device` is the torch device
    on which the policy should run. client/examples/camera_policy.py is a complete example.
    """

    def __init__(self, device: str = "cpu") -> None:
        self.device = device

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Returns the keys of policy.json (docs/reference/formats.md).

        Leave out format, runtime and feature_size, which are filled in for you.
        """

    @abstractmethod
    def encode(self, seen: Seen) -> "tuple[Any, Tensor]":
        """Returns a context for `velocity`, and the feature vector [F] that the actor reads.

        The context may be any object, such as a backbone's output. The worker caches it.
        """

    @abstractmethod
    def velocity(self, contexts: Sequence[Any], x: "Tensor", t: float) -> "Tensor":
        """Returns the flow's velocity at time t for x [len(contexts), horizon, noise_width].

        It must not modify the contexts.
        """

    @abstractmethod
    def sample(self, seen: Seen, noise: "Tensor") -> "Tensor":
        """Runs the policy's own sampler from noise [horizon, noise_width], and returns the chunk.

        The chunk is in the robot's units and begins at `first_row`. It is stored in the bundle's
        check file, which `encode` and `velocity` must then reproduce.
        """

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

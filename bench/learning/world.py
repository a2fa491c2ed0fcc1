"""What the benchmark asks of a simulated rig."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# A tick counts as a tenth of a second, which makes a task last as long as it does for a person.
CONTROL_HZ = 10
ACTIONS = 4  # three moves of the hand, and the gripper


@dataclass(frozen=True)
class Seen:
    """What the policy is given."""

    state: Floats
    jpegs: dict[str, bytes] = field(default_factory=dict)
    pixels: NDArray[np.uint8] | None = None  # the same, decoded: [cameras, height, width, 3]


class World(ABC):
    max_ticks: int
    full_speed: float  # the size of an action that moves the hand as fast as the expert ever does

    @abstractmethod
    def reset(self, layout: int) -> None: ...

    @abstractmethod
    def step(self, action: Floats) -> bool:
        """Runs an action within ±1, and says whether the task is done."""

    @property
    @abstractmethod
    def state(self) -> Floats:
        """As the policy perceives it."""

    def see(self) -> Seen:
        return Seen(self.state)

    # Only the scripted operator may use the rest.

    @abstractmethod
    def expert(self) -> Floats: ...

    @property
    @abstractmethod
    def hand(self) -> Floats: ...

    @property
    @abstractmethod
    def target(self) -> Floats:
        """Where the object that must be moved really is."""

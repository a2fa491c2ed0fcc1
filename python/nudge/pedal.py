"""A foot switch, keyboard or gamepad button that says who has control."""

import os
import time
from dataclasses import dataclass
from typing import cast

from nudge import _native
from nudge.arguments import Control, PathLike
from nudge.error import Error


@dataclass(frozen=True)
class PedalReading:
    """The state of the pedal on one tick.

    Attributes:
        control: "human" during a takeover, and otherwise "policy". It is "neither" after the pedal
            was disconnected, and the robot must then hold still.
        marks: The keys pressed since the last reading, each of which is "success", "failure",
            "discard", "next" or "quit".
        problem: Why the pedal cannot be read, if it cannot.
    """

    control: Control
    marks: list[str]
    problem: str


class Pedal:
    """Reads a foot switch, keyboard or gamepad.

    A foot switch or keyboard types into no other program until the pedal is closed. There is no
    boolean for "pressed", because a disconnected pedal is neither pressed nor released.

    Args:
        device: The path of an input device. By default it is the foot switch that is plugged in.
        keys: Changes to the key map, such as "takeover=f13,success=enter".
        toggle: Whether one press takes over and the next hands back, instead of holding it down.
    """

    def __init__(self, device: PathLike = "", *, keys: str = "", toggle: bool = False) -> None:
        self._native: _native.Pedal | None = _native.Pedal(os.fspath(device), keys, toggle)

    def __enter__(self) -> "Pedal":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def read(self) -> PedalReading:
        """Returns the pedal's state. Call it once per tick; it never blocks."""
        if self._native is None:
            raise Error("the pedal is closed", "FAILED_PRECONDITION")
        reading = self._native.read(time.monotonic_ns())
        return PedalReading(cast(Control, reading.control.name), reading.marks, reading.problem)

    def close(self) -> None:
        self._native = None

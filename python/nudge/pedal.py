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
    control: Control  # "neither" while the pedal is lost: the robot must hold still
    marks: list[str]  # since the last reading: "success", "failure", "discard", "next" or "quit"
    problem: str  # why it is lost


class Pedal:
    """Grabs `device`, by default the one foot switch that is plugged in, until it is closed.

    `keys` changes the key map, as in "takeover=f13,success=enter". With `toggle`, one press takes
    over and the next hands back. There is no `down`, since a lost pedal is neither down nor up.
    """

    def __init__(self, device: PathLike = "", *, keys: str = "", toggle: bool = False) -> None:
        self._native: _native.Pedal | None = _native.Pedal(os.fspath(device), keys, toggle)

    def __enter__(self) -> "Pedal":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def read(self) -> PedalReading:
        """Call it once a tick. It never blocks."""
        if self._native is None:
            raise Error("the pedal is closed", "FAILED_PRECONDITION")
        reading = self._native.read(time.monotonic_ns())
        return PedalReading(cast(Control, reading.control.name), reading.marks, reading.problem)

    def close(self) -> None:
        self._native = None

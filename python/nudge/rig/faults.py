"""Turns exceptions and signals into values that the control loop can handle without stopping."""

import signal
import threading
from typing import Any

from nudge.error import Error

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def explain(what: str, error: BaseException) -> str:
    """One line for the operator. nudge's own errors already say what failed."""
    said = " ".join(str(error).split())
    said = said.encode(errors="replace").decode()
    return said if isinstance(error, Error) else f"{what}: {said or type(error).__name__}"


class Interrupts:
    """Counts the signals that would end the program, so that the arm can be parked first."""

    def __init__(self) -> None:
        self.received = 0
        self._taken = 0
        self._before: dict[signal.Signals, Any] = {}

    def __enter__(self) -> "Interrupts":
        if threading.current_thread() is threading.main_thread():
            self._before = {number: signal.signal(number, self.note) for number in _SIGNALS}
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def note(self, *signal_and_frame: object) -> None:
        self.received += 1

    def take(self) -> bool:
        """Returns whether a signal has arrived since the last call."""
        taken, self._taken = self._taken, self.received
        return taken != self._taken

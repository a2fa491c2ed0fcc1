"""The status line of a rig."""

import contextlib
import select
import shutil
from typing import TextIO

_MAX_ROWS = 6


class StatusLine:
    """One line that is redrawn on a terminal, or appended to a log whenever it changes.

    It never blocks the loop: output to a closed or full terminal is skipped.
    """

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._shown = ""

    def show(self, line: str) -> None:
        if line == self._shown or not self._ready():
            return
        with contextlib.suppress(OSError, ValueError):
            self._write(_redrawn(line) if self._out.isatty() else line + "\n")
        self._shown = line

    def close(self) -> None:
        """Leaves the last line on the screen, and the cursor below it."""
        with contextlib.suppress(OSError, ValueError):
            if self._shown and self._out.isatty() and self._ready():
                self._write(f"\x1b[J{self._shown}\n")

    def _write(self, text: str) -> None:
        self._out.write(text)
        self._out.flush()

    def _ready(self) -> bool:
        try:
            return bool(select.select([], [self._out], [], 0)[1])
        except (OSError, ValueError, TypeError):  # it has no descriptor
            return True


def _redrawn(line: str) -> str:
    """A long line takes several rows, since its end may say what is wrong."""
    width = max(shutil.get_terminal_size().columns - 1, 1)
    rows = [line[start : start + width] for start in range(0, len(line), width)][:_MAX_ROWS]
    # The cursor goes back, so that a message overwrites the line and does not extend it.
    return "\x1b[J" + "\r\n".join(rows) + "\r" + "\x1b[A" * (len(rows) - 1)

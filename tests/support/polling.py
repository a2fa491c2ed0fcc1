"""Waits for a condition that another thread or process makes true."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def eventually(
    condition: Callable[[], T],
    *,
    timeout: float = 60,
    interval: float = 0.02,
    explain: Callable[[], object] = lambda: "the condition did not come true",
) -> T:
    """The first true result of `condition`, or a TimeoutError with the result of `explain`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() >= deadline:
            raise TimeoutError(explain())
        time.sleep(interval)
    return result

"""UniSteer's solver through a LeRobot policy's own model, whose flow runs from t = 1 to t = 0."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from nudge.worker import Adapter

ITERATIONS = 16  # for each step


def reverse(adapter: Adapter, contexts: Sequence[Any], y: Tensor, steps: int) -> Tensor:
    for step in reversed(range(steps)):
        x = y
        for _ in range(ITERATIONS):
            x = y + adapter.velocity(contexts, x, 1 - step / steps) / steps
        y = x
    return y

"""Finds a policy's action scaling by passing test values through its own postprocessor."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from nudge.error import Error

# unscale(value, state) returns the actions [rows, A] when every element of the network's output is
# `value` and every element of the robot's state is `state`.
Unscale = Callable[[float, float], Tensor]

# A large power of two, so that subtracting the offset loses little of the scale's precision.
_PROBE = 1024.0


def scaling(unscale: Unscale) -> dict[str, Any]:
    """The key `scaling` of policy.json."""
    offset, far = unscale(0, 0), unscale(_PROBE, 0)
    clipped = torch.equal(far, unscale(1, 0))
    scale = ((far - offset) / (1 if clipped else _PROBE)).clamp(min=1e-8)
    if (offset == offset[0]).all() and (scale == scale[0]).all():
        offset, scale = offset[0], scale[0]
    return {"offset": offset, "scale": scale, **({"clip": 1} if clipped else {})}


def relative_actions(unscale: Unscale) -> list[int]:
    """LeRobot adds to each of these the state of the same index."""
    moved = unscale(0, _PROBE)[0] - unscale(0, 0)[0]
    return [i for i, distance in enumerate(moved) if distance > _PROBE / 2]


def relative(unscale: Unscale, states: Sequence[str], actions: Sequence[str]) -> dict[str, str]:
    """The key `relative` of policy.json."""
    pairs = {actions[i]: states[i] for i in relative_actions(unscale)}
    for action, state in pairs.items():
        if action != state and action in states:
            raise Error(f"action {action!r} would be relative to state {state!r}")
    return pairs

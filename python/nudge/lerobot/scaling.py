"""Reads how a policy's output becomes actions, by trying values on its own postprocessor."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from nudge.error import Error

# The actions [rows, A] for an output that has one value everywhere, at a state with one everywhere.
Unscale = Callable[[float, float], Tensor]

# A power of two, large enough that an offset does not swallow the scale's digits.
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

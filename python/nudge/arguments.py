"""Checks the callers' arguments and converts them to the types that the native module takes."""

import math
import os
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nudge import _native
from nudge.error import Error

Floats: TypeAlias = NDArray[np.float32]
PathLike: TypeAlias = str | os.PathLike[str]
BundleLike: TypeAlias = PathLike | _native.Bundle
Control: TypeAlias = Literal["policy", "human", "neither"]
Outcome: TypeAlias = Literal["success", "failure", "timeout", "aborted"]

_FLOAT32 = np.dtype(np.float32)
_CONTROLS = dict(_native.Control.__members__)
_OUTCOMES = dict(_native.Outcome.__members__)


def as_array(what: str, values: Any) -> NDArray[Any]:
    """Takes arrays, lists and tensors, without importing torch."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = (values.float() if values.is_floating_point() else values).numpy()
    try:
        return np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise Error(f"{what} is not an array: {error}") from None


def as_floats(what: str, values: ArrayLike) -> Floats:
    if type(values) is np.ndarray and values.dtype is _FLOAT32:
        return np.ascontiguousarray(values)
    array = as_array(what, values)
    if array.dtype.kind not in "fiub":
        raise Error(f"{what} must hold real numbers, not {array.dtype}")
    return np.ascontiguousarray(array, _FLOAT32)


def shaped(what: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    """Requires exactly this shape, except that a leading batch dimension of one is dropped."""
    array = as_floats(what, values)
    if array.shape == shape:
        return array
    if array.shape == (1, *shape):
        return array.reshape(shape)
    raise Error(f"{what} has shape {list(array.shape)} but the policy takes {list(shape)}")


def as_bundle(bundle: BundleLike) -> _native.Bundle:
    return bundle if isinstance(bundle, _native.Bundle) else _native.Bundle.read(bundle)


def as_control(human: object, control: Control | None) -> _native.Control:
    if control is None:
        return _CONTROLS["human" if human else "policy"]
    if human is not None:
        raise Error("give human= or control=, not both")
    if control not in _CONTROLS:
        raise Error(f"control must be policy, human or neither, not {control!r}")
    return _CONTROLS[control]


def as_outcome(outcome: Outcome) -> _native.Outcome:
    if outcome not in _OUTCOMES:
        raise Error(f"an outcome is success, failure, timeout or aborted, not {outcome!r}")
    return _OUTCOMES[outcome]


def as_seconds(what: str, seconds: float | None) -> float | None:
    if seconds is None:
        return None
    if math.isnan(seconds) or seconds < 0:
        raise Error(f"{what} must be zero or more seconds, not {seconds}")
    return float(seconds)

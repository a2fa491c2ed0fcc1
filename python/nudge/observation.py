"""What a robot sees: a state, and an image from each of the policy's cameras."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nudge import _native
from nudge.arguments import Floats, as_array, shaped
from nudge.error import Error

Pixels: TypeAlias = NDArray[np.uint8]


@dataclass(frozen=True)
class Observation:
    """Each image is RGB pixels [height, width, 3] of uint8, or the bytes of a JPEG.

    `history` is for a policy that reads earlier ticks: their observations, oldest first. With too
    few, the oldest is repeated. `WorkerPolicy.plan` and a `Runner` fill it in by themselves.
    """

    state: ArrayLike
    images: Mapping[str, ArrayLike | bytes] = field(default_factory=dict)
    history: Sequence["ObservationLike"] = ()


# The state alone will do, and so will a mapping with "state" and a key for each camera.
ObservationLike: TypeAlias = Observation | Mapping[str, Any] | ArrayLike


def encode_jpeg(pixels: ArrayLike, quality: int = _native.JPEG_QUALITY) -> bytes:
    """Compresses RGB pixels [height, width, 3] of uint8, as a robot does."""
    return _native.encode_jpeg(as_pixels("the image", pixels), quality)


def decode_jpeg(jpeg: bytes) -> Pixels:
    """Gives RGB pixels [height, width, 3], and refuses damaged data."""
    return _native.decode_jpeg(bytes(jpeg))


def split(
    observation: ObservationLike, state_shape: tuple[int]
) -> tuple[Floats, dict[str, Pixels | bytes]]:
    """The state and the images, checked."""
    if type(observation) is not np.ndarray:
        if isinstance(observation, Mapping):
            images = dict(observation)
            if "state" not in images:
                raise Error(f"the observation has no key 'state', only {list(images)}")
            observation = Observation(images.pop("state"), images)
        if isinstance(observation, Observation):
            return shaped("the state", observation.state, state_shape), {
                str(camera): _as_image(f"the image of camera {camera!r}", image)
                for camera, image in observation.images.items()
            }
    return shaped("the state", observation, state_shape), {}


def compressed(observation: ObservationLike, spec: _native.PolicySpec) -> _native.Observation:
    """As a Policy takes it. The frames are compressed on this thread."""
    state, images = split(observation, (spec.state_size,))
    jpegs = {name: i if isinstance(i, bytes) else encode_jpeg(i) for name, i in images.items()}
    history = observation.history if isinstance(observation, Observation) else ()
    return _native.Observation(state, jpegs, [compressed(earlier, spec) for earlier in history])


def _as_image(what: str, image: ArrayLike | bytes) -> Pixels | bytes:
    is_jpeg = isinstance(image, bytes | bytearray)
    return bytes(image) if is_jpeg else as_pixels(what, image)  # type: ignore[arg-type]


def as_pixels(what: str, image: ArrayLike) -> Pixels:
    array = as_array(what, image)
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3:
        raise Error(
            f"{what} must be RGB [height, width, 3] of uint8, "
            f"not {list(array.shape)} of {array.dtype}"
        )
    return np.ascontiguousarray(array)

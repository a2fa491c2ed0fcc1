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
    """What the robot sees on one tick.

    Wherever an observation is expected you may also pass the state alone, or a mapping with the key
    "state" and a key for each camera.

    Attributes:
        state: The state vector, in the robot's units.
        images: For each camera, RGB pixels [height, width, 3] of uint8, or the bytes of a JPEG.
            OpenCV's frames are BGR, so pass `frame[..., ::-1]`.
        history: The observations of earlier ticks, oldest first, for a policy that reads them. If
            there are too few, the oldest is repeated. `WorkerPolicy.plan` and `Runner` fill this in
            for you.
    """

    state: ArrayLike
    images: Mapping[str, ArrayLike | bytes] = field(default_factory=dict)
    history: Sequence["ObservationLike"] = ()


ObservationLike: TypeAlias = Observation | Mapping[str, Any] | ArrayLike


def encode_jpeg(pixels: ArrayLike, quality: int = _native.JPEG_QUALITY) -> bytes:
    """Compresses RGB pixels [height, width, 3] of uint8. The default `quality` is a robot's."""
    return _native.encode_jpeg(as_pixels("the image", pixels), quality)


def decode_jpeg(jpeg: bytes) -> Pixels:
    """Returns RGB pixels [height, width, 3] of uint8. Raises an Error for damaged data."""
    return _native.decode_jpeg(bytes(jpeg))


def split(
    observation: ObservationLike, state_shape: tuple[int]
) -> tuple[Floats, dict[str, Pixels | bytes]]:
    """Checks an observation, and returns its state and its images."""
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
    """Converts an observation for the native Policy. Frames are compressed on this thread."""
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

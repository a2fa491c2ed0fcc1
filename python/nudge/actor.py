"""A pulled version, run with no server."""

import random

from numpy.typing import ArrayLike

from nudge import _native
from nudge.arguments import BundleLike, Floats, PathLike, as_bundle, as_floats, shaped


class Actor:
    """One immutable way to choose noise from features. Any thread may call it."""

    def __init__(self, native: _native.Actor, seed: int | None = None) -> None:
        self._native = native
        self._seeds = random.Random(seed)
        self.task = native.task
        self.version = native.version
        self.checksum = native.checksum
        self.fingerprint = native.fingerprint
        self.feature_size = native.feature_size

    @classmethod
    def load(
        cls, file: PathLike | bytes, *, policy: BundleLike | None = None, seed: int | None = None
    ) -> "Actor":
        """From a path or a file's bytes. With `policy`, refuses an actor made for another."""
        native = _native.Actor.parse(file) if isinstance(file, bytes) else _native.Actor.load(file)
        if policy is not None:
            native.check_fits(as_bundle(policy).spec)
        return cls(native, seed)

    def mean(self, features: ArrayLike) -> Floats:
        """From [..., feature_size] to noise [..., horizon, noise_width]."""
        array = as_floats("features", features)
        batch = array.shape[:-1]
        noise = self._native.mean(shaped("features", array, (*batch, self.feature_size)))
        return noise.reshape(batch + noise.shape[1:])

    def draw(self, features: ArrayLike) -> Floats:
        """One noise [horizon, noise_width], with the spread that this version ran with."""
        array = shaped("features", features, (self.feature_size,))
        return self._native.draw(array, self._seeds.getrandbits(64))

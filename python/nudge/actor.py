"""Runs a version that was pulled from a server, without that server."""

import random

from numpy.typing import ArrayLike

from nudge import _native
from nudge.arguments import BundleLike, Floats, PathLike, as_bundle, as_floats, shaped


class Actor:
    """One version of the network that chooses the policy's starting noise from its features.

    Create one with `Actor.load`. Its weights never change, and any thread may call it.
    """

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
        """Reads an actor file, as `Operator.pull` or `nudge actor pull` writes it.

        Args:
            file: The file's path, or its bytes.
            policy: A bundle or its folder. If it is given, an actor that was trained for a
                different policy is refused.
            seed: Makes `draw` repeatable. By default it is random.
        """
        native = _native.Actor.parse(file) if isinstance(file, bytes) else _native.Actor.load(file)
        if policy is not None:
            native.check_fits(as_bundle(policy).spec)
        return cls(native, seed)

    def mean(self, features: ArrayLike) -> Floats:
        """Returns the mean noise [..., horizon, noise_width] for features [..., feature_size]."""
        array = as_floats("features", features)
        batch = array.shape[:-1]
        noise = self._native.mean(shaped("features", array, (*batch, self.feature_size)))
        return noise.reshape(batch + noise.shape[1:])

    def draw(self, features: ArrayLike) -> Floats:
        """Returns one noise [horizon, noise_width], drawn as a robot would draw it.

        This equals `mean` unless the version has a random spread, as version 0 does.
        """
        array = shaped("features", features, (self.feature_size,))
        return self._native.draw(array, self._seeds.getrandbits(64))

"""A frozen policy that nudge runs itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nudge import _native
from nudge.arguments import BundleLike, Floats, as_bundle, as_floats, shaped
from nudge.error import Error
from nudge.observation import Observation, ObservationLike, compressed


@dataclass(frozen=True)
class Inversion:
    noise: Floats  # [M, horizon, noise_width]
    error: Floats  # [M]: the round-trip MSE over the given rows, in the policy's scaled units
    calls: NDArray[np.int32]  # [M]: velocity evaluations


@dataclass(frozen=True)
class Continuation:
    noise: Floats  # [horizon, noise_width], as it was decoded
    chunk: Floats  # [chunk_rows, actions], with no row overwritten
    gap: float  # RMS from the committed rows, in the policy's scaled units
    calls: int  # velocity evaluations
    fell_back: bool  # the committed rows could not be inverted


@dataclass(frozen=True)
class Locality:
    rows: int  # whose noise was drawn again
    share: float  # of the chunk's squared change, the part in those rows
    even: float  # the share if the change were spread evenly
    response: float  # RMS change of those rows, in the policy's scaled units


PrefixSolver = Literal["default", "paper", "none"]


def prefix_options(solver: PrefixSolver, max_gap: float | None) -> _native.PrefixOptions:
    if solver not in _native.PrefixSolver.__members__:
        raise Error(f"the solver must be default, paper or none, not {solver!r}")
    options = _native.PrefixOptions()
    options.solver = _native.PrefixSolver[solver]
    if max_gap is not None:
        options.max_gap = float(max_gap)
    return options


class Policy:
    """An `mlp` or `aoti` bundle, in the robot's units. Any thread may call it.

    An `aoti` bundle needs torch, and the `device` that it was exported for.
    """

    def __init__(self, bundle: BundleLike, *, device: str = "cpu") -> None:
        self.bundle = as_bundle(bundle)
        self.spec = self.bundle.spec
        if self.bundle.runtime == "aoti":
            from nudge.torch_network import load_package

            self._native = load_package(self.bundle, device)
        elif device == "cpu":
            self._native = _native.Policy.load_mlp(self.bundle)
        else:
            raise Error(f"only an aoti bundle can run on the device {device!r}")

    def decode(
        self,
        observations: ObservationLike | Sequence[ObservationLike],
        noise: ArrayLike,
        instruction: str = "",
    ) -> Floats:
        """From noise [horizon, noise_width] to a chunk [chunk_rows, actions], or a batch."""
        noise = as_floats("the noise", noise)
        single = noise.ndim < 3
        batch = self._observations([observations] if single else observations)
        shape = (len(batch), self.spec.horizon, self.spec.noise_width)
        noise = shaped("the noise", noise, shape[1:] if single else shape)
        actions = self._native.decode(batch, noise, instruction)
        return actions.reshape(actions.shape[1:]) if single else actions

    def invert(
        self,
        observations: ArrayLike | Sequence[ObservationLike],
        actions: ArrayLike | Sequence[ArrayLike],
        instruction: str = "",
        *,
        solver: Literal["default", "paper"] = "default",
        plain_iterations: int | None = None,
        tolerance: float | None = None,
        good_error: float | None = None,
        rescue_decodes: int | None = None,
    ) -> Inversion:
        """Finds the noise for M windows, each [1 to chunk_rows, actions].

        inversion/options.h explains the solver's options.
        """
        if solver not in ("default", "paper"):
            raise Error(f"the solver must be default or paper, not {solver!r}")
        options = (
            _native.InversionOptions.paper() if solver == "paper" else _native.InversionOptions()
        )
        for name, value in (
            ("plain_iterations", plain_iterations),
            ("tolerance", tolerance),
            ("good_error", good_error),
            ("rescue_decodes", rescue_decodes),
        ):
            if value is not None:
                if not value >= 0:
                    raise Error(f"{name} must be zero or more, not {value}")
                setattr(options, name, value)
        batch = self._observations(observations)
        windows = self._windows(actions)
        if len(windows) != len(batch):
            raise Error(f"there are {len(batch)} observations but {len(windows)} windows")
        rows = self._native.invert(batch, windows, instruction, options)
        noise = np.array([row[0] for row in rows], np.float32)
        return Inversion(
            noise.reshape(len(rows), self.spec.horizon, self.spec.noise_width),
            np.array([row[1] for row in rows], np.float32),
            np.array([row[2] for row in rows], np.int32),
        )

    def continue_from(
        self,
        observation: ObservationLike,
        noise: ArrayLike,
        committed: ArrayLike,
        instruction: str = "",
        *,
        solver: PrefixSolver = "default",
        max_gap: float | None = None,
    ) -> Continuation:
        """Decodes a chunk that begins with the `committed` actions [d, actions], by replacing the
        first d rows of `noise`. inversion/prefix_options.h explains the options."""
        committed = as_floats("the committed actions", committed)
        result = _native.continue_from(
            self._native,
            compressed(observation, self.spec),
            shaped("the noise", noise, (self.spec.horizon, self.spec.noise_width)),
            shaped("the committed actions", committed, (len(committed), self.spec.action_size)),
            instruction,
            prefix_options(solver, max_gap),
        )
        return Continuation(*result)

    def locality(self, rows: Sequence[int] = (), *, draws: int = 8) -> list[Locality]:
        """How far the first rows of noise act on the first rows of the chunk alone, on the check
        file's observations. By default for 1, 2, 4, ... rows and half the horizon."""
        return [Locality(*row) for row in _native.probe_locality(self._native, list(rows), draws)]

    def _observations(self, batch: Any) -> list[_native.Observation]:
        if isinstance(batch, Observation | Mapping):
            raise Error("a batch needs a list of observations, not one")
        return [compressed(observation, self.spec) for observation in batch]

    def _windows(self, batch: Any) -> list[Floats]:
        windows = [as_floats("a window", window) for window in batch]
        for window in windows:
            rows = min(max(len(window), 1), self.spec.chunk_rows)
            shaped("a window", window, (rows, self.spec.action_size))
        return windows

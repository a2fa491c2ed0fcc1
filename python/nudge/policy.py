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
    """The result of `Policy.invert` for M windows.

    Attributes:
        noise: The noise that was found, [M, horizon, noise_width].
        error: For each window, the mean squared error between its actions and those that the noise
            decodes to, in the policy's scaled units.
        calls: For each window, how often the velocity network was evaluated.
    """

    noise: Floats
    error: Floats
    calls: NDArray[np.int32]


@dataclass(frozen=True)
class Continuation:
    """The result of `Policy.continue_from`.

    Attributes:
        noise: The noise that was decoded, [horizon, noise_width].
        chunk: The policy's unedited output for that noise, [chunk_rows, actions].
        gap: The RMS distance between the chunk's first rows and the committed actions, in the
            policy's scaled units.
        calls: How often the velocity network was evaluated.
        fell_back: Whether no noise was found that reproduces the committed actions. Pass it as
            `blend` to `ChunkExecutor.accept`.
    """

    noise: Floats
    chunk: Floats
    gap: float
    calls: int
    fell_back: bool


@dataclass(frozen=True)
class Locality:
    """How a chunk changes when the noise of its first rows is drawn again.

    Attributes:
        rows: The number of rows whose noise was drawn again.
        share: The fraction of the chunk's squared change that lies in those rows. Near 1, the later
            rows are hardly affected, which suits `continue_from`.
        even: What `share` would be if the change were spread evenly over all rows.
        response: The RMS change of those rows, in the policy's scaled units. Near 0, the policy
            ignores its noise.
    """

    rows: int
    share: float
    even: float
    response: float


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
    """Runs the policy of an `mlp` or `aoti` bundle in this process. Any thread may call it.

    States and actions are in the robot's units. For a `worker` bundle, use
    `nudge.worker.WorkerPolicy`.

    Args:
        bundle: A bundle or its folder.
        device: The torch device that an `aoti` bundle was exported for. Such a bundle needs torch.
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
        """Runs the policy from the given noise, and returns a chunk [chunk_rows, actions].

        Args:
            observations: One observation, or a list of them for a batch of chunks.
            noise: [horizon, noise_width], with a leading batch dimension for a list.
            instruction: The language instruction, if the policy takes one.
        """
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
        """Finds the starting noise from which the policy would produce the given actions.

        Args:
            observations: M observations.
            actions: For each observation, a window of 1 to chunk_rows actions, [rows, actions].
            instruction: The language instruction, if the policy takes one.
            solver: "default", or "paper" for UniSteer's 16 fixed-point iterations per step.
            plain_iterations: If above zero, this many fixed-point iterations per sampler step
                replace the default solver.
            tolerance: The RMS residual below which a sampler step counts as solved.
            good_error: The round-trip MSE above which the solver keeps refining a window.
            rescue_decodes: The budget for that refinement, as a number of whole decodes.

        The defaults of the last four are in inversion/options.h.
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
        """Makes a chunk that begins with given actions, by replacing the first rows of `noise`.

        Args:
            observation: The observation to plan from.
            noise: The actor's noise, [horizon, noise_width].
            committed: The d actions that will run while the chunk is computed, [d, actions].
            instruction: The language instruction, if the policy takes one.
            solver: "default", "paper" for PAINT as published, or "none" to decode `noise` as is.
            max_gap: The `gap` above which the result counts as a fallback; 0.25 by default.
        """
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
        """Measures whether the first rows of noise affect only the first rows of the chunk.

        It uses the observations in the bundle's check file.

        Args:
            rows: The numbers of rows to try. By default 1, 2, 4, ... and half the horizon.
            draws: How many random noises to average over.
        """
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

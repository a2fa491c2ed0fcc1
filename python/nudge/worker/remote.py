"""The robot's client for a policy that runs in workers."""

from collections.abc import Sequence
from dataclasses import dataclass

from nudge import _native
from nudge.arguments import BundleLike, Floats, as_bundle, as_seconds
from nudge.observation import ObservationLike, compressed
from nudge.policy import Policy
from nudge.robot import Robot


@dataclass(frozen=True)
class Plan:
    """The actor's input, the noise that the actor chose, and the resulting chunk of actions."""

    features: Floats
    noise: Floats  # [horizon, noise_width]
    chunk: Floats  # [chunk_rows, actions], in the robot's units


class WorkerPolicy(Policy):
    """Runs a `worker` bundle's policy in `nudge-worker` processes. It needs no torch or weights.

    Each call blocks until a worker answers. If none can be reached, it raises an Error with the
    code "UNAVAILABLE".

    Args:
        bundle: The bundle that the workers serve, or its folder.
        workers: One HOST:PORT, or several that share the load.
        timeout: Seconds after which a worker that has not answered counts as down; 120 by default.
    """

    def __init__(
        self,
        bundle: BundleLike,
        workers: str | Sequence[str] = _native.WORKER_ADDRESS,
        *,
        timeout: float | None = None,
    ) -> None:
        self.bundle = as_bundle(bundle)
        self.spec = self.bundle.spec
        addresses = [workers] if isinstance(workers, str) else list(workers)
        seconds = as_seconds("the timeout", timeout)
        self._native = _native.worker_policy(self.bundle, addresses, seconds)

    def plan(self, robot: Robot, observation: ObservationLike) -> Plan:
        """Makes the next chunk: encodes the observation, calls `robot.noise`, and decodes.

        It uses the task's instruction, and the worker serves it before any inversion. Pass the same
        observation to this tick's `robot.step`.
        """
        seen = compressed(robot.with_history(observation), self.spec)
        instruction = robot.status.instruction
        return Plan(*_native.make_plan(self._native, robot.spec, seen, instruction, robot.noise))

    def features(self, observation: ObservationLike, instruction: str = "") -> Floats:
        """Returns the actor's input for an observation, for `Robot.end_episode` or an `Actor`.

        If the policy reads earlier ticks, pass `robot.with_history(observation)`. `instruction` is
        the task's language instruction, if the policy takes one.
        """
        return _native.features_of(self._native, compressed(observation, self.spec), instruction)

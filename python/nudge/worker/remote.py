"""A policy that runs in workers, as a robot uses it."""

from collections.abc import Sequence
from dataclasses import dataclass

from nudge import _native
from nudge.arguments import BundleLike, Floats, as_bundle, as_seconds
from nudge.observation import ObservationLike, compressed
from nudge.policy import Policy
from nudge.robot import Robot


@dataclass(frozen=True)
class Plan:
    features: Floats
    noise: Floats  # [horizon, noise_width]
    chunk: Floats  # [chunk_rows, actions], in the robot's units


class WorkerPolicy(Policy):
    """A `worker` bundle, with the addresses of its workers. It needs no torch and no weights.

    Its calls wait for a worker, and raise an Error with the code UNAVAILABLE if there is none. One
    that takes more than `timeout` seconds over a call counts as down.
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
        """A whole replan, ahead of any inversion: encodes the observation once under the task's
        instruction, calls `robot.noise` and decodes. Give `robot.step` the same observation."""
        seen = compressed(robot.with_history(observation), self.spec)
        instruction = robot.status.instruction
        return Plan(*_native.make_plan(self._native, robot.spec, seen, instruction, robot.noise))

    def features(self, observation: ObservationLike, instruction: str = "") -> Floats:
        """The actor's input, as `end_episode` and a pulled actor take it. For a policy that reads
        earlier ticks, give it `robot.with_history(observation)`."""
        return _native.features_of(self._native, compressed(observation, self.spec), instruction)

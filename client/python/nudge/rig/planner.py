"""Where the policy's rows come from: the one part of the loop that plans."""

from nudge.actor import Actor
from nudge.arguments import Control, Floats, as_floats
from nudge.error import Error
from nudge.executor import ChunkExecutor
from nudge.observation import Observation
from nudge.policy import Policy
from nudge.robot import Robot
from nudge.worker.remote import WorkerPolicy


class Planner:
    """Plans on the loop's thread, with noise from a robot's version or from a pulled actor."""

    def __init__(self, policy: Policy, source: Robot | Actor, instruction: str = "") -> None:
        self._policy = policy
        self._source = source
        self._instruction = instruction
        self._executor = ChunkExecutor(policy.bundle)
        self.problem = ""  # why the last plan failed

    def begin_episode(self) -> None:
        self._executor.begin_episode()

    def interrupt(self, control: Control) -> None:
        """On each tick that the policy does not have. Whatever it had planned is dropped."""
        self._executor.begin_tick(control)

    def row(self, observation: Observation) -> Floats | None:
        """The policy's action for this tick. With None the robot holds still."""
        if (request := self._executor.begin_tick("policy")) is not None:
            try:
                self._executor.accept(request, self._plan(observation))
                self.problem = ""
            except Error as error:
                if error.code not in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
                    raise
                self.problem = str(error)
                self.interrupt("neither")
        return self._executor.next_action()

    def features(self, observation: Observation) -> Floats:
        if isinstance(self._policy, WorkerPolicy):
            return self._policy.features(observation, self._instruction)
        return as_floats("the state", observation.state)

    def _plan(self, observation: Observation) -> Floats:
        if isinstance(self._source, Actor):
            noise = self._source.draw(self.features(observation))
        elif isinstance(self._policy, WorkerPolicy):
            return self._policy.plan(self._source, observation).chunk
        else:
            noise = self._source.noise(self.features(observation))
        return self._policy.decode(observation, noise, self._instruction)

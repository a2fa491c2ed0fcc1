"""Where the policy's rows come from: the one part of the loop that plans."""

from nudge.actor import Actor
from nudge.arguments import Floats, as_floats
from nudge.error import Error
from nudge.observation import Observation
from nudge.policy import Policy
from nudge.robot import Robot
from nudge.runner import Runner
from nudge.worker.remote import WorkerPolicy


class Planner:
    """A Runner that holds still, and says why, while its worker is away."""

    def __init__(
        self, policy: Policy, source: Robot | Actor, instruction: str = "", background: bool = False
    ) -> None:
        self._instruction = instruction
        self.runner = Runner(source, policy, background=background, instruction=instruction)
        self.problem = ""  # why the last plan failed

    def row(self, observation: Observation) -> Floats | None:
        """The policy's action for this tick. With None the robot holds still."""
        try:
            row = self.runner.act(observation)
        except Error as error:
            if error.code not in ("UNAVAILABLE", "DEADLINE_EXCEEDED"):
                raise
            self.problem = str(error)
            return None
        if row is not None:
            self.problem = ""
        return row

    def features(self, observation: Observation) -> Floats:
        if isinstance(self.runner.policy, WorkerPolicy):
            return self.runner.policy.features(observation, self._instruction)
        return as_floats("the state", observation.state)

    def timing(self) -> str:
        """The end of the status line, in the background."""
        if not self.runner.background:
            return ""
        status = self.runner.status
        return f" | delay {status.delay}, {status.fallbacks} fallbacks"

"""Where the policy's rows come from: the one part of the loop that plans."""

from concurrent.futures import Future, ThreadPoolExecutor

from nudge import _native
from nudge.actor import Actor
from nudge.arguments import Floats, as_floats
from nudge.observation import Observation
from nudge.policy import Policy
from nudge.rig.faults import explain
from nudge.robot import Robot
from nudge.runner import Runner
from nudge.worker.remote import WorkerPolicy

# The share of a tick that may be spent waiting for the policy. The rest is for the drivers.
_WAIT_TICKS = 0.75


class Planner:
    """A Runner that never blocks for a whole tick, and holds still, and says why, if it fails."""

    def __init__(
        self, policy: Policy, source: Robot | Actor, instruction: str = "", background: bool = False
    ) -> None:
        self._instruction = instruction
        self.bundle = policy.bundle
        self.max_wait = _WAIT_TICKS / policy.spec.control_hz
        self.runner = Runner(
            source, policy, background=background, instruction=instruction, max_wait=self.max_wait
        )
        self.problem = ""  # why the last plan failed
        self._in_range = False  # whether a first action has passed its check
        self._waited = 0  # ticks, for the next chunk
        self._thread = ThreadPoolExecutor(1, "nudge-features")

    def row(self, observation: Observation) -> Floats | None:
        """The policy's action for this tick. With None the robot holds still."""
        try:
            row = self.runner.act(observation)
            if row is not None and not self._in_range:
                state = as_floats("the state", observation.state)
                _native.check_first_action(self.bundle, state, row)
                self._in_range = True
        except Exception as error:
            self.drop()
            self.problem = explain("the policy failed", error)
            return None
        self._waited = self._waited + 1 if row is None else 0
        if row is not None:
            self.problem = ""
        return row

    @property
    def paused(self) -> bool:
        """Whether this tick only prolongs a synchronous replan, during which the episode's time
        stands still. Recording it would discount the chunk's reward by the policy's slowness."""
        return not self.runner.background and self._waited > 1

    def drop(self, seen: Observation | None = None) -> None:
        """Forgets all that was planned, and why it failed. `seen` is the observation of a tick on
        which the policy does not drive, which it may yet read as history."""
        if seen is None:
            self.runner.drop()
        else:
            self.runner.act(seen, "neither")
        self.problem, self._waited = "", 0

    def features(self, observation: Observation) -> Future[Floats]:
        """The actor's input, for which a worker may take long."""
        if isinstance(self.runner.policy, WorkerPolicy):
            if isinstance(self.runner.source, Robot):
                observation = self.runner.source.with_history(observation)
            return self._thread.submit(self.runner.policy.features, observation, self._instruction)
        ready: Future[Floats] = Future()
        ready.set_result(as_floats("the state", observation.state))
        return ready

    def timing(self) -> str:
        """The end of the status line, in the background."""
        if not self.runner.background:
            return ""
        status = self.runner.status
        return f" | delay {status.delay}, {status.fallbacks} fallbacks"

    def close(self) -> None:
        """Waits for the calls that are under way, so let go of the arms first."""
        self._thread.shutdown(cancel_futures=True)
        self.runner.close()

"""Supplies the control loop with the policy's actions."""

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
    """Wraps a Runner so that it blocks for less than a tick, and reports failures in `problem`."""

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
        self._waited = 0  # ticks spent waiting for the next chunk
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
        """Whether this tick is only a further wait for a synchronous replan.

        Such ticks are not recorded, or a slow policy would have its rewards discounted more.
        """
        return not self.runner.background and self._waited > 1

    def drop(self, seen: Observation | None = None) -> None:
        """Discards the planned actions and clears `problem`.

        Pass `seen` on a tick that the policy does not drive, to keep it in the policy's history.
        """
        if seen is None:
            self.runner.drop()
        else:
            self.runner.act(seen, "neither")
        self.problem, self._waited = "", 0

    def features(self, observation: Observation) -> Future[Floats]:
        """Computes the actor's input, on another thread if that takes a call to a worker."""
        if isinstance(self.runner.policy, WorkerPolicy):
            if isinstance(self.runner.source, Robot):
                observation = self.runner.source.with_history(observation)
            return self._thread.submit(self.runner.policy.features, observation, self._instruction)
        ready: Future[Floats] = Future()
        ready.set_result(as_floats("the state", observation.state))
        return ready

    def timing(self) -> str:
        """Returns the end of the status line, which is empty unless planning is in the
        background."""
        if not self.runner.background:
            return ""
        status = self.runner.status
        return f" | delay {status.delay}, {status.fallbacks} fallbacks"

    def close(self) -> None:
        """Blocks until running calls finish, so disconnect the arms first."""
        self._thread.shutdown(cancel_futures=True)
        self.runner.close()

"""When to replan, and which row to run."""

import operator

from numpy.typing import ArrayLike

from nudge import _native
from nudge.arguments import BundleLike, Control, Floats, as_bundle, as_control, shaped
from nudge.robot import Robot, robot_with


class ChunkExecutor:
    """It has no thread or clock, and never blocks. On each tick:

        if (request := executor.begin_tick(human=pedal.down)) is not None:
            executor.accept(request, plan(observation))
        action = executor.next_action()

    Anything planned before a takeover, a hold or an episode's start is dropped. With a `delay`, a
    chunk is asked for while that many rows, the `committed` ones, are still to run, and starts
    after as many of its own. `estimate` raises it to what recent chunks took to be accepted.

    Made from a robot, or from its `robot.bundle`, it sees for itself when an episode begins.
    Otherwise call `begin_episode` at each start, or the last episode's rows will run.
    """

    def __init__(
        self, policy: Robot | BundleLike, *, delay: int = 0, estimate: bool = False
    ) -> None:
        bundle = policy.bundle if isinstance(policy, Robot) else as_bundle(policy)
        spec, robot = bundle.spec, robot_with(bundle)
        self._shape = (spec.chunk_rows, spec.action_size)
        self._native = _native.ChunkExecutor(
            spec if robot is None else robot._native, operator.index(delay), bool(estimate)
        )

    def begin_episode(self) -> None:
        self._native.begin_episode()

    def begin_tick(self, control: Control | None = None, *, human: object = None) -> int | None:
        """Gives a request's id if a chunk should be planned from this tick's observation."""
        return self._native.begin_tick(as_control(human, control))

    @property
    def committed(self) -> Floats:
        """The rows [delay, actions] that the last request's chunk should begin with."""
        return self._native.committed().reshape(-1, self._shape[1])

    def accept(self, request: int, chunk: ArrayLike, *, blend: bool = False) -> bool:
        """Takes [chunk_rows, actions], now or on a later tick. False if the request is stale.

        `blend` fades into a chunk that does not begin with the committed rows.
        """
        return self._native.accept(request, shaped("the chunk", chunk, self._shape), bool(blend))

    def next_action(self) -> Floats | None:
        """The policy's action for this tick. With None the robot should hold still."""
        return self._native.next_action()

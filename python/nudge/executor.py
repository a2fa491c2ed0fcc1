"""Decides when a control loop needs a new chunk, and which of its actions to run."""

import operator

from numpy.typing import ArrayLike

from nudge import _native
from nudge.arguments import BundleLike, Control, Floats, as_bundle, as_control, shaped
from nudge.robot import Robot, robot_with


class ChunkExecutor:
    """Steps through action chunks for a loop that runs the policy itself.

    It has no thread or clock, and never blocks. On each tick:

        if (request := executor.begin_tick(human=pedal.down)) is not None:
            executor.accept(request, plan(observation))
        action = executor.next_action()

    A takeover, a tick with control="neither" and a new episode each discard all planned actions.

    Args:
        policy: A `Robot`, a bundle or a bundle's folder. With a robot or its `robot.bundle`, the
            executor notices each new episode by itself. With any other bundle you must call
            `begin_episode`, or the previous episode's remaining actions will run.
        delay: The inference delay in ticks. The next chunk is requested while this many actions,
            the `committed` ones, are still to run, and its first `delay` rows are skipped.
        estimate: Whether to raise the delay to the time that recent chunks took to arrive.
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
        """Discards the actions that are left from the previous episode."""
        self._native.begin_episode()

    def begin_tick(self, control: Control | None = None, *, human: object = None) -> int | None:
        """Returns a request id if a chunk should be planned from this tick's observation.

        Args:
            control: Who should drive on this tick: "policy" (the default), "human" or "neither".
            human: A shorthand for `control`, which is true during a takeover.
        """
        return self._native.begin_tick(as_control(human, control))

    @property
    def committed(self) -> Floats:
        """The actions [delay, actions] that will run before the requested chunk takes effect.

        The chunk should begin with them; `Policy.continue_from` makes one that does.
        """
        return self._native.committed().reshape(-1, self._shape[1])

    def accept(self, request: int, chunk: ArrayLike, *, blend: bool = False) -> bool:
        """Takes the chunk for a request. Returns False if the request is out of date.

        Args:
            request: The id that `begin_tick` returned, on this tick or an earlier one.
            chunk: The actions [chunk_rows, actions].
            blend: Whether to fade into a chunk that does not begin with the committed actions.
        """
        return self._native.accept(request, shaped("the chunk", chunk, self._shape), bool(blend))

    def next_action(self) -> Floats | None:
        """Returns the policy's action for this tick, or None if the robot should hold still."""
        return self._native.next_action()

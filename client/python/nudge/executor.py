"""When to replan, and which row to run."""

from numpy.typing import ArrayLike

from nudge import _native
from nudge.arguments import BundleLike, Control, Floats, as_bundle, as_control, shaped


class ChunkExecutor:
    """It has no thread or clock, and never blocks. On each tick:

        if (request := executor.begin_tick(human=pedal.down)) is not None:
            executor.accept(request, plan(observation))
        action = executor.next_action()

    Anything planned before a takeover, a hold or an episode's start is dropped.
    """

    def __init__(self, policy: BundleLike) -> None:
        spec = as_bundle(policy).spec
        self._shape = (spec.horizon, spec.action_size)
        self._native = _native.ChunkExecutor(spec)

    def begin_episode(self) -> None:
        self._native.begin_episode()

    def begin_tick(self, control: Control | None = None, *, human: object = None) -> int | None:
        """Gives a request's id if a chunk should be planned from this tick's observation."""
        return self._native.begin_tick(as_control(human, control))

    def accept(self, request: int, chunk: ArrayLike) -> bool:
        """Takes [horizon, actions], now or on a later tick. False if the request is stale."""
        return self._native.accept(request, shaped("the chunk", chunk, self._shape))

    def next_action(self) -> Floats | None:
        """The policy's action for this tick. With None the robot should hold still."""
        return self._native.next_action()

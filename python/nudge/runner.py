"""Runs a policy on a robot, with or without a delay."""

import operator
import weakref
from dataclasses import dataclass

from nudge import _native
from nudge.actor import Actor
from nudge.arguments import Control, Floats, as_control, as_seconds
from nudge.observation import ObservationLike, compressed
from nudge.policy import Policy, PrefixSolver, prefix_options
from nudge.robot import Robot


@dataclass(frozen=True)
class RunnerStatus:
    delay: int  # in ticks, for the next replan
    chunks: int  # that came in time to be used
    fallbacks: int  # of those, the ones whose prefix could not be inverted
    held_ticks: int  # spent waiting for a chunk


class Runner:
    """Draws from the robot's actor, plans, and has the robot log how each chunk was chosen.

    With `background` it plans on a thread of its own, as far ahead as recent replans took and at
    least `delay` ticks. Without, `act` plans, and `delay` is simulated. Under a delay each chunk is
    made to begin with the actions already committed. A pulled actor may take the robot's
    place, and then takes the `instruction` that a robot gets from its task.

    `max_wait` bounds the seconds for which `act` blocks when it is not in the background. It gives
    None until the chunk has come, which then runs from its first row.
    """

    def __init__(
        self,
        source: Robot | Actor,
        policy: Policy,
        *,
        background: bool = False,
        delay: int = 0,
        solver: PrefixSolver = "default",
        max_gap: float | None = None,
        instruction: str = "",
        max_wait: float | None = None,
    ) -> None:
        self.source = source
        self.policy = policy
        self.background = bool(background)
        rest = (
            policy._native,
            self.background,
            operator.index(delay),
            prefix_options(solver, max_gap),
            as_seconds("max_wait", max_wait),
        )
        if isinstance(source, Actor):
            self._native = _native.Runner(source._native, instruction, *rest)
        else:
            self._native = _native.Runner(source._native, *rest)
        # Its thread must end before the interpreter does.
        self._close = weakref.finalize(self, self._native.close)

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def act(
        self, observation: ObservationLike, control: Control | None = None, *, human: object = None
    ) -> Floats | None:
        """Call it once a tick, with who should be in control, and then `robot.step`.

        Gives None during a takeover, and while a chunk is late: then hold still, and report the
        tick with control="neither". A replan that failed is raised here, once.
        """
        return self._native.act(
            lambda: compressed(observation, self.policy.spec), as_control(human, control)
        )

    def drop(self) -> None:
        """Forgets all that was planned and seen, as a robot's new episode does."""
        self._native.drop()

    @property
    def status(self) -> RunnerStatus:
        return RunnerStatus(*self._native.status())

    def close(self) -> None:
        """Waits for a replan that is under way."""
        self._close()

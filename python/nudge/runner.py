"""Runs a policy in a control loop, with or without an inference delay."""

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
    """What a `Runner` has done so far.

    Attributes:
        delay: How many ticks ahead the next chunk will be requested.
        chunks: The number of chunks that were used.
        fallbacks: How many of those could not be made to begin with the committed actions.
        held_ticks: The number of ticks on which the robot had to wait for a chunk.
    """

    delay: int
    chunks: int
    fallbacks: int
    held_ticks: int


class Runner:
    """Turns observations into actions: it draws noise, runs the policy and steps through chunks.

    With an inference delay, each chunk is made to begin with the actions that run while it is being
    computed (the committed actions), so that the robot moves smoothly from one to the next.

    Args:
        source: The `Robot` whose current version supplies the noise, or an `Actor` to run without a
            server.
        policy: A `Policy` or a `WorkerPolicy`.
        background: Whether to plan on a separate thread while the robot moves. Each chunk is then
            requested as many ticks ahead as the slowest recent replan took.
        delay: With `background`, the smallest delay in ticks. Without it, a delay to simulate.
        solver: How to match the committed actions: "default", "paper" for PAINT as published, or
            "none" to switch chunks without matching.
        max_gap: The RMS distance from the committed actions, in the policy's scaled units, above
            which the runner fades into the chunk instead; 0.25 by default.
        instruction: The language instruction for an `Actor`. A robot uses its task's.
        max_wait: Without `background`, the most seconds that `act` may block; by default there is
            no limit. `act` returns None until the chunk is ready, which then runs from its first
            row.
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
        """Returns this tick's action. Call it once per tick, before `robot.step`.

        It returns None during a takeover. It also returns None while a chunk is late; hold the
        robot still then, and report the tick with control="neither". If a replan failed, its error
        is raised here once.

        Args:
            observation: What the robot sees now.
            control: Who should drive on this tick: "policy" (the default), "human" or "neither".
            human: A shorthand for `control`, which is true during a takeover.
        """
        return self._native.act(
            lambda: compressed(observation, self.policy.spec), as_control(human, control)
        )

    def drop(self) -> None:
        """Discards planned actions and past observations. With an `Actor`, call it each episode."""
        self._native.drop()

    @property
    def status(self) -> RunnerStatus:
        return RunnerStatus(*self._native.status())

    def close(self) -> None:
        """Stops the runner, after waiting for any replan that is in progress."""
        self._close()

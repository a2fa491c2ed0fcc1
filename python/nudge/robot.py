"""Connects a robot's control loop to the server."""

import contextlib
import operator
import os
import weakref
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import SupportsFloat, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from nudge import _native
from nudge.arguments import (
    BundleLike,
    Control,
    Floats,
    Outcome,
    as_control,
    as_outcome,
    as_seconds,
    shaped,
)
from nudge.error import Error
from nudge.observation import Observation, ObservationLike, as_pixels, split
from nudge.reports import RobotStatus


@dataclass(frozen=True)
class SpoolStatus:
    """The state of the spool, where a robot keeps its ticks until the server has stored them.

    Attributes:
        folder: This robot's own folder in the spool.
        bytes: The size of the data that is waiting for the server, at most `backlog_bytes`.
        unwritten: The number of records not yet on disk, which a crash would lose.
        adopted_bytes: The size of the data that earlier robots left, which this one is sending.
        problem: Why the disk cannot be written, if it cannot.
    """

    folder: Path
    bytes: int
    unwritten: int
    adopted_bytes: int
    problem: str


class Robot:
    """Reports ticks to the server, receives new versions, and draws the policy's noise from them.

    Only the constructor, `sync` and `close` wait for the network. If the server becomes
    unreachable, the robot keeps running its current version and sends its ticks later. They wait on
    disk, so after a crash the next robot sends them. A call that rejects its arguments changes
    nothing. Arrays may be lists, NumPy arrays or torch tensors. Do not use a robot across a `fork`.

    Args:
        address: The server's HOST:PORT.
        task: The name of a task that exists on the server.
        policy: The task's bundle, or its folder. The policy's weights are not needed.
        name: The robot's name in the console; by default the host name.
        seed: Makes `noise` repeatable. By default it is random.
        connect_timeout: Seconds to wait for the server; 10 by default. With 0 the constructor does
            not wait, and the frozen policy runs until a version arrives.
        close_timeout: Seconds that `close` waits for the last ticks to be stored; 30 by default.
        backlog_bytes: The most data to keep for an unreachable server; 2 GiB by default. Once half
            of it is used, only corrections are added.
        spool: The folder for that data. By default it is $NUDGE_SPOOL, or else nudge/spool under
            $XDG_STATE_HOME or ~/.local/state.
        preview_hz: How many small previews per second each camera sends for the console; 4 by
            default, and 0 for none.
    """

    def __init__(
        self,
        address: str = _native.DEFAULT_ADDRESS,
        *,
        task: str,
        policy: BundleLike,
        name: str = "",
        seed: int | None = None,
        connect_timeout: float | None = None,
        close_timeout: float | None = None,
        backlog_bytes: int | None = None,
        spool: str | os.PathLike[str] | None = None,
        preview_hz: float | None = None,
    ) -> None:
        if backlog_bytes is not None and backlog_bytes <= 0:
            raise Error(f"backlog_bytes must be above zero, not {backlog_bytes}")
        self._native = _native.Robot(
            address,
            task,
            policy.folder if isinstance(policy, _native.Bundle) else policy,
            name,
            None if seed is None else operator.index(seed) % 2**64,
            as_seconds("connect_timeout", connect_timeout),
            as_seconds("close_timeout", close_timeout),
            backlog_bytes,
            spool,
            preview_hz,
        )
        self._close_at_exit = weakref.finalize(self, _close_forgotten, self._native)
        self.bundle = self._native.bundle()
        _BY_BUNDLE[id(self.bundle)] = self
        self.spec = self.bundle.spec
        self._state_shape = (self.spec.state_size,)
        self._action_shape = (self.spec.action_size,)
        self._noise_shape = (self.spec.horizon, self.spec.noise_width)
        self._feature_shape = (self.spec.feature_size,)

    def __enter__(self) -> "Robot":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def begin_episode(self) -> None:
        """Starts an episode with the version that the server has most recently chosen.

        If an episode is still open, it ends as aborted.
        """
        self._native.begin_episode()

    def noise(self, features: ArrayLike) -> Floats:
        """Returns the noise [horizon, noise_width] from which to decode the next chunk.

        `features` is the actor's input, which for a policy without cameras is usually the state.
        The actor runs in this process, so the call never waits for the server.
        """
        noise = np.empty(self._noise_shape, np.float32)
        self._native.noise(shaped("features", features, self._feature_shape), noise)
        return noise

    def with_history(self, observation: ObservationLike) -> Observation:
        """Adds the most recently reported ticks as `history`, unless the observation has one."""
        if isinstance(observation, Observation) and observation.history:
            return observation
        recent = [Observation(*tick) for tick in self._native.recent_observations()]
        return Observation(*split(observation, self._state_shape), recent)

    def step(
        self,
        observation: ObservationLike,
        action_sent: ArrayLike,
        *,
        human: object = None,
        control: Control | None = None,
        reward: SupportsFloat = 0.0,
        capture_ns: SupportsIndex | None = None,
        unusable: bool = False,
        views: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        """Reports one tick: what the robot saw, and the action that it then really sent.

        Args:
            observation: The state, with any images. Every camera's image is required on takeover
                ticks and on ticks that called `noise`, and on all ticks if the policy has a
                `history`. Other ticks' images are only sent as previews for the console.
            action_sent: The action after any clipping, in the robot's units.
            human: A shorthand for `control`, which is true during a takeover.
            control: Who drove: "policy" (the default), "human", or "neither" if the robot held
                still.
            reward: This tick's reward. Most tasks need only the one from `end_episode`.
            capture_ns: When the observation was taken, in nanoseconds; by default now. A simulator
                must pass its own time.
            unusable: Marks a tick on which a camera or the arm failed, so that nothing is learned
                from it. Pass the last good state and no images.
            views: RGB frames from cameras that the policy does not use, to show in the console.
        """
        state, images = split(observation, self._state_shape)
        self._native.step(
            state,
            images,
            shaped("the action", action_sent, self._action_shape),
            as_control(human, control),
            float(reward),
            None if capture_ns is None else operator.index(capture_ns),
            bool(unusable),
            {str(n): as_pixels(f"view {n!r}", v) for n, v in views.items()} if views else {},
        )

    def end_episode(
        self,
        success: object = None,
        *,
        outcome: Outcome | None = None,
        reward: SupportsFloat | None = None,
        features: ArrayLike | None = None,
        discard: bool = False,
    ) -> None:
        """Ends the episode. Pass either `success` or `outcome`, unless you discard it.

        Args:
            success: A shorthand for the outcome "success" or "failure".
            outcome: "success", "failure", "timeout" or "aborted".
            reward: The final reward. By default it is 1 for a success and otherwise 0.
            features: The actor's input for the final observation. After a time-out, the learner
                needs it to learn from the last chunk.
            discard: Whether to store the episode without learning from it.
        """
        if (success is None) == (outcome is None) and not (discard and outcome is None):
            raise Error("give either success= or outcome=")
        if outcome is None:
            outcome = "aborted" if success is None else "success" if success else "failure"
        self._native.end_episode(
            as_outcome(outcome),
            None if reward is None else float(reward),
            None if features is None else shaped("features", features, self._feature_shape),
            bool(discard),
        )

    def sync(self, timeout: float = 30.0) -> None:
        """Waits until the server has stored all reported ticks and its chosen version is here.

        After `timeout` seconds it raises an Error, and no data is lost.
        """
        self._native.sync(as_seconds("the timeout", timeout) or 0.0)

    def close(self) -> None:
        """Ends an open episode as aborted, waits for the last ticks to be stored, and disconnects.

        If it raises, the unsent ticks stay on disk for the next robot, and you may call it again.
        """
        self._close_at_exit.detach()
        self._native.close()

    @property
    def status(self) -> RobotStatus:
        return RobotStatus(**self._native.status())

    @property
    def spool(self) -> SpoolStatus:
        return SpoolStatus(**self._native.spool())


# Each robot has a bundle object of its own and keeps it alive, so its id is not reused meanwhile.
_BY_BUNDLE: weakref.WeakValueDictionary[int, Robot] = weakref.WeakValueDictionary()


def robot_with(bundle: _native.Bundle) -> Robot | None:
    """The robot whose `bundle` is this very object."""
    return _BY_BUNDLE.get(id(bundle))


def _close_forgotten(native: _native.Robot) -> None:
    with contextlib.suppress(Error):  # the native destructor reports any unsent ticks
        native.close()

"""A robot's link to the server."""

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
    folder: Path  # this robot's own
    bytes: int  # that wait for the server, out of `backlog_bytes`
    unwritten: int  # the newest records, which a crash at this moment would lose
    adopted_bytes: int  # left by earlier robots, and being sent
    problem: str  # why the disk is not being written


class Robot:
    """Reports ticks, receives versions and draws noise from the current one.

    Only the constructor, `sync` and `close` wait for the network. If the server goes away the
    robot carries on with its version, and sends everything when the server is back. Until then
    ticks wait on disk, under `spool`, where a later robot finds them after a crash. A call that
    refuses its arguments changes nothing. client/robot.h gives the options' defaults.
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
        """Adopts the newest version. An episode that is still open ends as aborted."""
        self._native.begin_episode()

    def noise(self, features: ArrayLike) -> Floats:
        """The noise [horizon, noise_width] to decode the next chunk from."""
        noise = np.empty(self._noise_shape, np.float32)
        self._native.noise(shaped("features", features, self._feature_shape), noise)
        return noise

    def with_history(self, observation: ObservationLike) -> Observation:
        """This tick's observation with those of the last ticks reported, unless it has its own."""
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

        `human` is a shorthand for `control`, which is "policy" by default. A simulator must give
        its own time as `capture_ns`. A takeover's ticks, and a tick on which `noise` was called,
        need an image from every camera. For a policy with a `history`, every tick needs them. Other
        ticks' images, and the RGB `views` of cameras that the policy does not have, are sent
        `preview_hz` times a second as small previews for the console.

        `unusable` says that the observation or the action could not be had, as when a camera
        fails. Give the last good state then, and no images.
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
        """`success` is a shorthand for the `outcome` "success" or "failure".

        The reward is 1 on success by default. The last observation's `features` let a time-out's
        last chunk teach. A discarded episode is kept, but nothing is learned from it.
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
        """Waits until the server has committed all that was reported and its version is here."""
        self._native.sync(as_seconds("the timeout", timeout) or 0.0)

    def close(self) -> None:
        """Aborts an open episode, syncs and disconnects.

        If it raises, the unsent ticks are on disk for a later robot, and it can be called again.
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
    with contextlib.suppress(Error):  # its destructor says what was left unsent
        native.close()

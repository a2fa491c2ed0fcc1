"""Sends a Handover's commands to the arms, and holds the robot still when a driver fails."""

import contextlib

from nudge import _native
from nudge.arguments import Floats
from nudge.rig.arms import Follower, Leader
from nudge.rig.faults import explain

# After a longer gap between ticks, the leader's motion in that gap is ignored to avoid a jump.
_STALL_SECONDS, _STALL_TICKS = 0.5, 3

# An arm that took no command for this long may have lost its power and sagged.
_OUTAGE_SECONDS = 1.0


class Motion:
    """On each tick call `begin_tick`, and then one of `hold`, `follow`, `drive` and `park`.

    Those four return the arm's current command and who gave it. A driver's exception is not raised
    but described in `problem`.
    """

    def __init__(
        self, follower: Follower, leader: Leader | None, handover: _native.Handover, hz: float
    ) -> None:
        self._follower, self._leader, self._handover = follower, leader, handover
        self._stall_seconds = max(_STALL_SECONDS, _STALL_TICKS / hz)
        self._now: float | None = None
        self._refused_since: float | None = None
        self._leader_pose: Floats | None = None
        self._taken = False
        self.started = False  # whether any command has been given
        self.problem = ""  # what failed on this tick
        self.last_problem = ""  # and on the one before
        self.stall = 0.0  # the seconds since the last tick, if they are too many

    def begin_tick(self, now_ns: int, taken: bool) -> None:
        """Reads the leader before any slow work. `taken` is true during a takeover."""
        now = now_ns / 1e9
        gap, self._now = 0 if self._now is None else now - self._now, now
        self.stall = gap if gap > self._stall_seconds else 0.0
        self.last_problem, self.problem = self.problem, ""
        begins = taken and not self._taken
        self._taken, self._leader_pose = taken, None
        if self._leader is None or not (taken or self._leader.motorised):
            return
        try:
            if begins:
                self._leader.begin_takeover()
            if taken:
                self._leader.go_limp()
            self._leader_pose = self._leader.read()
        except Exception as error:
            self._lose_leader(error)

    def hold(self) -> tuple[Floats, _native.Control]:
        return self._send(*self._handover.hold())

    def follow(self) -> tuple[Floats, _native.Control]:
        """Holds if there is no leader to follow."""
        if self._leader_pose is None:
            return self.hold()
        if self.stall:
            self._handover.hold()
        return self._send(*self._handover.follow(self._leader_pose))

    def drive(self, row: Floats | None) -> tuple[Floats, _native.Control]:
        return self._send(*self._handover.drive(row))

    def park(self) -> tuple[Floats, _native.Control]:
        return self._send(*self._handover.park())

    def _send(self, action: Floats, control: _native.Control) -> tuple[Floats, _native.Control]:
        assert self._now is not None
        self.started = True
        try:
            sent = self._follower.send(action)
            self._handover.sent(sent)
        except Exception as error:
            self.problem = explain("the robot took no action", error)
            self._after_refusal(self._now)
            return self._handover.hold()
        self._refused_since = None
        if self._leader and self._leader_pose is not None and not self._taken:
            try:
                self._leader.track(self._handover.leader_goal(self._leader_pose))
            except Exception as error:
                self._lose_leader(error)
        return sent, control

    def _after_refusal(self, now: float) -> None:
        self._handover.hold()
        self._handover.forget_leader()
        if self._refused_since is None:
            self._refused_since = now
        if now - self._refused_since >= _OUTAGE_SECONDS:
            with contextlib.suppress(Exception):  # the last command is then the best guess
                self._handover.sent(self._follower.pose())

    def _lose_leader(self, error: Exception) -> None:
        self.problem = explain("the leader failed", error)
        self._handover.forget_leader()

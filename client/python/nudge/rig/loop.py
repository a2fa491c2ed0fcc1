"""The control loop. It carries out what client/rig/'s Supervision and Handover decide."""

import contextlib
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TextIO, cast

from nudge import _native
from nudge.actor import Actor
from nudge.arguments import Control, Floats, Outcome
from nudge.error import Error
from nudge.observation import Observation
from nudge.rig.arms import Follower, Leader
from nudge.rig.planner import Planner
from nudge.robot import Robot


class Pace:
    """Keeps to a rate. It never hurries to make up for a late tick, which would jerk the arm."""

    def __init__(self, hz: float) -> None:
        self._period = round(1e9 / hz)
        self._due = 0

    def wait(self) -> int:
        """Returns at the next tick, with its time in nanoseconds."""
        now = time.monotonic_ns()
        time.sleep(max(self._due - now, 0) / 1e9)
        self._due = max(self._due, now) + self._period
        return time.monotonic_ns()


class StatusLine:
    """One line that a terminal redraws. A log gets a new one at each change."""

    def __init__(self, out: TextIO) -> None:
        self._out = out
        self._shown = ""

    def show(self, line: str) -> None:
        if line != self._shown and self._out.isatty():
            width = shutil.get_terminal_size().columns - 1
            # The cursor goes back, so that a message overwrites the line and does not extend it.
            print(f"\x1b[K{line[:width]}\r", end="", file=self._out, flush=True)
        elif line != self._shown:
            print(line, file=self._out, flush=True)
        self._shown = line

    def close(self) -> None:
        if self._shown and self._out.isatty():
            print(file=self._out)


@dataclass
class Loop:
    follower: Follower
    leader: Leader | None  # with none, the pedal stops the robot
    read_pedal: Callable[[int], _native.PedalReading]
    supervision: _native.Supervision
    handover: _native.Handover
    planner: Planner
    source: Robot | Actor  # with an actor nothing is recorded
    pace: Pace
    status: StatusLine

    def run(self) -> None:
        """Until the quit key or the last episode."""
        while self._tick(self.pace.wait()):
            pass

    def _tick(self, now_ns: int) -> bool:
        robot = self.source if isinstance(self.source, Robot) else None
        step = self.supervision.next(self.read_pedal(now_ns))
        observation = self.follower.observe()
        if step.end is not None and robot:
            self._end_episode(robot, cast(Outcome, step.end.name), step.discard, observation)
        if step.begin:
            self.planner.runner.drop()
            if robot:
                robot.begin_episode()

        wanted = cast(Control, "neither" if step.quit else step.control.name)
        action, control = self._command(wanted, observation)
        sent = self.follower.send(action)
        self.handover.sent(sent)
        if self.leader and self.leader.motorised and wanted != "human":
            self.leader.track(self.handover.leader_goal(self.leader.read()))
        if step.in_episode and robot:
            robot.step(observation, sent, control=cast(Control, control.name), capture_ns=now_ns)

        link = robot.status if robot else None
        version = self.source.version if isinstance(self.source, Actor) else 0
        if link:
            version = link.version if step.in_episode else link.next_version
        line = self.supervision.status_line(version, link) + self.planner.timing()
        stuck = self.planner.problem if wanted == "policy" else ""
        self.status.show(f"HOLDING: {stuck} | {line}" if stuck else line)
        return not step.quit

    def _command(self, wanted: Control, observation: Observation) -> tuple[Floats, _native.Control]:
        if wanted == "policy":
            row = self.planner.row(observation) if self.handover.needs_row else None
            return self.handover.drive(row)
        self.planner.runner.drop()
        if wanted == "neither" or self.leader is None:
            return self.handover.hold()
        self.leader.go_limp()
        return self.handover.follow(self.leader.read())

    def _end_episode(
        self, robot: Robot, outcome: Outcome, discard: bool, last: Observation
    ) -> None:
        features = None
        if outcome == "timeout":
            with contextlib.suppress(Error):  # with no worker, only the last chunk goes untaught
                features = self.planner.features(last)
        robot.end_episode(outcome=outcome, discard=discard, features=features)

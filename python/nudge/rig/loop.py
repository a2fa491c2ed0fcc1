"""The control loop. The C++ classes Supervision, Handover and Parking make its decisions."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

from nudge import _native
from nudge.actor import Actor
from nudge.arguments import Control, Floats, Outcome, as_floats
from nudge.observation import Observation
from nudge.rig.arms import Follower, Leader
from nudge.rig.faults import Interrupts, explain
from nudge.rig.motion import Motion
from nudge.rig.planner import Planner
from nudge.rig.recorder import Recorder
from nudge.rig.status_line import StatusLine
from nudge.robot import Robot

# How long to wait for the last episode's final features once the arm is parked.
_LAST_FEATURES_SECONDS = 2.0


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
    can_stay_on: bool = True  # whether the follower can be disconnected with its motors on

    # After `run`: the arm is parked, or the operator has said that it is supported.
    motors_may_go_off: bool = field(default=True, init=False)

    def __post_init__(self) -> None:
        self._hz = self.planner.bundle.spec.control_hz
        self._robot = self.source if isinstance(self.source, Robot) else None
        self._motion = Motion(self.follower, self.leader, self.handover, self._hz)
        self._recorder = Recorder(self._robot)
        self._interrupts = Interrupts()
        self._seen: Observation | None = None  # the last valid observation
        self._taken = False

    def run(self) -> None:
        """Runs until the quit key, the last episode or a signal, and then parks the arm.

        Afterwards a signal is raised as KeyboardInterrupt, and an unexpected exception is
        re-raised.
        """
        with self._interrupts:
            fault = ""
            try:
                while self._tick(self.pace.wait()):
                    pass
            except Exception as error:
                fault = explain("the loop failed", error)
                raise
            finally:
                self._recorder.end("aborted")
                if self._motion.started:
                    self._park(fault)
                self._recorder.finish(_LAST_FEATURES_SECONDS, force=True)
        if self._interrupts.received:
            raise KeyboardInterrupt

    def _tick(self, now_ns: int) -> bool:
        if self._interrupts.take():
            self.supervision.quit()
        step = self.supervision.next(self.read_pedal(now_ns))
        self._taken = step.control is _native.Control.human
        self._motion.begin_tick(now_ns, self._taken)
        if self._motion.stall:
            self.supervision.say(f"a slow tick held the arm for {self._motion.stall:.1f} s")
        seen, problem = self._observe()
        if step.end is not None:
            last = self.planner.features(seen) if seen and self._needs_features(step) else None
            self._recorder.end(cast(Outcome, step.end.name), step.discard, last)
        in_episode = step.in_episode and (not step.begin or self._begin(problem))

        wanted = cast(Control, step.control.name)
        if step.quit or (wanted == "policy" and not in_episode):
            wanted = "neither"
        # After a fault, the policy resumes only once a tick has succeeded. A takeover never waits.
        earlier = self._motion.last_problem or (self._recorder.problem if in_episode else "")
        problem = problem or self._motion.problem or (earlier if wanted == "policy" else "")
        sent, moved_by = self._move(wanted, None if problem else seen)
        problem = problem or self._motion.problem

        if not in_episode:
            self._finish_episode(self.planner.max_wait if step.end else 0)
        elif self._seen and not self.planner.paused:
            control = cast(Control, "human" if self._taken else moved_by.name)
            usable = seen is not None and control == moved_by.name
            self._recorder.step(self._seen, sent, control, now_ns, usable=usable)
            problem = problem or self._recorder.problem
        blending = not self.handover.needs_row
        self.supervision.report(moved_by, blending, problem or self.planner.problem)
        self._show(in_episode)
        return not step.quit

    def _observe(self) -> tuple[Observation | None, str]:
        try:
            seen = self.follower.observe()
        except Exception as error:
            return None, explain("the robot gave no observation", error)
        if self._seen is None:
            _native.check_starting_pose(self.planner.bundle, as_floats("the state", seen.state))
        self._seen = seen
        return seen, ""

    def _needs_features(self, step: _native.SupervisionStep) -> bool:
        return self._robot is not None and step.end is _native.Outcome.timeout

    def _begin(self, problem: str) -> bool:
        self.planner.drop()
        refusal = self._recorder.begin() if self._seen else problem
        if refusal:
            self.supervision.cancel_begin(refusal)
        return not refusal

    def _finish_episode(self, seconds: float) -> None:
        self._recorder.finish(seconds)
        if self._recorder.problem:
            self.supervision.say(self._recorder.problem)
            self._recorder.problem = ""

    def _move(self, wanted: Control, seen: Observation | None) -> tuple[Floats, _native.Control]:
        if wanted != "policy" or seen is None:
            self.planner.drop(seen)
            return self._motion.follow() if wanted == "human" else self._motion.hold()
        row = self.planner.row(seen) if self.handover.needs_row else None
        return self._motion.hold() if self.planner.problem else self._motion.drive(row)

    def _show(self, in_episode: bool, headline: str = "") -> None:
        link = self._robot.status if self._robot else None
        version = self.source.version if isinstance(self.source, Actor) else 0
        if link:
            version = link.version if in_episode else link.next_version
        line = self.supervision.status_line(version, link, headline)
        self.status.show(line + self.planner.timing())

    def _park(self, fault: str) -> None:
        """Parks the arm. This needs no camera, policy or server, and continues if a part fails."""
        self.motors_may_go_off = False
        parking = _native.Parking(self._hz, fault, self.can_stay_on, self._taken)
        if self._interrupts.received:
            parking.interrupt()
        moves = _native.ParkingMove
        carry_out = {
            moves.hold: self._motion.hold,
            moves.follow: self._motion.follow,
            moves.glide: self._motion.park,
        }
        while not parking.done:
            now_ns = self._next_parking_tick()
            if self._interrupts.take():
                parking.interrupt()
            try:
                pedal = self.read_pedal(now_ns)
            except Exception:
                pedal = _native.PedalReading()
                parking.interrupt()
            move = parking.next(pedal)
            self._motion.begin_tick(now_ns, move is moves.follow)
            carry_out[move]()
            parking.report(self.handover, self._motion.problem)
            with contextlib.suppress(Exception):
                self._finish_episode(0)
                self._show(False, parking.headline)
        self.motors_may_go_off = parking.motors_may_go_off

    def _next_parking_tick(self) -> int:
        try:
            return self.pace.wait()
        except Exception:
            self.pace = Pace(self._hz)
            return self.pace.wait()

"""Reports a rig's episodes to its Robot, and never raises or waits for long."""

from collections import deque
from concurrent.futures import Future, wait

from nudge.arguments import Control, Floats, Outcome
from nudge.observation import Observation
from nudge.rig.faults import explain
from nudge.robot import Robot


class Recorder:
    """Records episodes through a Robot. Without one, every call does nothing."""

    def __init__(self, robot: Robot | None) -> None:
        self._robot = robot
        self._open = False
        # Ticks still to be reported as unusable: the state, the action, who drove, and the time.
        self._unreported: deque[tuple[Observation, Floats, Control, int]] = deque()
        self._ending: tuple[Outcome, bool, Future[Floats] | None] | None = None
        self.problem = ""  # why the last tick, or the last episode's end, was refused

    def begin(self) -> str:
        """Gives the reason if the episode was refused."""
        self.finish(force=True)
        if self._robot is None:
            return ""
        try:
            self._robot.begin_episode()
        except Exception as error:
            return explain("the link failed", error)
        self._open, self.problem = True, ""
        return ""

    def step(
        self, seen: Observation, sent: Floats, control: Control, now_ns: int, *, usable: bool
    ) -> None:
        """Reports a tick. If it is not `usable` or is refused, it is reported as unusable."""
        if self._robot is None:
            return
        self.problem = ""
        if self._flush(self._robot) and usable:
            try:
                self._robot.step(seen, sent, control=control, capture_ns=now_ns)
                return
            except Exception as error:
                self.problem = explain("the tick was not recorded", error)
        who: Control = "human" if control == "human" else "neither"
        self._unreported.append((Observation(seen.state), sent, who, now_ns))
        self._flush(self._robot)

    def end(
        self, outcome: Outcome, discard: bool = False, features: Future[Floats] | None = None
    ) -> None:
        """The episode stays open until `finish` finds its last `features` ready."""
        if self._open and self._ending is None:
            self._ending = (outcome, discard, features)

    def finish(self, seconds: float = 0, *, force: bool = False) -> None:
        """Ends the episode, after waiting up to `seconds` for its final features.

        If they are not ready, the episode stays open unless `force` is set. Without them the
        learner loses only the last chunk.
        """
        if self._robot is None or self._ending is None:
            return
        outcome, discard, coming = self._ending
        if coming and not wait([coming], seconds).done and not force:
            return
        ready = coming and coming.done() and not coming.exception()
        features = coming.result() if coming and ready else None
        self._ending, self._open, self.problem = None, False, ""
        if not self._flush(self._robot):
            # If takeover ticks are missing, the server could count this as an unaided success.
            outcome, self.problem = "aborted", f"the episode was aborted: {self.problem}"
            self._unreported.clear()
        try:
            self._robot.end_episode(outcome=outcome, discard=discard, features=features)
        except Exception as error:
            self.problem = explain("the episode's end was not recorded", error)

    def _flush(self, robot: Robot) -> bool:
        try:
            while self._unreported:
                state, sent, control, now_ns = self._unreported[0]
                robot.step(state, sent, control=control, capture_ns=now_ns, unusable=True)
                self._unreported.popleft()
        except Exception as error:
            self.problem = explain("the tick was not recorded", error)
        return not self._unreported

"""The tasks, why the policy fails on each, and which of them may be used for tuning."""

from argparse import ArgumentTypeError
from dataclasses import dataclass


@dataclass(frozen=True)
class Training:
    """How a policy was made. Zero stands for the suite's usual number."""

    demonstrations: int = 0
    updates: int = 0
    region: tuple[float, float] = (0, 1)


@dataclass(frozen=True)
class Change:
    """The defaults leave the task as Meta-World has it."""

    offset: float = 0  # metres by which the object is perceived off its place
    turn: float = 0  # radians by which the hand's moves are turned; they drift in proportion
    region: tuple[float, float] = (0, 1)  # the part of the range of each coordinate of a layout
    camera_move: float = 0  # bench/learning/cameras.py gives the scale of these two
    appearance: float = 0


_ONE_HALF = Training(region=(0, 0.5))
_BEYOND = [(_ONE_HALF, Change(region=(low, low + 0.5))) for low in (0.2, 0.3, 0.4, 0.5)]

# Each cause from mild to severe. A case takes the first step at which its policy fails enough.
CAUSES: dict[str, list[tuple[Training, Change]]] = {
    "none": [(Training(), Change())],
    "moved-camera": [(Training(), Change(camera_move=s)) for s in (0.3, 0.45, 0.6, 0.8, 1, 1.5, 2)],
    "appearance": [(Training(), Change(appearance=s)) for s in (0.6, 0.8, 1, 1.25, 1.5, 2, 3)],
    "undertrained": [(Training(updates=n), Change()) for n in (600, 400, 250, 150)],
    "edge-starts": _BEYOND,
    "new-places": _BEYOND,
    "few-demonstrations": [(Training(demonstrations=n), Change()) for n in (5, 3, 2)],
    "dynamics": [(Training(), Change(turn=s)) for s in (0.3, 0.45, 0.6, 0.8, 1.0, 1.3)],
    "offset": [(Training(), Change(offset=s)) for s in (0.02, 0.03, 0.045, 0.06, 0.09, 0.13)],
}
CAMERA_CAUSES = ("moved-camera", "appearance")
SUITES = ("camera", "state", "franka")


@dataclass(frozen=True)
class Case:
    suite: str
    task: str
    cause: str = "none"
    most_success: float = 0.4  # of the frozen policy, with fresh noise and with zero noise

    def __str__(self) -> str:
        return f"{self.suite}:{self.task}:{self.cause}"

    @classmethod
    def parse(cls, text: str) -> "Case":
        parts = text.split(":")
        if len(parts) != 3 or parts[0] not in SUITES or parts[2] not in CAUSES:
            raise ArgumentTypeError(
                f"{text!r} is not SUITE:TASK:CAUSE, with a suite of {', '.join(SUITES)} "
                f"and a cause of {', '.join(CAUSES)}"
            )
        suite, task, cause = parts
        if (suite == "franka" and cause != "none") or (suite == "state" and cause in CAMERA_CAUSES):
            raise ArgumentTypeError(f"the {suite} suite does not have the cause {cause}")
        if suite == "camera" and cause == "offset":
            raise ArgumentTypeError("a camera policy is not told where the object is")
        listed = (c for c in REPORTING + TUNING if [c.suite, c.task, c.cause] == parts)
        return next(listed, cls(suite, task, cause))


# No task is in both sets. They are tasks that the scripted operator can usually rescue.
TUNING = [
    Case("camera", "peg-insert-side", "appearance"),
    Case("camera", "peg-insert-side", "undertrained"),
    Case("camera", "peg-insert-side", "edge-starts"),
    Case("camera", "peg-insert-side", "moved-camera"),
    Case("camera", "pick-place", "moved-camera"),
    Case("camera", "plate-slide", "appearance"),
    Case("state", "peg-insert-side", "dynamics"),
    Case("state", "pick-place", "new-places"),
    Case("state", "peg-insert-side", "few-demonstrations"),
    Case("state", "pick-place", "offset"),
]
REPORTING = [
    Case("camera", "door-open", "moved-camera", 0.2),
    Case("camera", "push", "appearance", 0.5),
    Case("camera", "sweep-into", "undertrained", 0.7),
    Case("camera", "handle-pull", "edge-starts", 0.4),
    Case("state", "push", "new-places", 0.5),
    Case("state", "sweep-into", "few-demonstrations", 0.4),
    Case("state", "door-open", "dynamics", 0.3),
    Case("state", "handle-pull", "offset", 0.2),
    Case("franka", "franka-lift-1001"),
    Case("franka", "franka-lift-1002"),
]

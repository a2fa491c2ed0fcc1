"""The columns of a LeRobotDataset that nudge reads and writes."""

from nudge.lerobot import datasets

STATE = datasets.STATE
ACTION = datasets.ACTION
CAMERA = "observation.images.{}"

# Of LeRobot's DAgger rollouts and of its HIL-SERL. An export writes the first.
TAKEOVER = ("intervention", "complementary_info.is_intervention")
SUCCESS = "next.success"
REWARD = "next.reward"
DONE = "next.done"

# What LeRobot has no column for. The codes are those of the episodes file.
CONTROL = "nudge.control"
OUTCOME = "nudge.outcome"
# False where the images only repeat others. LeRobot would take a name with "image" for a camera.
HAS_IMAGES = "nudge.fresh"

HUMAN_CODE = 1
SUCCESS_CODE = 1
ABORTED_CODE = 4

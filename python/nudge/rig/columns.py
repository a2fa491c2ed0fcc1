"""The columns of a LeRobotDataset that nudge reads and writes."""

from nudge.lerobot import datasets

STATE = datasets.STATE
ACTION = datasets.ACTION
CAMERA = "observation.images.{}"

# The takeover flag in LeRobot's DAgger and HIL-SERL datasets. An export writes the first.
TAKEOVER = ("intervention", "complementary_info.is_intervention")
SUCCESS = "next.success"
REWARD = "next.reward"
DONE = "next.done"

# nudge's own columns, which use the same codes as an episodes file.
CONTROL = "nudge.control"
OUTCOME = "nudge.outcome"
# False for a frame that repeats another frame's images. The name avoids the word "image", which
# would make LeRobot treat the column as a camera.
HAS_IMAGES = "nudge.fresh"

HUMAN_CODE = 1
SUCCESS_CODE = 1
ABORTED_CODE = 4

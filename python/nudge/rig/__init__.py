"""`nudge-lerobot`: LeRobot's arms and datasets. See docs/guides/rig.md. Imports without LeRobot."""

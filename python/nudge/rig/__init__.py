"""`nudge-lerobot`: LeRobot's arms and datasets. See docs/rig.md. Imports without LeRobot."""

"""LeRobot's checkpoints as policies for a worker or a package: see docs/guides/lerobot.md."""

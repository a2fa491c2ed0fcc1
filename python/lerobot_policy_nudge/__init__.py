"""Lets LeRobot load what `nudge-lerobot package` writes. Every LeRobot command imports this, so
it imports nothing of nudge until such a policy is loaded."""

from lerobot_policy_nudge.configuration_nudge import NudgeConfig

__all__ = ["NudgeConfig"]

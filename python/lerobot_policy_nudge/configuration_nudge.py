"""The config.json of a package. LeRobot finds the policy's class by this file's name."""

from dataclasses import dataclass
from typing import NoReturn

from lerobot.configs import PreTrainedConfig

FROZEN = "a packaged nudge policy cannot be trained; fine-tune the checkpoint/ inside it instead"


@PreTrainedConfig.register_subclass("nudge")
@dataclass
class NudgeConfig(PreTrainedConfig):  # type: ignore[misc]
    chunk_size: int = 1
    n_action_steps: int = 1
    action_feature_names: list[str] | None = None
    # The instruction that the actor was trained with. It replaces the observation's task, unless
    # it is empty
    instruction: str = ""
    # Use the actor's mean noise even if the version has a random spread, as version 0 does
    deterministic: bool = False
    # Compress each frame as a JPEG first, so that the actor sees images like those it trained on
    jpeg: bool = True

    def validate_features(self) -> None:
        if not 1 <= self.n_action_steps <= self.chunk_size:
            raise ValueError(f"n_action_steps must be from 1 to {self.chunk_size}")

    @property
    def observation_delta_indices(self) -> list[int]:
        return list(range(1 - self.n_obs_steps, 1))

    @property
    def action_delta_indices(self) -> list[int]:
        return list(range(self.chunk_size))

    @property
    def reward_delta_indices(self) -> None:
        return None

    def get_optimizer_preset(self) -> NoReturn:
        raise NotImplementedError(FROZEN)

    def get_scheduler_preset(self) -> None:
        return None

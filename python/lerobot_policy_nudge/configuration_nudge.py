"""The config.json of a package. LeRobot finds the policy's class by this file's name."""

from dataclasses import dataclass
from typing import NoReturn

from lerobot.configs import PreTrainedConfig

FROZEN = "a package of nudge's cannot be trained; fine-tune its folder checkpoint/ instead"


@PreTrainedConfig.register_subclass("nudge")
@dataclass
class NudgeConfig(PreTrainedConfig):  # type: ignore[misc]
    chunk_size: int = 1
    n_action_steps: int = 1
    action_feature_names: list[str] | None = None
    # What the policy was told in the session; if this is empty, it is told the observation's task
    instruction: str = ""
    # Runs the actor's mean noise, without the spread that it had in the session
    deterministic: bool = False
    # Passes each frame through JPEG, as a session does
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

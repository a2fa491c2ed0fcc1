"""A checkpoint with its actor, as one of LeRobot's policies. It needs no server and no worker."""

import logging
import shutil
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import torch
from lerobot.policies.pretrained import PreTrainedPolicy
from torch import Tensor

import nudge
from lerobot_policy_nudge.configuration_nudge import FROZEN, NudgeConfig
from nudge import task_folders
from nudge.lerobot.adapter import Batch, LeRobotAdapter
from nudge.lerobot.checkpoint import Checkpoint, locate
from nudge.lerobot.datasets import STATE


class NudgePolicy(PreTrainedPolicy):  # type: ignore[misc]
    """Takes observations in the robot's units, with images from 0 to 1, and gives actions in the
    robot's units. The checkpoint's own processors run inside it."""

    config_class = NudgeConfig
    name = "nudge"

    def __init__(self, config: NudgeConfig, folder: Path | None = None, **unused: Any) -> None:
        super().__init__(config)
        if folder is None:
            raise nudge.Error("give --policy.path a folder that `nudge-lerobot package` wrote")
        config.validate_features()
        self._folder = folder
        bundle = nudge.Bundle.read(folder / task_folders.BUNDLE)
        seed = int(torch.randint(2**62, ()))  # so that LeRobot's seed applies
        self.actor = nudge.Actor.load(folder / task_folders.ACTOR, policy=bundle, seed=seed)
        dtype = str(config.dtype or "auto").removeprefix("torch.")
        checkpoint = Checkpoint.open(folder / "checkpoint")
        self._adapter = LeRobotAdapter.for_bundle(checkpoint, bundle, config.device, dtype)
        self.base = self._adapter.policy
        self._ignored: set[str] = set()  # instructions that were already warned about
        self.reset()

    @classmethod
    def from_pretrained(
        cls,
        pretrained_name_or_path: str | Path,
        *,
        config: NudgeConfig | None = None,
        revision: str | None = None,
        **unused: Any,
    ) -> "NudgePolicy":
        folder = locate(pretrained_name_or_path, revision)
        policy = cls(config or NudgeConfig.from_pretrained(folder), folder)
        policy.eval()
        return policy

    def _save_pretrained(self, save_directory: Path) -> None:
        if save_directory.resolve() != self._folder:
            shutil.copytree(self._folder, save_directory, dirs_exist_ok=True)
        self.config.save_pretrained(save_directory)

    def reset(self) -> None:
        self._ticks: deque[Batch] = deque(maxlen=self.config.n_obs_steps)
        self._action_queue: deque[Tensor] = deque()

    @torch.no_grad()
    def select_action(self, batch: Batch, *, noise: Tensor | None = None) -> Tensor:
        """Call it on every tick, and `reset` at each episode's start."""
        self._remember(batch)
        if not self._action_queue:
            chunk = self._replan(noise)
            self._action_queue.extend(chunk[:, : self.config.n_action_steps].transpose(0, 1))
        return self._action_queue.popleft()

    @torch.no_grad()
    def predict_action_chunk(self, batch: Batch, *, noise: Tensor | None = None) -> Tensor:
        """Earlier calls of this or of `select_action` count as the ticks before it."""
        self._remember(batch)
        return self._replan(noise)

    def _remember(self, batch: Batch) -> None:
        if missing := [key for key in self.config.input_features if key not in batch]:
            raise nudge.Error(f"the observation lacks {missing}; --rename_map can rename its keys")
        tick = {key: batch[key] for key in self.config.input_features}
        if self.config.n_obs_steps > 1:  # the caller may reuse its buffers
            tick = {key: values.clone() for key, values in tick.items()}
        tick["task"] = self._instructions(batch.get("task") or "", len(tick[STATE]))
        self._ticks.append(tick)

    def _instructions(self, given: str | Sequence[str], count: int) -> list[str]:
        """Prefers the instruction that the actor was trained with, since its features depend on
        it."""
        tasks, own = (
            [given] * count if isinstance(given, str) else list(given),
            self.config.instruction,
        )
        if not self._adapter.checkpoint.family.reads_words:
            return tasks
        if not own and not all(tasks):
            raise nudge.Error(
                "the policy needs an instruction; give a task, or --policy.instruction"
            )
        if own and (others := set(tasks) - {own, ""} - self._ignored):
            self._ignored |= others
            logging.warning("the actor learned under %r, which is used in place of %s", own, others)
        return [own or task for task in tasks]

    def _replan(self, noise: Tensor | None) -> Tensor:
        cameras = self.config.image_features
        ticks = [{**t, **{key: self._as_seen(t[key]) for key in cameras}} for t in self._ticks]
        return self._adapter.plan(ticks, self._draw if noise is None else lambda features: noise)

    def _draw(self, features: Tensor) -> Tensor:
        if self.config.deterministic:
            return torch.from_numpy(self.actor.mean(features.numpy()))
        return torch.from_numpy(np.stack([self.actor.draw(row) for row in features.numpy()]))

    def _as_seen(self, images: Tensor) -> Tensor:
        """Passes frames through JPEG, because the actor was trained on compressed frames."""
        if not self.config.jpeg:
            return images if images.is_floating_point() else images / 255
        if images.is_floating_point():
            images = (images * 255).round_().clamp_(0, 255).to(torch.uint8)
        frames = images.movedim(-3, -1).contiguous().cpu().numpy()
        return self._adapter.as_image(
            np.stack([nudge.decode_jpeg(nudge.encode_jpeg(frame)) for frame in frames])
        )

    def forward(self, batch: Batch) -> NoReturn:
        raise NotImplementedError(FROZEN)

    def get_optim_params(self) -> NoReturn:
        raise NotImplementedError(FROZEN)

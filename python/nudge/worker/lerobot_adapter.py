"""LeRobot's SmolVLA, π0 and π0.5, run through the checkpoint's own pre- and post-processing."""

import contextlib
import copy
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from lerobot.configs import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from torch import Tensor

from nudge.error import Error
from nudge.worker.adapter import Adapter, Seen, blocks
from nudge.worker.lerobot_names import STATE, camera_name

# Each policy's name for its number of steps.
_STEPS = {"smolvla": "num_steps", "pi0": "num_inference_steps", "pi05": "num_inference_steps"}

# These make an action depend on more than one observation, or not linearly on the flow.
_UNSUPPORTED = ("adapt_to_pi_aloha", "use_visual_memory", "use_proprioceptive_memory")

# bfloat16 keeps 8 bits, and its rounding differs between devices and batch sizes.
_BFLOAT16_TOLERANCE = 0.05

# A power of two, large enough that an offset does not swallow the scale's digits.
_PROBE = 1024.0

# Where a training range comes from, in order of preference. The last resort is around the mean.
_RANGE_STATISTICS = (("min", "max"), ("q01", "q99"))
_RANGE_DEVIATIONS = 3


class _Encoded(Exception):
    """Leaves LeRobot's sampler at its first step, when the observation is encoded."""

    def __init__(self, arguments: dict[str, Any]) -> None:
        self.context = {k: v for k, v in arguments.items() if k not in ("x_t", "timestep")}


class LeRobotAdapter(Adapter):
    """A context is the arguments that LeRobot's own sampler gives to `denoise_step`."""

    def __init__(self, checkpoint: str, device: str = "cpu") -> None:
        super().__init__(device)
        config = self.config = PreTrainedConfig.from_pretrained(checkpoint)
        if config.type not in _STEPS:
            raise Error(f"there is no adapter for {config.type}, only for {', '.join(_STEPS)}")
        for setting in _UNSUPPORTED:
            if getattr(config, setting, False):
                raise Error(f"a checkpoint with {setting} cannot be steered")
        config.device, config.compile_model, config.rtc_config = device, False, None
        self._before, self._after = make_pre_post_processors(
            config, checkpoint, preprocessor_overrides={"device_processor": {"device": device}}
        )
        self._action_statistics = self._statistics(self._after, "action", "ACTION")
        self._state_statistics = self._statistics(self._before, STATE, "STATE")
        self._policy = _load_weights(checkpoint, config)

        renames = [getattr(step, "rename_map", {}) for step in self._before.steps]
        sources = {new: old for rename in renames for old, new in rename.items()}
        self._cameras = {
            camera_name(sources.get(key, key)): (sources.get(key, key), feature.shape)
            for key, feature in config.image_features.items()
            if "empty_camera" not in key
        }
        # A fine-tuned checkpoint may still declare its base model's size.
        sizes = [len(values) for values in self._state_statistics.values() if len(values) > 1]
        self.state_size: int = sizes[0] if sizes else config.robot_state_feature.shape[0]
        self.action_size: int = config.action_feature.shape[0]

    @staticmethod
    def _statistics(pipeline: Any, key: str, kind: str) -> dict[str, Any]:
        """LeRobot would silently skip the scaling of a key that has none."""
        for step in pipeline.steps:
            modes = {k.name: mode.name for k, mode in getattr(step, "norm_map", {}).items()}
            if modes.get(kind, "IDENTITY") == "IDENTITY":
                continue
            if key not in (step.stats or {}):
                raise Error(
                    f"the checkpoint scales {key!r} by {modes[kind]} but has no statistics for it; "
                    "use a checkpoint that was fine-tuned on your robot"
                )
            return {
                name: torch.as_tensor(values).cpu().float().numpy().ravel()
                for name, values in step.stats[key].items()
            }
        return {}

    def describe(self) -> dict[str, Any]:
        """All but the names, the rate and `relative`, which lerobot_names.py adds."""
        config = self.config
        zero = np.zeros(self.state_size, np.float32)
        offset = self._unscale(zero, 0)
        half = any(p.dtype in (torch.bfloat16, torch.float16) for p in self._policy.parameters())
        steps = getattr(config, _STEPS[config.type])
        ranges = self._training_range()
        return {
            "name": config.type,
            "cameras": list(self._cameras),
            "needs_instruction": True,
            "horizon": config.chunk_size,
            "execute": config.n_action_steps,
            "noise_width": config.max_action_dim,
            "sampler": {"method": "euler", "steps": steps, "t_noise": 1, "t_action": 0},
            "scaling": {
                "offset": offset,
                "scale": ((self._unscale(zero, _PROBE) - offset) / _PROBE).clamp(min=1e-8),
            },
            **({"training_range": ranges} if ranges else {}),
            **({"tolerance": _BFLOAT16_TOLERANCE} if half else {}),
        }

    def _training_range(self) -> dict[str, Any]:
        """The statistics of relative actions are those of differences, so they are left out."""
        ranges = {"state": _range(self._state_statistics, self.state_size)}
        if not self.relative_actions():
            ranges["action"] = _range(self._action_statistics, self.action_size)
        return {key: found for key, found in ranges.items() if found}

    def relative_actions(self) -> list[int]:
        """LeRobot adds to each of these the state of the same index."""
        zero = np.zeros(self.state_size, np.float32)
        moved = self._unscale(zero + _PROBE, 0) - self._unscale(zero, 0)
        return [i for i, distance in enumerate(moved) if distance > _PROBE / 2]

    def _unscale(self, state: Any, value: float) -> Tensor:
        self._prepare(Seen(state, {}, "probe"))
        action: Tensor = self._after(torch.full((1, 1, self.action_size), float(value)))
        return action.flatten()

    def _prepare(self, seen: Seen) -> Any:
        batch: dict[str, Any] = {STATE: torch.tensor(seen.state)[None], "task": seen.instruction}
        for camera, pixels in seen.images.items():
            image = torch.from_numpy(pixels).to(self.device).permute(2, 0, 1)[None]
            batch[self._camera(camera)[0]] = image.contiguous().float() / 255
        return self._before(batch)

    def _camera(self, name: str) -> tuple[str, tuple[int, ...]]:
        if name not in self._cameras:
            raise Error(f"the checkpoint has no camera {name!r}, only {list(self._cameras)}")
        return self._cameras[name]

    def example(self, description: dict[str, Any], random: np.random.Generator) -> Seen:
        known = self._state_statistics
        ends = [known[name] for name in ("q01", "q99", "mean") if name in known] or [0, 1]
        state = random.uniform(0, 1, self.state_size) * (ends[-1] - ends[0]) + ends[0]
        shapes = {camera: self._camera(camera)[1] for camera in description["cameras"]}
        images = {camera: blocks(s[1], s[2], random) for camera, s in shapes.items()}
        return Seen(state.astype(np.float32), images, "pick up the cube")

    def sample(self, seen: Seen, noise: Tensor) -> Tensor:
        chunk = self._policy.predict_action_chunk(self._prepare(seen), noise=noise[None])
        actions: Tensor = self._after(chunk)
        return actions[0]

    def encode(self, seen: Seen) -> tuple[Any, Tensor]:
        def leave(**arguments: Any) -> None:
            raise _Encoded(arguments)

        self._policy.model.denoise_step = leave
        try:
            self._policy.predict_action_chunk(self._prepare(seen))
            raise Error("this version of LeRobot samples without denoise_step")
        except _Encoded as encoded:
            context = encoded.context
        finally:
            del self._policy.model.denoise_step
        # The features: the state, and the last layer's values averaged over images and words.
        values = context["past_key_values"].layers[-1].values[0].float()
        pooled = values[:, context["prefix_pad_masks"][0]].mean(1).flatten()
        return context, torch.cat([torch.tensor(seen.state), pooled.cpu()])

    def velocity(self, contexts: Sequence[Any], x: Tensor, t: float) -> Tensor:
        stacked = {key: _stack([context[key] for context in contexts]) for key in contexts[0]}
        times = torch.full((len(x),), t, device=x.device)
        velocity: Tensor = self._policy.model.denoise_step(**stacked, x_t=x, timestep=times)
        return velocity


def _range(statistics: dict[str, Any], size: int) -> dict[str, Any]:
    """The least and greatest values in training, or the nearest to them that the checkpoint has."""
    ends = [(statistics.get(low, ()), statistics.get(high, ())) for low, high in _RANGE_STATISTICS]
    if "mean" in statistics and "std" in statistics:
        spread = _RANGE_DEVIATIONS * statistics["std"]
        ends.append((statistics["mean"] - spread, statistics["mean"] + spread))
    for low, high in ends:
        if np.shape(low) == np.shape(high) == (size,) and np.isfinite([low, high]).all():
            return {"low": np.minimum(low, high), "high": np.maximum(low, high)}
    return {}


def _stack(parts: list[Any]) -> Any:
    """Tensors or attention caches as one batch. A new cache, since SmolVLA writes to its own."""
    if isinstance(parts[0], Tensor):
        return torch.cat(parts)
    cache = copy.copy(parts[0])
    cache.layers = [copy.copy(layer) for layer in cache.layers]
    for i, layer in enumerate(cache.layers):
        layer.keys = torch.cat([part.layers[i].keys for part in parts])
        layer.values = torch.cat([part.layers[i].values for part in parts])
    return cache


def _load_weights(checkpoint: str, config: Any) -> Any:
    """When π0's weights do not load, LeRobot only prints that, and goes on with random ones."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        policy = get_policy_class(config.type).from_pretrained(
            checkpoint, config=config, strict=True
        )
    _, failed, cause = printed.getvalue().partition("Could not load state dict")
    if failed:
        raise Error(f"{checkpoint}: {failed.lower()}{' '.join(cause.split())[:300]}")
    return policy.to(config.device).eval()

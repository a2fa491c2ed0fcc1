"""Finds a checkpoint, and reads all that can be known of it without LeRobot or its weights."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load_file

from nudge.arguments import PathLike
from nudge.error import Error
from nudge.lerobot.datasets import ACTION, STATE, camera_name
from nudge.lerobot.families import Family, family_of

# Where config.json may be, relative to a step's folder, checkpoints/ or a training run's folder.
_PLACES = (".", "pretrained_model", "last/pretrained_model", "checkpoints/last/pretrained_model")
_ADAPTER = "adapter_config.json"

# Where a package keeps the checkpoint that a LoRA adapter was trained on.
BASE_FOLDER = "base_model"

# DDPM's usual 100 steps would make each inversion ten times as slow, and DDIM needs far fewer.
DDIM_STEPS = 10

# The statistics that give a training range, best first. Without them it is the mean ± 3 std.
_RANGE_STATISTICS = (("min", "max"), ("q01", "q99"))
_RANGE_DEVIATIONS = 3


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    config: Mapping[str, Any]
    family: Family
    statistics: Mapping[str, Mapping[str, NDArray[np.float32]]]  # by feature, then by name
    # By the camera's name in the training data: its key there, and [channels, height, width].
    cameras: Mapping[str, tuple[str, tuple[int, ...]]]
    state_size: int
    action_size: int
    base: Path | None  # the weights that a LoRA adapter is added to

    @classmethod
    def open(cls, name: PathLike) -> "Checkpoint":
        """From a folder that `lerobot-train` wrote, at any level, or an id on the Hub."""
        folder = locate(name)
        config = read_json(folder / "config.json")
        family = family_of(config)
        inputs = config.get("input_features") or {}
        others = [key for key, f in inputs.items() if key != STATE and f["type"] != "VISUAL"]
        if others:
            raise Error(f"the policy also reads {others}, but nudge records only state and cameras")
        if STATE not in inputs or ACTION not in (config.get("output_features") or {}):
            raise Error(f"{folder} has no {STATE} or no {ACTION}; fine-tune it on your robot first")
        statistics, renames = _read_pipeline(folder, "policy_preprocessor.json", STATE, "STATE")
        statistics |= _read_pipeline(folder, "policy_postprocessor.json", ACTION, "ACTION")[0]
        sources = {new: old for old, new in renames.items()}
        images = [key for key, feature in inputs.items() if feature["type"] == "VISUAL"]
        cameras = {
            camera_name(sources.get(key, key)): (sources.get(key, key), tuple(inputs[key]["shape"]))
            for key in images
        }
        # A fine-tune keeps its base model's shapes in config.json, but has its own statistics.
        sizes = [len(values) for values in statistics.get(STATE, {}).values() if len(values) > 1]
        state_size = sizes[0] if sizes else inputs[STATE]["shape"][0]
        action_size = config["output_features"][ACTION]["shape"][0]
        base = _base_of(folder)
        if not any((base or folder).glob("model*.safetensors")):
            raise Error(f"{base or folder} has no model.safetensors")
        return cls(folder, config, family, statistics, cameras, state_size, action_size, base)

    @property
    def is_ddpm(self) -> bool:
        diffuses = self.config.get("objective", "diffusion") == "diffusion"
        return diffuses and self.config.get("noise_scheduler_type") == "DDPM"

    def steps(self, chosen: int | None = None) -> int | None:
        """The sampler's steps, or None where the checkpoint's own are kept."""
        if chosen is None and self.is_ddpm:
            return min(DDIM_STEPS, self.config.get(self.family.steps) or DDIM_STEPS)
        return chosen

    def notice(self, steps: int | None = None) -> str:
        """Returns a warning if nudge runs a different sampler than the checkpoint's own."""
        if not self.is_ddpm:
            return ""
        return (
            "the checkpoint samples with DDPM, which adds new noise at every step and cannot be "
            f"steered, so it runs as DDIM with {self.steps(steps)} steps"
        )

    def trained_cameras(self) -> list[str]:
        """Returns the cameras that the policy was trained with.

        A fine-tuned checkpoint also lists its base model's cameras, but has no statistics for them.
        """
        keys = [key for key, f in self.config["input_features"].items() if f["type"] == "VISUAL"]
        cameras = dict(zip(self.cameras, keys, strict=True))
        measured = [
            camera
            for camera, key in cameras.items()
            if key in self.statistics or self.cameras[camera][0] in self.statistics
        ]
        return measured or [camera for camera in cameras if not camera.startswith("empty_camera")]

    def training_range(self, key: str) -> dict[str, Any]:
        """The least and greatest values in training, or the nearest to them that are known."""
        known = self.statistics.get(key, {})
        size = self.state_size if key == STATE else self.action_size
        ends: list[Any] = [(known.get(a, ()), known.get(b, ())) for a, b in _RANGE_STATISTICS]
        if "mean" in known and "std" in known:
            spread = _RANGE_DEVIATIONS * known["std"]
            ends.append((known["mean"] - spread, known["mean"] + spread))
        for low, high in ends:
            if np.shape(low) == np.shape(high) == (size,) and np.isfinite([low, high]).all():
                return {"low": np.minimum(low, high), "high": np.maximum(low, high)}
        return {}


def locate(name: PathLike, revision: str | None = None) -> Path:
    """The folder with config.json. One on the Hub is downloaded, or taken from the Hub's cache."""
    root = Path(name).expanduser()
    if not root.is_dir():
        if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", str(name)):
            raise Error(f"{name} is not a folder, an id such as OWNER/NAME, or FILE.py:CLASS")
        root = _download(str(name), revision)
    for place in _PLACES:
        if (root / place / "config.json").is_file():
            return (root / place).resolve()
    # A copy of a run often loses the link `last`.
    runs = [root / place for place in (".", "checkpoints")]
    steps = [found for run in runs for found in run.glob("[0-9]*/pretrained_model/config.json")]
    if steps:
        return max(steps, key=lambda found: found.parts[-3].zfill(20)).parent.resolve()
    raise Error(f"{name} holds no LeRobot checkpoint: it has no config.json and no checkpoints/")


def _download(repository: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    try:
        # A repository may also hold every step of its training run.
        skipped = ["checkpoints/*", "*.mp4"]
        return Path(snapshot_download(repository, revision=revision, ignore_patterns=skipped))
    except Exception as error:  # the exception types differ between versions of huggingface_hub
        raise Error(
            f"{repository} is not a folder, and the download from the Hugging Face Hub failed "
            f"({type(error).__name__}); if it is private, run `hf auth login` or set HF_TOKEN"
        ) from error


def read_json(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise Error(f"cannot read {file}: {error}") from None


def _read_pipeline(
    folder: Path, name: str, key: str, kind: str
) -> tuple[dict[str, dict[str, NDArray[np.float32]]], dict[str, str]]:
    """A processor's statistics and renames. LeRobot would silently skip the scaling of a `key`
    that has no statistics."""
    if not (folder / name).is_file():
        raise Error(
            f"{folder} has no {name}; convert an older checkpoint with "
            "`python -m lerobot.processor.migrate_policy_normalization`"
        )
    statistics: dict[str, dict[str, NDArray[np.float32]]] = {}
    renames: dict[str, str] = {}
    for step in read_json(folder / name)["steps"]:
        settings = step.get("config", {})
        groups = (settings.get("modality_config") or {}).get("action", {}).get("action_configs", [])
        if any(f"{g.get('rep')} {g.get('type')}".lower() == "relative eef" for g in groups):
            raise Error(
                "relative end-effector poses cannot be adapted: they are not linear in the flow"
            )
        renames |= settings.get("rename_map") or {}
        tensors = load_file(folder / step["state_file"]) if "state_file" in step else {}
        for flat, values in tensors.items():
            feature, _, statistic = flat.rpartition(".")
            statistics.setdefault(feature, {})[statistic] = values.float().numpy().ravel()
        mode = settings.get("norm_map", {}).get(kind, "IDENTITY")
        if mode != "IDENTITY" and key not in statistics:
            raise Error(
                f"the checkpoint scales {key!r} by {mode} but has no statistics for it; "
                "use a checkpoint that was fine-tuned on your robot"
            )
    return statistics, renames


def _base_of(folder: Path) -> Path | None:
    if not (folder / _ADAPTER).is_file():
        return None
    if (folder / BASE_FOLDER).is_dir():
        return folder / BASE_FOLDER
    adapter = read_json(folder / _ADAPTER)
    try:
        return locate(adapter.get("base_model_name_or_path") or "?", adapter.get("revision"))
    except Error as error:
        raise Error(
            f"the LoRA adapter needs the checkpoint that it was trained on, but {error}; "
            f"correct base_model_name_or_path in {folder / _ADAPTER}"
        ) from None

"""Works out the keys of policy.json that can be known without loading the model.

A checkpoint stores only sizes. The joint names and the control rate come from its training dataset.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nudge import _native
from nudge.arguments import PathLike
from nudge.error import Error
from nudge.lerobot.checkpoint import Checkpoint, read_json
from nudge.lerobot.datasets import (
    ACTION,
    INFO,
    STATE,
    camera_name,
    fetch_description,
    find_dataset,
    joint_names,
)
from nudge.worker.bundling import parse


def training_dataset(checkpoint: Checkpoint, given: PathLike | None = None) -> Path | None:
    """Returns a folder with the metadata of the `given` dataset, or else of the one that the
    checkpoint was trained on. Returns None if the latter cannot be found."""
    if given:
        found = find_dataset(given) or fetch_description(str(given))
        if found is None:
            raise Error(f"{given} is not a LeRobot dataset on this disk or on the Hub")
        return found
    if not (checkpoint.folder / "train_config.json").is_file():
        return None
    named = read_json(checkpoint.folder / "train_config.json")["dataset"]
    where = (named.get("revision"), named.get("subfolder") or "")
    if named.get("root") and (found := find_dataset(named["root"], *where)):
        return found
    return find_dataset(named["repo_id"], *where) or fetch_description(named["repo_id"], *where)


def describe(
    checkpoint: Checkpoint, dataset: Path | None, flags: Mapping[str, Any]
) -> dict[str, Any]:
    """Completes `flags`, which are keys of policy.json. Sources that disagree are an error."""
    info = read_json(dataset / INFO) if dataset else {}
    features = info.get("features", {})
    keys = {"name": checkpoint.config["type"], "control_hz": info.get("fps"), **flags}
    for key, feature, size, own in (
        ("state_names", STATE, checkpoint.state_size, None),
        ("action_names", ACTION, checkpoint.action_size, "action_feature_names"),
    ):
        flag = "--" + key.replace("_", "-")
        recorded = joint_names(features.get(feature, {}))
        sources = {
            flag: flags.get(key),
            # A dataset may name a whole vector with one word.
            "the dataset": recorded if len(recorded) == size else None,
            "the checkpoint": joint_names({"names": checkpoint.config.get(own or "")}),
        }
        given = {source: list(names) for source, names in sources.items() if names}
        if not given:
            raise Error(
                f"the {size} {key} are not known; give the training data as --dataset, "
                f"or {flag} to `nudge-worker bundle`"
            )
        keys[key] = next(iter(given.values()))
        if any(names != keys[key] for names in given.values()):
            raise Error(f"the {key} differ: " + "; ".join(f"{s} has {n}" for s, n in given.items()))
        if len(keys[key]) != size:
            raise Error(f"the checkpoint needs {size} {key}, not {len(keys[key])}")
    if keys["control_hz"] is None:
        raise Error("the rate is not known; give --dataset or --control-hz")

    known = list(checkpoint.cameras)
    if features and "cameras" not in keys:
        images = [key for key, f in features.items() if f["dtype"] in ("image", "video")]
        recorded = [camera_name(key) for key in images]
        keys["cameras"] = [camera for camera in known if camera in recorded]
        if not keys["cameras"]:
            raise Error(f"the dataset's cameras are {recorded}, not any of {known}")
    for camera in keys.setdefault("cameras", checkpoint.trained_cameras()):
        if camera not in known:
            raise Error(f"the checkpoint has no camera {camera!r}, only {known}")
    keys["needs_instruction"] = checkpoint.family.reads_words
    outline(checkpoint, keys)
    return keys


def outline(checkpoint: Checkpoint, keys: Mapping[str, Any]) -> _native.Bundle:
    """Returns a placeholder bundle, for checking the keys and the rig before the model loads."""
    config = checkpoint.config
    state_range = checkpoint.training_range(STATE)
    history = config.get("n_obs_steps", 1) - 1 if checkpoint.family.has_history else 0
    return parse(
        {
            "runtime": "worker",
            "horizon": config.get("chunk_size") or config["horizon"],
            "first_row": history,
            "execute": 1,
            "sampler": {"method": "euler", "steps": 1, "t_noise": 0, "t_action": 1},
            "training_range": {"state": state_range} if state_range else {},
            **keys,
        }
    )

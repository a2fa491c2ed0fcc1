"""A LeRobot checkpoint knows sizes. Its joints' names and its rate are in the training dataset."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nudge.error import Error

if TYPE_CHECKING:
    from nudge.worker.lerobot_adapter import LeRobotAdapter

STATE = "observation.state"


def camera_name(key: str) -> str:
    return key.removeprefix("observation.images.")


def training_dataset(checkpoint: Path) -> Path | None:
    """Where the checkpoint says its dataset is, if that is on this disk."""
    from lerobot.utils.constants import HF_LEROBOT_HOME

    if not os.path.isfile(checkpoint / "train_config.json"):
        return None
    named = json.loads((checkpoint / "train_config.json").read_bytes())["dataset"]
    folder = Path(named.get("root") or HF_LEROBOT_HOME / named["repo_id"])
    return folder if os.path.isfile(folder / "meta/info.json") else None


def _dataset_keys(dataset: Path) -> dict[str, Any]:
    info = json.loads((dataset / "meta/info.json").read_bytes())
    features = info["features"]
    keys = {
        "control_hz": info["fps"],
        "cameras": [
            camera_name(key) for key, f in features.items() if f["dtype"] in ("image", "video")
        ],
    }
    for key, feature in (("state_names", STATE), ("action_names", "action")):
        names = features.get(feature, {}).get("names")
        if isinstance(names, dict):  # such as {"motors": [...]}
            names = [name for group in names.values() for name in group]
        keys[key] = names
    return keys


def complete(
    adapter: "LeRobotAdapter", dataset: Path | None, flags: dict[str, Any]
) -> dict[str, Any]:
    """The keys that the adapter's description lacks. Sources that disagree are an error."""
    recorded = _dataset_keys(dataset) if dataset else {}
    keys = dict(flags)
    trained = getattr(adapter.config, "action_feature_names", None)
    for key, size, own in (
        ("state_names", adapter.state_size, None),
        ("action_names", adapter.action_size, trained),
    ):
        flag = "--" + key.replace("_", "-")
        # A dataset may name a whole vector with one word.
        columns = recorded.get(key) if len(recorded.get(key) or ()) == size else None
        sources = {flag: flags.get(key), "the dataset": columns, "the checkpoint": own}
        given = {source: list(names) for source, names in sources.items() if names}
        if not given:
            raise Error(f"the {size} {key} are not known; give --dataset or {flag}")
        keys[key] = next(iter(given.values()))
        if any(names != keys[key] for names in given.values()):
            raise Error(f"the {key} differ: " + "; ".join(f"{s} has {n}" for s, n in given.items()))
        if len(keys[key]) != size:
            raise Error(f"the checkpoint needs {size} {key}, not {len(keys[key])}")

    if keys.setdefault("control_hz", recorded.get("control_hz")) is None:
        raise Error("the rate is not known; give --dataset or --control-hz")
    if recorded and "cameras" not in keys:
        known = adapter.describe()["cameras"]
        keys["cameras"] = [camera for camera in known if camera in recorded["cameras"]]
        if not keys["cameras"]:
            raise Error(f"the dataset's cameras are {recorded['cameras']}, not any of {known}")

    states, actions = keys["state_names"], keys["action_names"]
    for i in adapter.relative_actions():
        if actions[i] != states[i] and actions[i] in states:
            raise Error(f"action {actions[i]!r} would be relative to state {states[i]!r}")
        keys.setdefault("relative", {})[actions[i]] = states[i]
    return keys

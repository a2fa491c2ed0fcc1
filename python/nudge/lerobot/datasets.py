"""Finds a LeRobot dataset, and reads its description. It imports LeRobot only to look for an id."""

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nudge.arguments import PathLike

STATE = "observation.state"
ACTION = "action"
INFO = "meta/info.json"


def camera_name(key: str) -> str:
    return key.removeprefix("observation.images.")


def joint_names(feature: Mapping[str, Any]) -> list[str]:
    """LeRobot stores them as a list, as groups such as {"motors": [...]}, or as {name: index}."""

    def flat(names: Any) -> list[str]:
        if not isinstance(names, Mapping):
            return [names] if isinstance(names, str) else list(names or ())
        if all(isinstance(place, int) for place in names.values()):
            return sorted(names, key=names.__getitem__)
        return [name for group in names.values() for name in flat(group)]

    return flat(feature.get("names"))


def find_dataset(name: PathLike, revision: str | None = None, subfolder: str = "") -> Path | None:
    """From a folder, or the id of a dataset that was recorded or downloaded on this machine."""
    if (Path(name).expanduser() / subfolder / INFO).is_file():
        return Path(name).expanduser() / subfolder
    from lerobot.utils.constants import HF_LEROBOT_HOME, HF_LEROBOT_HUB_CACHE

    cache = HF_LEROBOT_HUB_CACHE / f"datasets--{str(name).replace('/', '--')}"
    snapshots = sorted(cache.glob("snapshots/*"), key=lambda path: -path.stat().st_mtime)
    if revision:
        reference = cache / "refs" / revision
        commit = reference.read_text().strip() if reference.is_file() else revision
        snapshots.sort(key=lambda path: path.name != commit)
    places = [root / subfolder for root in (HF_LEROBOT_HOME / name, *snapshots)]
    return next((place for place in places if (place / INFO).is_file()), None)


def fetch_description(name: str, revision: str | None = None, subfolder: str = "") -> Path | None:
    """Downloads only a dataset's metadata from the Hub. Returns None if that fails."""
    from huggingface_hub import snapshot_download

    wanted = [str(Path(subfolder, file)) for file in (INFO, "meta/tasks.*")]
    # Not into LeRobot's cache, where it would be taken for the whole dataset.
    with contextlib.suppress(Exception):  # no network, no access, or not an id at all
        root = snapshot_download(
            name, repo_type="dataset", revision=revision, allow_patterns=wanted
        )
        if (Path(root, subfolder) / INFO).is_file():
            return Path(root, subfolder)
    return None


def sole_instruction(dataset: Path) -> str:
    """Returns the instruction that all of the dataset's episodes share, or "" if there is none."""
    if (lines := dataset / "meta/tasks.jsonl").is_file():  # before version 3
        tasks = [json.loads(line)["task"] for line in lines.read_bytes().splitlines() if line]
    elif (table := dataset / "meta/tasks.parquet").is_file():
        from pyarrow import parquet

        tasks = parquet.read_table(table).drop_columns("task_index").column(0).to_pylist()
    else:
        tasks = []
    return str(tasks[0]) if len(tasks) == 1 else ""

"""Imports a LeRobotDataset into a task, using LeRobot's own reader."""

import json
import math
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from numpy.typing import NDArray
from safetensors.numpy import save

from nudge import _native
from nudge.arguments import PathLike
from nudge.error import Error
from nudge.lerobot.datasets import INFO, find_dataset, joint_names
from nudge.observation import encode_jpeg
from nudge.reports import ImportReport
from nudge.rig import columns
from nudge.rig.arms import match, renamed


def import_dataset(
    address: str,
    task: str,
    dataset: PathLike,
    *,
    rename_map: Mapping[str, str] | None = None,
    successes: bool = False,
    control: Literal["human", "policy"] | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> ImportReport:
    """`dataset` is a folder, or the id of one in LeRobot's cache.

    A dataset with no takeover column needs `control`, which says who drove throughout: "human" for
    demonstrations, or "policy" for rollouts. `successes` marks every episode as a success.
    Everything except the video is checked before anything is sent. Importing again adds nothing.
    """
    admin = _native.Operator(address)
    spec = _native.task_policy(admin, task)
    source = _open(dataset)
    if not math.isclose(source.fps, spec.control_hz, rel_tol=0.01):
        raise Error(
            f"the dataset's frame rate is {source.fps:g} fps but policy {spec.name!r} "
            f"runs at {spec.control_hz:g} Hz"
        )
    changes = rename_map or {}
    keys = match("the dataset's cameras", spec.cameras, renamed(changes, source.meta.camera_keys))
    tensors = {
        "state": _joints(source, columns.STATE, spec.state_names, changes),
        "action": _joints(source, columns.ACTION, spec.action_names, changes),
        "episode": _column(source, "episode_index")[:, 0],
    }
    tensors |= _control(source, control)
    tensors |= _outcomes(source, tensors["episode"], successes)
    rows = np.argsort(tensors["episode"], kind="stable")
    seen = _column(source, columns.HAS_IMAGES) if columns.HAS_IMAGES in source.features else None

    def images(tick: int) -> dict[str, bytes]:
        if seen is not None and not seen[rows[tick], 0]:
            return {}
        try:
            frame = source[int(rows[tick])]
        except Exception as error:  # each video backend raises different types
            raise Error(f"cannot read the images of frame {rows[tick]}: {error}") from error
        return {name: _jpeg(frame[key]) for name, key in zip(spec.cameras, keys, strict=True)}

    file = save({name: np.ascontiguousarray(values) for name, values in tensors.items()})
    return ImportReport(*_native.import_tensors(admin, task, file, images, progress))


def _open(dataset: PathLike) -> Any:
    root = find_dataset(dataset)
    if root is None:
        raise Error(f"{dataset} is not a LeRobot dataset on this disk: it has no {INFO}")
    name = f"local/{root.resolve().name}"
    try:
        version = json.loads((root / INFO).read_bytes()).get("codebase_version")
        if version != "v2.1":
            return LeRobotDataset(name, root, return_uint8=True)
    except Exception as error:  # such as a missing file
        raise Error(f"LeRobot cannot read all of {root}: {error}") from error
    command = ["python", "-m", "lerobot.scripts.convert_dataset_v21_to_v30", f"--root={root}"]
    command += [f"--repo-id={name}", "--push-to-hub=false"]
    raise Error(f"{root} has the older format v2.1; convert it with `{shlex.join(command)}`")


def _column(source: Any, key: str) -> NDArray[Any]:
    """[frames, width], with no video decoded."""
    if key not in source.features:
        raise Error(f"the dataset has no column {key!r}, only {list(source.features)}")
    return np.asarray(source.hf_dataset.data.column(key).to_pylist()).reshape(len(source), -1)


def _joints(
    source: Any, key: str, wanted: Sequence[str], rename_map: Mapping[str, str]
) -> NDArray[Any]:
    """Returns the column in the policy's joint order. Unnamed joints are left in their order."""
    values = _column(source, key).astype(np.float32)
    names = joint_names(source.features[key])
    if len(names) != values.shape[1]:
        return values
    offered = renamed(rename_map, names)
    order = [names.index(name) for name in match(f"the joints of {key!r}", wanted, offered)]
    if key == columns.ACTION and (extra := [name for name in offered if name not in wanted]):
        raise Error(f"the dataset also moves the joints {extra}, which the policy does not have")
    return values[:, order]


def _agreed(labels: Mapping[str, NDArray[Any]], unit: str) -> NDArray[Any]:
    """Returns the labels, after checking that every source gives the same ones."""
    (first, values), *others = labels.items()
    for name, other in others:
        if len(differing := np.flatnonzero(values != other)):
            raise Error(f"{first} and {name} disagree in {unit} {differing[0]}; drop one of them")
    return values


def _control(source: Any, control: str | None) -> dict[str, NDArray[Any]]:
    if control not in (None, "human", "policy"):
        raise Error(f"control must be human or policy, not {control!r}")
    present = [key for key in columns.TAKEOVER if key in source.features]
    human = {repr(key): _column(source, key)[:, 0] != 0 for key in present}
    tensors = {}
    if columns.CONTROL in source.features:
        tensors["control"] = _column(source, columns.CONTROL)[:, 0]
        human[repr(columns.CONTROL)] = tensors["control"] == columns.HUMAN_CODE
    if control:
        flag = "--demonstrations" if control == "human" else "--rollouts"
        human[flag] = np.full(len(source), control == "human")
    if not human:
        raise Error(
            f"the dataset has no column {columns.TAKEOVER[0]!r} to say who drove; give "
            "--demonstrations if a person did throughout, or --rollouts if the policy did"
        )
    return tensors | {"human": _agreed(human, "frame")}


def _outcomes(source: Any, episode: NDArray[Any], successes: bool) -> dict[str, NDArray[Any]]:
    _, first, inverse = np.unique(episode, return_index=True, return_inverse=True)
    if successes:
        return {"success": np.ones(len(first), bool)}
    tensors, success = {}, {}
    if columns.OUTCOME in source.features:
        tensors["outcome"] = _column(source, columns.OUTCOME)[first, 0]
        success[repr(columns.OUTCOME)] = tensors["outcome"] == columns.SUCCESS_CODE
    if columns.SUCCESS in source.features:
        marks = _column(source, columns.SUCCESS)[:, 0] != 0
        success[repr(columns.SUCCESS)] = np.bincount(inverse, marks) > 0
    if not success and columns.REWARD in source.features:
        rewards = _column(source, columns.REWARD)[:, 0]
        if np.isin(rewards, (0, 1)).all():  # a dense reward does not identify successes
            success[repr(columns.REWARD)] = np.bincount(inverse, rewards) > 0
    return tensors | {"success": _agreed(success, "episode")} if success else {}


def _jpeg(image: Any) -> bytes:
    pixels = image.permute(1, 2, 0).numpy()
    return encode_jpeg(pixels if pixels.dtype == np.uint8 else np.uint8(np.round(pixels * 255)))

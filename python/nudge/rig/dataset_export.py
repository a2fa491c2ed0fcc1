"""Exports a task's episodes as a LeRobotDataset, using LeRobot's own writer."""

import shutil
import tempfile
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

from nudge import _native
from nudge.arguments import PathLike
from nudge.error import Error
from nudge.lerobot.checkpoint import read_json
from nudge.lerobot.datasets import INFO, find_dataset, joint_names
from nudge.observation import Pixels, decode_jpeg
from nudge.operator import Operator
from nudge.reports import ExportReport
from nudge.rig import columns

_SCALARS = {
    columns.TAKEOVER[0]: "bool",
    columns.SUCCESS: "bool",
    columns.DONE: "bool",
    columns.REWARD: "float32",
    columns.CONTROL: "int64",
    columns.OUTCOME: "int64",
    columns.HAS_IMAGES: "bool",
}


def export_dataset(
    address: str,
    task: str,
    folder: PathLike,
    *,
    video: bool = True,
    corrections: bool = False,
    after: PathLike | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> ExportReport:
    """Writes the episodes that are not discarded. `folder` appears only once it is whole.

    With `corrections`, each takeover is an episode of the dataset, and the rest is left out.
    With `after`, the new dataset begins as a copy of that one, and has only its columns.
    """
    target = Path(folder).resolve()
    if target.exists():
        raise Error(f"{folder} already exists; give a new folder")
    admin = _native.Operator(address)
    spec = _native.task_policy(admin, task)
    if not spec.action_names:
        raise Error(
            f"task {task!r} was last served by nudge 0.1, which did not store its joints' names "
            "and rate; start the server once with its bundle, or export a `nudge task fork` of it"
        )
    if spec.control_hz != round(spec.control_hz):
        raise Error(f"a LeRobot dataset needs a whole frame rate, not {spec.control_hz:g} Hz")
    reports = Operator(address)
    total = sum(episode.ticks for episode in reports.list_episodes(task) if not episode.discarded)
    done = 0
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".nudge-", dir=target.parent) as scratch:
        root = Path(scratch) / target.name
        writer = _Writer(root, spec, reports.status(task).instruction or task, video)
        if after is not None:
            writer.continue_copy_of(after)

        def add(ticks: list[Any], outcome: int) -> None:
            nonlocal done
            for part in _takeovers(ticks) if corrections else [ticks]:
                writer.add(part, outcome if part[-1] is ticks[-1] else columns.ABORTED_CODE)
            done += len(ticks)
            progress(done, total)

        try:
            _native.visit_episodes(admin, task, add)
        finally:
            if writer.dataset is not None:
                writer.dataset.finalize()
        if writer.episodes == 0:
            raise Error(
                f"task {task!r} has no {'takeover' if corrections else 'episode with images'}"
            )
        root.rename(target)
    return ExportReport(writer.episodes, writer.ticks)


def _takeovers(ticks: list[Any]) -> list[list[Any]]:
    runs = groupby(ticks, lambda tick: tick[2] == columns.HUMAN_CODE)
    return [list(run) for human, run in runs if human]


class _Writer:
    """Makes the dataset at the first episode, which tells the size of the images."""

    def __init__(self, root: Path, spec: _native.PolicySpec, instruction: str, video: bool) -> None:
        self._root, self._spec, self._instruction, self._video = root, spec, instruction, video
        self.dataset: Any = None
        self.episodes = self.ticks = 0

    def continue_copy_of(self, name: PathLike) -> None:
        if (source := find_dataset(name)) is None:
            raise Error(f"{name} is not a LeRobot dataset's folder, or an id in LeRobot's cache")
        info, spec = read_json(source / INFO), self._spec
        if info["fps"] != spec.control_hz:
            raise Error(f"{source} has {info['fps']} frames a second, not {spec.control_hz:g}")
        for key, names in ((columns.STATE, spec.state_names), (columns.ACTION, spec.action_names)):
            theirs = joint_names(info["features"].get(key, {}))
            if len(theirs) == len(names) and theirs != names:
                raise Error(f"{source} has the joints {theirs} in {key}, and the task has {names}")
        shutil.copytree(source, self._root, copy_function=shutil.copyfile)
        self.dataset = LeRobotDataset.resume(f"local/{self._root.name}", self._root)

    def add(self, ticks: list[Any], outcome: int) -> None:
        images = _decoded(next((jpegs for *_, jpegs in ticks if jpegs), {}))
        if self._spec.cameras and not images:
            return  # an episode with no takeover and no replan has no images
        if self.dataset is None:
            self._create(images)
        for number, (state, action, control, reward, jpegs) in enumerate(ticks, 1):
            images = _decoded(jpegs) or images
            won = number == len(ticks) and outcome == columns.SUCCESS_CODE
            scalars = {
                columns.TAKEOVER[0]: control == columns.HUMAN_CODE,
                columns.SUCCESS: won,
                columns.DONE: number == len(ticks),
                columns.REWARD: reward + won,
                columns.CONTROL: control,
                columns.OUTCOME: outcome,
                columns.HAS_IMAGES: bool(jpegs),
            }
            frame = {
                columns.STATE: np.array(state, np.float32),
                columns.ACTION: np.array(action, np.float32),
                **{
                    key: np.array([value], _SCALARS[key])
                    for key, value in scalars.items()
                    if key in self.dataset.features
                },
            }
            try:
                self.dataset.add_frame({**frame, **images, "task": self._instruction})
            except ValueError as error:  # such as a camera that changed its size
                raise Error(f"LeRobot refuses episode {self.episodes}: {error}") from error
        # Parallel encoding forks, which gRPC does not survive.
        self.dataset.save_episode(parallel_encoding=False)
        self.episodes += 1
        self.ticks += len(ticks)

    def _create(self, images: dict[str, Pixels]) -> None:
        features: dict[str, dict[str, Any]] = {}
        spec = self._spec
        for key, names in ((columns.STATE, spec.state_names), (columns.ACTION, spec.action_names)):
            features[key] = {"dtype": "float32", "shape": (len(names),), "names": names}
        for key, dtype in _SCALARS.items():
            features[key] = {"dtype": dtype, "shape": (1,), "names": None}
        for key, pixels in images.items():
            features[key] = {
                "dtype": "video" if self._video else "image",
                "shape": pixels.shape,
                "names": ["height", "width", "channels"],
            }
        self.dataset = LeRobotDataset.create(
            f"local/{self._root.name}",
            round(spec.control_hz),
            features,
            self._root,
            use_videos=self._video,
        )


def _decoded(jpegs: dict[str, bytes]) -> dict[str, Pixels]:
    return {columns.CAMERA.format(camera): decode_jpeg(jpeg) for camera, jpeg in jpegs.items()}

"""Writes an actor and its checkpoint as one folder that LeRobot loads as a policy."""

import shutil
from pathlib import Path

from nudge import _native, task_folders
from nudge.actor import Actor
from nudge.arguments import PathLike
from nudge.bundle_files import CHECK, DESCRIPTION, new_folder
from nudge.lerobot.checkpoint import BASE_FOLDER, Checkpoint
from nudge.lerobot.datasets import ACTION, STATE


def package(
    actor_file: PathLike,
    checkpoint: Checkpoint,
    output: PathLike,
    *,
    bundle_folder: PathLike | None = None,
    instruction: str = "",
    device: str = "auto",
) -> Actor:
    """Nothing is written unless the checkpoint is the one that the actor was trained for."""
    bundle = task_folders.bundle_of(actor_file, bundle_folder)
    actor = Actor.load(actor_file, policy=bundle)
    instruction = instruction or task_folders.instruction_beside(bundle)
    with new_folder(output) as draft:
        from nudge.lerobot.adapter import LeRobotAdapter

        LeRobotAdapter.for_bundle(checkpoint, bundle, device)
        _write_config(draft, checkpoint, bundle.spec, instruction)
        shutil.copyfile(actor_file, draft / task_folders.ACTOR)
        _copy([bundle.folder / DESCRIPTION, bundle.folder / CHECK], draft / task_folders.BUNDLE)
        _copy(list(checkpoint.folder.iterdir()), draft / "checkpoint")
        if checkpoint.base:
            _copy(list(checkpoint.base.iterdir()), draft / "checkpoint" / BASE_FOLDER)
    return actor


def _copy(paths: list[Path], folder: Path) -> None:
    """Follows links, as the Hub's cache has them. A subfolder may hold a tokenizer."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        if path.name.startswith(".") or path.name == BASE_FOLDER or path in folder.parents:
            continue
        if path.is_dir():
            shutil.copytree(path, folder / path.name, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(path, folder / path.name)


def _write_config(
    folder: Path, checkpoint: Checkpoint, spec: _native.PolicySpec, instruction: str
) -> None:
    """The package's processors only rename and move. The checkpoint's own run inside the policy,
    once a replan, because the actor needs the state in the robot's units."""
    from lerobot import processor
    from lerobot.configs import FeatureType, PolicyFeature

    from lerobot_policy_nudge import NudgeConfig

    cameras = dict(checkpoint.cameras[camera] for camera in spec.cameras)
    config = NudgeConfig(
        input_features={STATE: PolicyFeature(FeatureType.STATE, (spec.state_size,))}
        | {key: PolicyFeature(FeatureType.VISUAL, shape) for key, shape in cameras.items()},
        output_features={ACTION: PolicyFeature(FeatureType.ACTION, (spec.action_size,))},
        device="cpu",
        push_to_hub=False,
        n_obs_steps=spec.history + 1,
        chunk_size=spec.chunk_rows,
        n_action_steps=spec.execute,
        action_feature_names=spec.action_names,
        instruction=instruction,
    )
    config.device = checkpoint.config.get("device")  # LeRobot falls back if it is not there
    config.save_pretrained(folder)
    steps = [
        processor.RenameObservationsProcessorStep(rename_map={}),
        processor.AddBatchDimensionProcessorStep(),
        processor.DeviceProcessorStep(device="cpu"),
    ]
    after = [processor.DeviceProcessorStep(device="cpu")]
    for pipeline in processor.make_policy_processor_pipelines(steps, after):
        pipeline.save_pretrained(folder)

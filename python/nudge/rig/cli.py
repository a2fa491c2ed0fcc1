"""`nudge-lerobot`: with flags alone it runs a rig, `package` deploys the result in LeRobot, and
`import` and `export` move datasets."""

import argparse
import contextlib
import importlib.util
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from nudge import _native, task_folders
from nudge.error import Error


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    try:
        if importlib.util.find_spec("lerobot") is None:
            raise Error("needs LeRobot; install nudge-robot[lerobot], or use `./run with lerobot`")
        if arguments[:1] in (["import"], ["export"]):
            _move_dataset(_parser().parse_args(arguments))
        elif arguments[:1] == ["package"]:
            _package(_parser().parse_args(arguments))
        else:
            _run_rig(arguments)
    except (Error, OSError, ImportError) as error:
        print("nudge-lerobot:", " ".join(str(error).split()), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _run_rig(arguments: list[str]) -> None:
    import draccus
    from lerobot.configs import parser

    from nudge.rig import session
    from nudge.rig.flags import ALIASES, Flags

    if arguments in (["-h"], ["--help"]):
        _parser().print_help()
    parts = [argument.partition("=") for argument in arguments]
    arguments = [ALIASES.get(flag, flag) + equals + value for flag, equals, value in parts]
    session.register_devices()
    try:
        for flag, package in parser.parse_plugin_args("discover_packages_path", arguments).items():
            parser.load_plugin(package)
            arguments = parser.filter_arg(flag, arguments)
        flags = draccus.parse(Flags, args=arguments, prog="nudge-lerobot")
    except (draccus.utils.DraccusException, parser.PluginLoadError) as error:
        raise Error(f"{error}; see --help") from None
    session.run(flags)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nudge-lerobot")
    commands = parser.add_subparsers(dest="command", required=True)
    add = commands.add_parser("package", help="write an actor as a LeRobot policy").add_argument
    add("--actor", required=True, help="a file from `nudge actor pull`")
    add("--checkpoint", required=True, help="the folder or id of the policy that it steers")
    add("--output", required=True, help="a new or empty folder")
    add("--bundle", help="the task's bundle, if `nudge-lerobot` did not make it on this machine")
    add("--instruction", default="", help="the task's, if --bundle is needed too")
    add("--device", default="auto", help="where the checkpoint is checked")
    into = commands.add_parser("import", help="store a LeRobotDataset in a task")
    out_of = commands.add_parser("export", help="write a task as a LeRobotDataset")
    for command in (into, out_of):
        command.add_argument("task")
        command.add_argument("dataset", help="its folder")
        command.add_argument("--server", default=os.environ.get("NUDGE_SERVER"))
    out_of.add_argument("--data", help="the task's folder, if its session was given one")
    into.add_argument(
        "--rename_map", type=json_object, help="JSON: from the dataset's names to the policy's"
    )
    into.add_argument("--successes", action="store_true", help="every episode is a success")
    driver = into.add_mutually_exclusive_group()
    for flag, control in (("--demonstrations", "human"), ("--rollouts", "policy")):
        says = f"every frame is under {control} control; for a dataset with no intervention column"
        driver.add_argument(flag, dest="control", action="store_const", const=control, help=says)
    out_of.add_argument("--no-video", action="store_true", help="write images, with no more loss")
    out_of.add_argument(
        "--corrections",
        action="store_true",
        help="only the takeovers, each as an episode, to fine-tune on",
    )
    out_of.add_argument(
        "--after",
        metavar="DATASET",
        help="begin with a copy of a dataset, such as the training data",
    )
    return parser


def json_object(text: str) -> dict[str, str]:
    """Named for argparse's message."""
    return {str(old): str(new) for old, new in dict(json.loads(text)).items()}


def _package(flags: argparse.Namespace) -> None:
    from nudge.lerobot.checkpoint import Checkpoint
    from nudge.lerobot.packaging import package

    actor = package(
        flags.actor,
        Checkpoint.open(flags.checkpoint),
        flags.output,
        bundle_folder=flags.bundle,
        instruction=flags.instruction,
        device=flags.device,
    )
    print(f"wrote {flags.output}: version {actor.version} of task {actor.task!r}")


def _move_dataset(flags: argparse.Namespace) -> None:
    # LeRobot would try to fetch whatever a folder lacks.
    os.environ.setdefault("HF_HUB_OFFLINE", "1")
    os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("SVT_LOG", "1")  # the video encoder's banner
    from nudge.rig import local
    from nudge.rig.dataset_export import export_dataset
    from nudge.rig.dataset_import import import_dataset
    from nudge.rig.progress import progress_bar

    with contextlib.ExitStack() as stack:
        server = flags.server
        if flags.command == "export" and not server:
            folder = Path(flags.data or task_folders.folder_of(flags.task)).expanduser()
            server = stack.enter_context(local.server_to_read(folder))
        progress = stack.enter_context(progress_bar())
        what = (server or _native.DEFAULT_ADDRESS, flags.task, flags.dataset)
        if flags.command == "import":
            stored = import_dataset(
                *what,
                rename_map=flags.rename_map,
                successes=flags.successes,
                control=flags.control,
                progress=progress,
            )
            line = f"imported {stored.episodes} episodes with {stored.ticks} ticks"
            if old := stored.ticks - stored.new_ticks:
                line += f", {old} of them already stored"
            if stored.relabelled:
                line += f", {stored.relabelled} episodes relabelled"
        else:
            written = export_dataset(
                *what,
                video=not flags.no_video,
                corrections=flags.corrections,
                after=flags.after,
                progress=progress,
            )
            line = (
                f"wrote {written.episodes} episodes with {written.ticks} ticks to {flags.dataset}"
            )
    print(line)

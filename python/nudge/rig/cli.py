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
    from nudge.rig.flags import ALIASES, Flags, NudgeFlags

    if arguments in (["-h"], ["--help"]):
        _parser().print_help()
        print()
        # The flags of every device that LeRobot knows would fill thousands of lines.
        draccus.parse(NudgeFlags, args=arguments, prog="nudge-lerobot")
    parts = [argument.partition("=") for argument in arguments]
    if any(flag == "--dataset.root" for flag, _, _ in parts):  # it overrides the id, as in LeRobot
        parts = [part for part in parts if part[:2] != ("--dataset.repo_id", "=")]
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
    parser = argparse.ArgumentParser(
        prog="nudge-lerobot",
        description="Without a command, this runs a policy on a LeRobot arm and learns from your "
        "corrections: nudge-lerobot --policy.path=CHECKPOINT --task=NAME --robot.type=TYPE "
        "--teleop.type=TYPE. Start with the arm at rest, because it returns to that pose before "
        "its motors go off. Each command has its own --help.",
        epilog="The flags for running an arm follow. The --robot.* and --teleop.* flags are "
        "LeRobot's own, as in `lerobot-teleoperate`, and are not listed here.",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    _add_package_flags(
        commands.add_parser("package", help="write an adapted policy as a folder for LeRobot")
    )
    _add_import_flags(commands.add_parser("import", help="store a LeRobotDataset in a task"))
    _add_export_flags(commands.add_parser("export", help="write a task as a LeRobotDataset"))
    return parser


def _add_package_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--actor", required=True, help="a file from `nudge actor pull`, or that a session saved")
    add("--checkpoint", required=True, help="the folder or Hub id of the policy that was adapted")
    add("--output", required=True, help="a new or empty folder")
    add(
        "--bundle",
        help="the task's bundle (default: the one beside the actor file, or else its task's "
        "in ~/.local/state/nudge/tasks)",
    )
    add(
        "--instruction",
        default="",
        help="the task's language instruction (default: the one that `nudge-lerobot` saved "
        "beside the bundle)",
    )
    add(
        "--device",
        default="auto",
        help="the torch device on which the checkpoint is checked against the bundle (default: a "
        "GPU if there is one)",
    )


def _add_import_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("task", help="the name of an existing task")
    add("dataset", help="the dataset's folder, or its id in LeRobot's cache")
    add(
        "--server",
        default=os.environ.get("NUDGE_SERVER"),
        help=f"the server's HOST:PORT (default: $NUDGE_SERVER, or else {_native.DEFAULT_ADDRESS})",
    )
    add(
        "--rename_map",
        type=json_object,
        help="a JSON object that maps the dataset's camera and joint names to the policy's",
    )
    add(
        "--successes",
        action="store_true",
        help="mark every episode as a success (default: read next.success or next.reward, and "
        "without those count episodes as aborted)",
    )
    driver = command.add_mutually_exclusive_group()
    for flag, control, who in (
        ("--demonstrations", "human", "a person"),
        ("--rollouts", "policy", "the policy"),
    ):
        says = f"for a dataset with no intervention column: {who} drove in every frame"
        driver.add_argument(flag, dest="control", action="store_const", const=control, help=says)


def _add_export_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("task", help="the name of the task")
    add("dataset", help="the folder to write, which must not exist yet")
    add(
        "--server",
        default=os.environ.get("NUDGE_SERVER"),
        help="the server's HOST:PORT (default: $NUDGE_SERVER; or else the task's own server or "
        f"folder, and with neither, the server at {_native.DEFAULT_ADDRESS})",
    )
    add("--data", help="the task's folder (default: ~/.local/state/nudge/tasks/TASK)")
    add(
        "--no-video",
        action="store_true",
        help="store frames as images, which avoids the further loss of video compression",
    )
    add(
        "--corrections",
        action="store_true",
        help="export only the takeovers, each as one episode, for fine-tuning",
    )
    add(
        "--after",
        metavar="DATASET",
        help="append to a copy of this dataset, such as the policy's training data",
    )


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

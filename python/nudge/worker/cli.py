"""`nudge-worker`."""

import argparse
import contextlib
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from nudge import _native
from nudge.bundle_files import refuse_unless_empty
from nudge.error import Error
from nudge.importing import import_named
from nudge.worker.adapter import Adapter
from nudge.worker.bundling import write_bundle
from nudge.worker.serving import serve

_KEYS = ("name", "execute", "control_hz", "state_names", "action_names", "cameras", "action_kinds")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"nudge-worker: {message}; see --help\n")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="nudge-worker",
        description="Runs a camera or language policy for a nudge server and its robots. Each "
        "command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=_native.VERSION)
    commands = parser.add_subparsers(dest="command", required=True)
    bundling = commands.add_parser("bundle", help="Write the bundle that describes a checkpoint")
    serving = commands.add_parser("serve", help="Run a checkpoint for the server and for robots")
    for command in (bundling, serving):
        _add_checkpoint_flags(command)
        _add_bundle_flags(command)
    bundling.add_argument("--output", type=Path, required=True, help="A new or empty folder")
    _add_serving_flags(serving)
    return parser


def _add_checkpoint_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "checkpoint",
        help="A LeRobot checkpoint's folder or Hub id, or your own subclass of "
        "nudge.worker.Adapter as FILE.py:CLASS or MODULE:CLASS",
    )
    add(
        "--device",
        default="cpu",
        help="A torch device such as cuda, or auto for a GPU if there is one (default: cpu)",
    )
    add(
        "--dtype",
        choices=("auto", "float32", "bfloat16"),
        default="auto",
        help="The precision in which a LeRobot checkpoint runs (default: auto, which is the "
        "checkpoint's own if the device supports it)",
    )
    add("--traceback", action="store_true", help="Print the Python traceback of a failure")


def _add_bundle_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group(
        "writing a bundle",
        "The defaults are for a LeRobot checkpoint; your own adapter's come from its describe(). "
        "`serve` takes these flags only with --write-bundle.",
    ).add_argument
    add(
        "--dataset",
        help="The folder or id of the training dataset, which has the joint names, cameras and "
        "frame rate (default: the one in the checkpoint's train_config.json)",
    )
    add(
        "--name",
        help="The name to give to `nudge session start --policy` (default: the policy's type, "
        "such as smolvla)",
    )
    add(
        "--execute",
        type=int,
        help="How many actions of each chunk run before the next replan (default: the "
        "checkpoint's n_action_steps)",
    )
    add(
        "--steps",
        type=int,
        help="The number of sampler steps (default: the checkpoint's, or 10 for a DDPM "
        "checkpoint, which runs as DDIM)",
    )
    add("--control-hz", type=float, help="Actions per second (default: the dataset's frame rate)")
    for flag, says in (
        ("--state-names", "The names of the state's values, in order (default: the dataset's)"),
        ("--action-names", "The names of an action's values, in order (default: the dataset's)"),
        (
            "--cameras",
            "The cameras, without the prefix observation.images. (default: those in both the "
            "checkpoint and the dataset)",
        ),
        (
            "--action-kinds",
            "Either position or delta, for all actions or for each, which tells nudge how to hold "
            "the robot still (default: inferred from names such as elbow.pos)",
        ),
    ):
        add(flag, type=_names, metavar="A,B,...", help=says)


def _add_serving_flags(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--policy", type=Path, required=True, help="The folder of the checkpoint's bundle")
    add(
        "--write-bundle",
        action="store_true",
        help="Write the bundle to that folder first, which saves loading the model twice",
    )
    add(
        "--listen",
        default=_native.WORKER_ADDRESS,
        help="The IP:PORT to listen on. Any address other than loopback requires --access "
        "(default: %(default)s)",
    )
    add(
        "--access",
        type=Path,
        help="The `worker` folder from `nudge-server access init`, which turns on TLS and tokens",
    )
    add(
        "--cache-size",
        type=int,
        default=_native.WORKER_CACHE_SIZE,
        help="How many encoded observations to keep in memory (default: %(default)s)",
    )
    add(
        "--batch",
        type=int,
        default=_native.WORKER_BATCH,
        help="The largest batch for one call of the policy's velocity network. With a smaller "
        "one, robots wait less behind the server's inversions (default: %(default)s)",
    )


def _is_custom(checkpoint: str) -> bool:
    return ":" in checkpoint and not Path(checkpoint).is_dir()


def _custom_adapter(arguments: argparse.Namespace) -> Adapter:
    for flag, default in (("dataset", None), ("steps", None), ("dtype", "auto")):
        if getattr(arguments, flag) != default:
            raise Error(f"--{flag} is only for a LeRobot checkpoint")
    found = import_named(arguments.checkpoint)
    if not (isinstance(found, type) and issubclass(found, Adapter)):
        raise Error(f"{arguments.checkpoint} is not a subclass of nudge.worker.Adapter")
    return found(arguments.device)


def _lerobot_adapter(
    arguments: argparse.Namespace, bundle: _native.Bundle | None, flags: dict[str, Any]
) -> Adapter:
    """All that can be checked is checked before LeRobot is imported and the model loaded."""
    from nudge.lerobot.checkpoint import Checkpoint
    from nudge.lerobot.description import describe, training_dataset

    device, dtype = arguments.device, arguments.dtype
    try:
        checkpoint = Checkpoint.open(arguments.checkpoint)
        if bundle is None:
            keys = describe(checkpoint, training_dataset(checkpoint, arguments.dataset), flags)
        from nudge.lerobot.adapter import LeRobotAdapter
    except ModuleNotFoundError as error:
        raise Error(
            f"{arguments.checkpoint} needs LeRobot ({error}); install it as "
            "docs/guides/install.md says, or use `./run with lerobot`"
        ) from None
    if notice := checkpoint.notice(bundle.steps if bundle else arguments.steps):
        print(notice, file=sys.stderr)
    if bundle is None:
        adapter = LeRobotAdapter(checkpoint, device, dtype=dtype, steps=arguments.steps, keys=keys)
    else:
        adapter = LeRobotAdapter.for_bundle(checkpoint, bundle, device, dtype)
    print(
        f"running {checkpoint.folder} in {adapter.loaded.dtype} on {adapter.device}",
        file=sys.stderr,
    )
    return adapter


def _run(arguments: argparse.Namespace) -> None:
    serving = arguments.command == "serve"
    if serving:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = arguments.policy if serving else arguments.output
    flags = {key: value for key in _KEYS if (value := getattr(arguments, key)) is not None}
    bundle = None
    if not serving or arguments.write_bundle:
        refuse_unless_empty(folder)
    elif flags or arguments.dataset or arguments.steps:
        raise Error("the flags that describe a bundle need --write-bundle")
    else:
        bundle = _native.Bundle.read(folder)
    if _is_custom(arguments.checkpoint):
        adapter = _custom_adapter(arguments)
    else:
        adapter = _lerobot_adapter(arguments, bundle, flags)
    if bundle is None:
        bundle = write_bundle(adapter, folder, **flags)
        print(f"wrote {folder}: policy {bundle.spec.name!r}, cameras {bundle.spec.cameras}")
    if not serving:
        return
    with contextlib.suppress(KeyboardInterrupt):
        serve(
            adapter,
            bundle,
            listen=arguments.listen,
            access=arguments.access,
            cache_size=arguments.cache_size,
            batch=arguments.batch,
            ready=lambda address: print(f"listening on {address}", flush=True),
        )


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        _run(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception as error:
        if arguments.traceback:
            traceback.print_exc()
        cause = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        print("nudge-worker:", *cause.split(), file=sys.stderr)
        return 1
    return 0

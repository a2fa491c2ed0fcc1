"""`nudge-worker`."""

import argparse
import contextlib
import importlib
import re
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from nudge import _native
from nudge.error import Error
from nudge.worker import lerobot_names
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
    parser = _Parser(prog="nudge-worker", description="Hosts a large policy for nudge.")
    parser.add_argument("--version", action="version", version=_native.VERSION)
    commands = parser.add_subparsers(dest="command", required=True)
    bundling = commands.add_parser("bundle", help="Write a checkpoint's bundle")
    serving = commands.add_parser("serve", help="Run a checkpoint for the server and for robots")
    for command in (bundling, serving):
        add = command.add_argument
        add("checkpoint", help="LeRobot's folder or id, or an Adapter as FILE.py:CLASS")
        add("--device", default="cpu", help="Any torch device (%(default)s)")
        add("--traceback", action="store_true", help="Show where a failure to start was raised")

    add = bundling.add_argument
    add("--output", type=Path, required=True, help="A new or empty folder")
    add("--dataset", type=Path, help="The LeRobot dataset's folder, for names and the rate")
    add("--name", help="What `session start --policy` takes")
    add("--execute", type=int, help="Rows run before a replan (the checkpoint's)")
    add("--control-hz", type=float, help="Rows a second")
    for flag in ("--state-names", "--action-names", "--cameras"):
        add(flag, type=_names, metavar="A,B,...", help="In order")
    add("--action-kinds", type=_names, metavar="A,B,...", help="position or delta, for each action")

    add = serving.add_argument
    add("--policy", type=Path, required=True, help="The checkpoint's bundle")
    add("--listen", default=_native.WORKER_ADDRESS, help="IP:PORT (%(default)s)")
    add("--access", type=Path, help="Require TLS and tokens, as any address but loopback must")
    size, batch = _native.WORKER_CACHE_SIZE, _native.WORKER_BATCH
    add("--cache-size", type=int, default=size, help="Observations kept encoded (%(default)s)")
    add("--batch", type=int, default=batch, help="The most rows in a velocity call (%(default)s)")
    return parser


def _is_custom(checkpoint: str) -> bool:
    return ":" in checkpoint and not Path(checkpoint).is_dir()


def _custom_adapter(checkpoint: str, device: str) -> Adapter:
    module, _, name = checkpoint.rpartition(":")
    if module.endswith(".py"):
        if not Path(module).is_file():
            raise Error(f"there is no file {module}")
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
    found = getattr(importlib.import_module(module), name, None)
    if not (isinstance(found, type) and issubclass(found, Adapter)):
        raise Error(f"{checkpoint} is not a subclass of nudge.worker.Adapter")
    return found(device)


def _run(arguments: argparse.Namespace) -> None:
    checkpoint, bundling = arguments.checkpoint, arguments.command == "bundle"
    keys = {key: value for key in _KEYS if (value := getattr(arguments, key, None)) is not None}
    bundle = None if bundling else _native.Bundle.read(arguments.policy)
    if _is_custom(checkpoint):
        if bundling and arguments.dataset:
            raise Error("--dataset is only for a LeRobot checkpoint")
        adapter = _custom_adapter(checkpoint, arguments.device)
    elif not (Path(checkpoint).is_dir() or re.fullmatch(r"\w[\w.-]*/[\w.-]+", checkpoint)):
        raise Error(f"{checkpoint} is not a folder, an id such as OWNER/NAME, or FILE.py:CLASS")
    else:
        try:
            from nudge.worker.lerobot_adapter import LeRobotAdapter
        except ModuleNotFoundError as error:
            raise Error(
                f"{checkpoint} needs LeRobot ({error}); pip install 'lerobot[pi,smolvla]==0.7.1', "
                "or use `./run with lerobot`"
            ) from None
        adapter = LeRobotAdapter(checkpoint, arguments.device)
        if bundling:
            dataset = arguments.dataset or lerobot_names.training_dataset(Path(checkpoint))
            keys = lerobot_names.complete(adapter, dataset, keys)

    if bundle is None:
        spec = write_bundle(adapter, arguments.output, **keys).spec
        print(f"wrote {arguments.output}: policy {spec.name!r}, cameras {spec.cameras}")
        return
    signal.signal(signal.SIGTERM, signal.default_int_handler)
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

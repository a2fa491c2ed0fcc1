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
    parser = _Parser(prog="nudge-worker", description="Hosts a large policy for nudge.")
    parser.add_argument("--version", action="version", version=_native.VERSION)
    commands = parser.add_subparsers(dest="command", required=True)
    bundling = commands.add_parser("bundle", help="Write a checkpoint's bundle")
    serving = commands.add_parser("serve", help="Run a checkpoint for the server and for robots")
    for command in (bundling, serving):
        add = command.add_argument
        add("checkpoint", help="LeRobot's folder or id, or an Adapter as FILE.py:CLASS")
        add("--device", default="cpu", help="Any torch device, or auto (%(default)s)")
        dtypes = ("auto", "float32", "bfloat16")
        add("--dtype", choices=dtypes, default="auto", help="A LeRobot checkpoint's precision")
        add("--traceback", action="store_true", help="Show where a failure to start was raised")

        add = command.add_argument_group("a new bundle").add_argument
        add("--dataset", help="The LeRobot dataset's folder or id, for names and the rate")
        add("--name", help="What `session start --policy` takes")
        add("--execute", type=int, help="Rows run before a replan (the checkpoint's)")
        add("--steps", type=int, help="The sampler's steps (the checkpoint's, or 10 for DDPM)")
        add("--control-hz", type=float, help="Rows a second")
        for flag in ("--state-names", "--action-names", "--cameras"):
            add(flag, type=_names, metavar="A,B,...", help="In order")
        add("--action-kinds", type=_names, metavar="A,B,...", help="position or delta: one or each")

    bundling.add_argument("--output", type=Path, required=True, help="A new or empty folder")

    add = serving.add_argument
    add("--policy", type=Path, required=True, help="The checkpoint's bundle")
    add("--write-bundle", action="store_true", help="First write it, with the model loaded once")
    add("--listen", default=_native.WORKER_ADDRESS, help="IP:PORT (%(default)s)")
    add("--access", type=Path, help="Require TLS and tokens, as any address but loopback must")
    size, batch = _native.WORKER_CACHE_SIZE, _native.WORKER_BATCH
    add("--cache-size", type=int, default=size, help="Observations kept encoded (%(default)s)")
    add("--batch", type=int, default=batch, help="The most rows in a velocity call (%(default)s)")
    return parser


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
            f"{arguments.checkpoint} needs LeRobot ({error}); install it as docs/lerobot.md says, "
            "or use `./run with lerobot`"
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

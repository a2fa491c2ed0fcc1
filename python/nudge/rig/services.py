"""Provides a rig's bundle, worker and server, and starts those that the flags do not name."""

import contextlib
import os
import shlex
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from nudge import _native, task_folders
from nudge.error import Error
from nudge.lerobot.checkpoint import Checkpoint
from nudge.lerobot.datasets import sole_instruction
from nudge.lerobot.description import describe, outline, training_dataset
from nudge.operator import Operator
from nudge.rig import local
from nudge.rig.flags import Flags


@dataclass(frozen=True)
class Services:
    bundle: _native.Bundle
    worker: str
    server: str
    default_instruction: str = ""  # for a new task or a pulled actor, if the flags give none
    data: Path | None = None  # the task's folder, if there is one


@contextlib.contextmanager
def provided(flags: Flags, check_rig: Callable[[_native.Bundle], object]) -> Iterator[Services]:
    """`check_rig` gets the bundle, or an outline of it, before any model is loaded."""
    server = flags.server or os.environ.get("NUDGE_SERVER", "")
    if not flags.checkpoint:
        if not flags.policy:
            raise Error("give a LeRobot checkpoint as --policy.path, or a bundle as --policy")
        bundle = _native.Bundle.read(flags.policy)
        check_rig(bundle)
        worker = flags.worker or _native.WORKER_ADDRESS
        yield Services(bundle, worker, server or _native.DEFAULT_ADDRESS)
        return

    own_server = bool(flags.task and not server)
    if own_server:
        local.check_server(flags.listen)
    checkpoint = Checkpoint.open(flags.checkpoint)
    with contextlib.ExitStack() as stack:
        if flags.actor:
            data = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            folder = task_folders.bundle_of(flags.actor, flags.policy).folder
        else:
            data = _task_folder(flags, own_server)
            folder = Path(flags.policy or data / task_folders.BUNDLE)
        bundle, instruction, worker_flags = _prepare(flags, checkpoint, folder)
        if checkpoint.family.reads_words and not instruction and (flags.actor or not server):
            raise Error("the policy needs an instruction; give it as --instruction")
        check_rig(bundle)
        if notice := checkpoint.notice(flags.steps or (bundle.steps if folder.is_dir() else None)):
            print(notice)

        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        worker = flags.worker
        if not worker:
            print(f"loading {checkpoint.folder}", flush=True)
            started = local.worker(checkpoint.folder, folder, worker_flags, data / "worker.log")
            worker = stack.enter_context(started)
            bundle = _native.Bundle.read(folder)
        if flags.task:
            print(f"the task's files are in {data}")
        if own_server:
            served = [f"--policy={bundle.folder}", f"--worker={worker}", f"--listen={flags.listen}"]
            served += [f"--console={flags.console}"] if flags.console else []
            server, console = stack.enter_context(local.server(data, served))
            print(f"server at {server}, console {console}", flush=True)
            stack.enter_context(_saving_actor(Operator(server), flags, checkpoint, data))
        yield Services(bundle, worker, server, instruction, data)


def _task_folder(flags: Flags, own_server: bool) -> Path:
    """With --fork, --data is the older task's folder."""
    given = Path(flags.data).expanduser() if flags.data else None
    folder = task_folders.folder_of(flags.task)
    if not (flags.fork and own_server):
        return given or folder
    # The copy that an interrupted fork left behind may lack the newest corrections.
    if not local.may_hold(folder, flags.task):
        task_folders.copy_database(given or task_folders.folder_of(flags.fork), folder)
    return folder


def _prepare(
    flags: Flags, checkpoint: Checkpoint, folder: Path
) -> tuple[_native.Bundle, str, list[str]]:
    """The bundle in `folder`, or the outline of a new one; the instruction; the worker's flags."""
    worker_flags = [f"--device={flags.device or 'auto'}", f"--dtype={flags.dtype}"]
    instruction = flags.instruction
    if flags.policy or folder.is_dir():
        bundle, dataset = _native.Bundle.read(folder), None
        for flag, given, fixed in (
            ("--execute", flags.execute, bundle.spec.execute),
            ("--steps", flags.steps, bundle.steps),
        ):
            if given not in (None, fixed):
                raise Error(
                    f"the bundle {folder} has {flag}={fixed}; use another task to change it"
                )
        instruction = instruction or task_folders.instruction_beside(bundle)
    elif flags.worker:
        raise Error("--worker needs the bundle that it serves; give its folder as --policy")
    else:
        dataset = training_dataset(checkpoint, flags.dataset)
        kinds = flags.action_kinds.split(",") if flags.action_kinds else None
        keys = {"execute": flags.execute, "action_kinds": kinds}
        keys = describe(checkpoint, dataset, {k: v for k, v in keys.items() if v is not None})
        bundle = outline(checkpoint, keys)
        given_flags = {
            "dataset": dataset,
            "execute": flags.execute,
            "steps": flags.steps,
            "action-kinds": flags.action_kinds or None,
        }
        worker_flags += ["--write-bundle"]
        worker_flags += [f"--{k}={value}" for k, value in given_flags.items() if value is not None]
    if checkpoint.family.reads_words and not instruction:
        dataset = dataset or training_dataset(checkpoint, flags.dataset)
        instruction = sole_instruction(dataset) if dataset else ""
    return bundle, instruction, worker_flags


@contextlib.contextmanager
def _saving_actor(
    admin: Operator, flags: Flags, checkpoint: Checkpoint, data: Path
) -> Iterator[None]:
    """Saves the actor on exit, since it cannot be pulled once the local server has stopped."""
    try:
        yield
        with contextlib.suppress(Error, KeyboardInterrupt):
            if admin.status(flags.task).pending:
                print(
                    "learning from the last corrections; Ctrl-C leaves them for later", flush=True
                )
                admin.wait(flags.task)
    finally:
        # After a closed terminal, printing fails too.
        with contextlib.suppress(Error, OSError):
            if (status := admin.status(flags.task)).episodes:
                pulled = admin.pull(flags.task)
                file = data / f"actor-{pulled.version}.safetensors"
                admin.pull(flags.task, pulled.version, file)
                command = ["nudge-lerobot", "package", "--actor", str(file)]
                command += ["--checkpoint", str(checkpoint.folder), "--output", "DIR"]
                if flags.policy:
                    command += ["--bundle", flags.policy, "--instruction", status.instruction]
                if status.latest_version not in (0, pulled.version):
                    newest = data / f"actor-{status.latest_version}.safetensors"
                    admin.pull(flags.task, status.latest_version, newest)
                    print(f"saved the newest version as {newest}")
                print(f"saved version {pulled.version} ({pulled.reason}). To deploy it:")
                print("   ", shlex.join(command))

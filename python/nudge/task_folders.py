"""Where `nudge-lerobot` keeps a task's bundle, database and actors when it runs its own server."""

import contextlib
import os
import sqlite3
import unicodedata
from pathlib import Path

from nudge import _native
from nudge.actor import Actor
from nudge.arguments import PathLike
from nudge.error import Error

BUNDLE = "bundle"
ACTOR = "actor.safetensors"
_INSTRUCTION = "instruction.txt"
_DATABASE = "nudge.db"


def root() -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (state if state.is_absolute() else Path.home() / ".local/state") / "nudge/tasks"


def folder_of(task: str) -> Path:
    """Returns the task's folder. Names are normalised as on the server, and stay in the root."""
    name = unicodedata.normalize("NFC", task).strip().replace("%", "%25").replace("/", "%2F")
    if not name:
        raise Error("the task's name is empty")
    return root() / ("%2E" + name[1:] if name.startswith(".") else name)


def has_database(folder: Path) -> bool:
    return (folder / _DATABASE).is_file()


def copy_database(source: Path, fork: Path) -> None:
    """Copies the source task's database for a fork, which then needs nothing from the source."""
    if not has_database(source):
        raise Error(f"there is no task to fork in {source}; give its folder as --data")
    fork.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = fork / f"{_DATABASE}.draft"
    try:
        with (
            contextlib.closing(sqlite3.connect(source / _DATABASE)) as original,
            contextlib.closing(sqlite3.connect(draft)) as copy,
        ):
            original.backup(copy)
        (fork / f"{_DATABASE}-wal").unlink(missing_ok=True)
        draft.rename(fork / _DATABASE)
    except sqlite3.Error as error:
        raise Error(f"cannot copy the database in {source} to {fork}: {error}") from None
    finally:
        draft.unlink(missing_ok=True)


def bundle_of(actor_file: PathLike, given: PathLike | None = None) -> _native.Bundle:
    """The bundle that an actor was trained for: the one given, the one beside it, or its task's."""
    if given:
        return _native.Bundle.read(given)
    actor = Actor.load(actor_file)
    # Another task may have the same fingerprint, but its instruction would be wrong.
    own = [folder_of(actor.task) / BUNDLE] if actor.task.strip() else []
    for folder in (Path(actor_file).parent / BUNDLE, *own):
        with contextlib.suppress(Error):
            if (bundle := _native.Bundle.read(folder)).spec.fingerprint == actor.fingerprint:
                return bundle
    raise Error(
        f"the bundle that {actor_file} was trained for is not beside it or in {root()}; "
        "give the folder that the server was started with as --bundle"
    )


def save_instruction(folder: Path, instruction: str) -> None:
    (folder / _INSTRUCTION).write_text(instruction + "\n", "utf-8")


def instruction_beside(bundle: _native.Bundle) -> str:
    file = bundle.folder.parent / _INSTRUCTION
    return file.read_text("utf-8-sig").rstrip("\r\n") if file.is_file() else ""

"""Where `nudge-lerobot` keeps a task's bundle, database and actors when it runs its own server."""

import contextlib
import os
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
_SHARED = "database"  # in a fork's folder, a link to the folder that has its database


def root() -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME", ""))
    return (state if state.is_absolute() else Path.home() / ".local/state") / "nudge/tasks"


def folder_of(task: str) -> Path:
    """Spellings that the server takes for one task share a folder, and no name leaves the root."""
    name = unicodedata.normalize("NFC", task).strip().replace("%", "%25").replace("/", "%2F")
    if not name:
        raise Error("the task's name is empty")
    return root() / ("%2E" + name[1:] if name.startswith(".") else name)


def database_folder(folder: Path) -> Path:
    """What a server needs as `--data` for the task in `folder`."""
    link = folder / _SHARED
    if link.is_symlink() and not has_database(link):
        raise Error(
            f"the task in {folder} is a fork, and its episodes are in the database of "
            f"{link.readlink()}, which has been moved or deleted; point the link {link} at it"
        )
    return link.resolve() if link.is_symlink() else folder


def has_database(folder: Path) -> bool:
    return (folder / _DATABASE).is_file()


def share_database(fork: Path, source: Path) -> None:
    """A fork lives in its source's database, so that images are stored once."""
    if has_database(database_folder(fork)):
        return
    shared = database_folder(source)
    if not has_database(shared):
        raise Error(f"there is no task to fork in {source}; give its folder as --data")
    fork.mkdir(mode=0o700, parents=True, exist_ok=True)
    (fork / _SHARED).symlink_to(shared.resolve())


def bundle_of(actor_file: PathLike, given: PathLike | None = None) -> _native.Bundle:
    """The bundle that an actor was trained for: the one given, the one beside it, or a task's."""
    if given:
        return _native.Bundle.read(given)
    fingerprint = Actor.load(actor_file).fingerprint
    for folder in (Path(actor_file).parent / BUNDLE, *sorted(root().glob(f"*/{BUNDLE}"))):
        with contextlib.suppress(Error):
            if (bundle := _native.Bundle.read(folder)).spec.fingerprint == fingerprint:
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

"""The worker and the server that `nudge-lerobot` runs for itself."""

import contextlib
import fcntl
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from nudge import _native, task_folders
from nudge.error import Error
from nudge.operator import Operator

# A launcher that asks the kernel to send SIGTERM when its parent dies, and then runs the command.
_TETHER = """
import ctypes, os, signal, sys
ctypes.CDLL(None).prctl(1, signal.SIGTERM)  # PR_SET_PDEATHSIG
if os.getppid() == int(sys.argv[1]):
    os.execv(sys.argv[2], sys.argv[2:])
"""

_STOP_SECONDS = 60
_ADDRESS = "server.address"  # in a task's folder, where its last server listened


def check_server(listen: str) -> None:
    """Checks that a server could start, so that a mistake shows before the slow model load."""
    _server_program()
    host, _, port = listen.rpartition(":")
    host = host.strip("[]")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, int(port)), family=family).close()
    except (OSError, ValueError, OverflowError) as error:
        raise Error(
            f"cannot run a server on {listen} ({error}); join the one that is running there with "
            "--server, or give another address as --listen"
        ) from None


@contextlib.contextmanager
def worker(checkpoint: Path, bundle: Path, flags: Sequence[str], log: Path) -> Iterator[str]:
    """Runs a worker, and yields its address once the checkpoint is loaded and has a bundle."""
    command = [sys.executable, "-P", "-m", "nudge.worker", "serve", str(checkpoint), *flags]
    with _running([*command, f"--policy={bundle}", "--listen=127.0.0.1:0"], log) as lines:
        yield _announced("listening on ", lines, log)


@contextlib.contextmanager
def server(task_folder: Path, flags: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Runs a server, and yields its address and its console's."""
    log = task_folder / "server.log"
    with _running([_server_program(), f"--data={task_folder}", *flags], log) as lines:
        address = _announced("listening on ", lines, log)
        (task_folder / _ADDRESS).write_text(address)
        yield address, _announced("console ", lines, log)


@contextlib.contextmanager
def server_to_read(task_folder: Path) -> Iterator[str]:
    """Yields the address of a server that can read the task's database.

    That is the server that has it open, or else a temporary one with no policy. If the folder has
    no database, the task is looked for at the default address.
    """
    if not task_folders.has_database(task_folder):
        yield _native.DEFAULT_ADDRESS
    elif not _is_locked(task_folder):
        with server(task_folder, ["--listen=127.0.0.1:0", "--console=off"]) as (address, _):
            yield address
    elif (file := task_folder / _ADDRESS).is_file():
        yield file.read_text()
    else:
        raise Error(f"a server has {task_folder} open; give its address as --server")


def may_hold(task_folder: Path, task: str) -> bool:
    """False only if it is certain that the folder's database lacks the task."""
    if not task_folders.has_database(task_folder):
        return False
    if _is_locked(task_folder):  # its server may be making the task at this moment
        return True
    with server_to_read(task_folder) as address:
        try:
            Operator(address).status(task)
        except Error as error:
            return error.code != "NOT_FOUND"
    return True


def _is_locked(folder: Path) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False


def _server_program() -> str:
    beside = Path(sys.executable).parent  # an environment need not be activated
    found = shutil.which("nudge-server") or shutil.which("nudge-server", path=beside)
    if found is None:
        raise Error("nudge-server is not installed; install the conda package, or give --server")
    return found


@contextlib.contextmanager
def _running(command: list[str], log: Path) -> Iterator[Iterator[str]]:
    """Runs a command in its own process session, so Ctrl-C does not stop it before the arm
    parks."""
    with log.open("a") as errors:
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _TETHER, str(os.getpid()), *command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            start_new_session=True,
        )
    with process:
        try:
            assert process.stdout is not None
            yield iter(process.stdout.readline, "")
        finally:
            process.terminate()
            try:
                process.wait(_STOP_SECONDS)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                process.kill()


def _announced(start: str, lines: Iterator[str], log: Path) -> str:
    for line in lines:
        if line.startswith(start):
            return line.removeprefix(start).strip()
    said = log.read_text(errors="replace").strip().splitlines() or ["it ended without a message"]
    raise Error(f"{said[-1].removeprefix('nudge-worker: ')} (the log is {log})")

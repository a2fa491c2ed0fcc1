"""A real nudge-server for a benchmark."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Served:
    address: str
    pid: int
    data: Path


@contextmanager
def private_spool() -> Iterator[Path]:
    """Robots made meanwhile, in child processes too, keep out of the user's own state folder."""
    before = os.environ.get("NUDGE_SPOOL")
    with tempfile.TemporaryDirectory(prefix="nudge-spool-", ignore_cleanup_errors=True) as folder:
        os.environ["NUDGE_SPOOL"] = folder
        try:
            yield Path(folder)
        finally:
            os.environ["NUDGE_SPOOL"] = before or ""


@contextmanager
def served(bundle: Path, *flags: str) -> Iterator[Served]:
    """Its data folder is deleted afterwards, and so are its robots' spools."""
    with private_spool(), tempfile.TemporaryDirectory(prefix="nudge-bench-") as data:
        command = ["nudge-server", "--data", data, "--listen", "127.0.0.1:0", "--log-level", "warn"]
        command += [f"--policy={bundle}", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                yield Served(server.stdout.readline().split()[-1], server.pid, Path(data))
            finally:
                server.terminate()

"""A real nudge-server for a benchmark."""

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
def served(bundle: Path, *flags: str) -> Iterator[Served]:
    """Its data folder is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="nudge-bench-") as data:
        command = ["nudge-server", "--data", data, "--listen", "127.0.0.1:0", "--log-level", "warn"]
        command += [f"--policy={bundle}", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                yield Served(server.stdout.readline().split()[-1], server.pid, Path(data))
            finally:
                server.terminate()

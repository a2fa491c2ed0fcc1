"""A real nudge-server for a test or a benchmark."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, Any

from tests.support.commands import run


class ServerProcess:
    """A server with exactly these arguments. The constructor does not wait for it to listen."""

    def __init__(self, *arguments: object, log: IO[str] | None = None) -> None:
        self.process = subprocess.Popen(
            ["nudge-server", *map(str, arguments)], stdout=subprocess.PIPE, stderr=log, text=True
        )

    def read_address(self) -> str:
        """Waits for its next address: first gRPC's, then the console's. Empty if it ends first."""
        assert self.process.stdout is not None
        return self.process.stdout.readline().strip().rpartition(" ")[2]

    def close(self) -> None:
        with self.process:
            self.process.terminate()


class Server(ServerProcess):
    """A server that is listening, on a free port unless `flags` has `--listen`."""

    def __init__(self, data: Path, policy: Path, *flags: object) -> None:
        listen = [] if "--listen" in flags else ["--listen", "127.0.0.1:0"]
        super().__init__("--data", data, "--policy", policy, *flags, *listen)
        self.data = data
        self.address, self.console = self.read_address(), self.read_address()
        if not self.address:
            self.close()
            raise RuntimeError("the server did not start; its log says why")

    def nudge(self, *arguments: object) -> Any:
        """Runs a `nudge` command against this server, and parses its JSON."""
        return json.loads(run("nudge", "--server", self.address, "--json", *arguments))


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
def served(bundle: Path, *flags: str) -> Iterator[Server]:
    """A quiet server whose data folder is deleted afterwards, as are its robots' spools."""
    with (
        private_spool(),
        tempfile.TemporaryDirectory(prefix="nudge-data-") as data,
        closing(Server(Path(data), bundle, "--log-level=warn", *flags)) as server,
    ):
        yield server

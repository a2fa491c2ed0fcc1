"""The processes that the benchmark kills and starts again: a server, a worker and the robots."""

import multiprocessing
import random
import signal
import threading
import time
from multiprocessing.connection import Connection
from pathlib import Path

from client.examples.camera_policy import CameraPolicy
from nudge.worker import serve
from tests.support.audited_robot import Job, Life, live
from tests.support.proxy import Proxy
from tests.support.server import ServerProcess

PATIENCE = 120.0

# Children are forked from a process that has imported torch but never used it or gRPC.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["torch", "nudge.worker", "client.examples.camera_policy"])


def host_worker(bundle: Path, announce: Connection) -> None:
    serve(CameraPolicy(), bundle, listen="127.0.0.1:0", ready=announce.send)


class Service:
    """A program behind a proxy, which follows it from port to port."""

    def __init__(self) -> None:
        self.proxy = Proxy()
        self.crashes = 0
        self._reader = threading.Thread()

    def start(self) -> None:
        self._launch()
        self._reader = threading.Thread(target=self._follow, daemon=True)
        self._reader.start()

    def _follow(self) -> None:
        self.proxy.target = self._read_address()

    def wait_until_listening(self) -> None:
        self._reader.join(PATIENCE)
        if not self.proxy.target:
            raise RuntimeError(f"the {type(self).__name__.lower()} did not start")

    def kill(self) -> None:
        self.proxy.target = ""
        self.crashes += self._kill() != -signal.SIGKILL
        self._reader.join()
        self.proxy.target = ""

    def close(self) -> None:
        self.kill()
        self.proxy.close()

    def _launch(self) -> None:
        raise NotImplementedError

    def _read_address(self) -> str:
        """Empty if the program ends first."""
        raise NotImplementedError

    def _kill(self) -> int | None:
        """Gives the exit code."""
        raise NotImplementedError


class Server(Service):
    def __init__(self, folder: Path, *flags: str) -> None:
        super().__init__()
        self._log = folder / "server.log"
        self._arguments = [f"--data={folder}/data", "--listen=127.0.0.1:0", *flags]

    def _launch(self) -> None:
        with self._log.open("a") as log:
            self._server = ServerProcess(*self._arguments, log=log)

    def _read_address(self) -> str:
        return self._server.read_address()

    def _kill(self) -> int | None:
        self._server.process.kill()
        self._reader.join()
        self._server.close()
        return self._server.process.returncode


class Worker(Service):
    def __init__(self, bundle: Path) -> None:
        super().__init__()
        self._bundle = bundle

    def _launch(self) -> None:
        self._announced, announce = CONTEXT.Pipe(duplex=False)
        self._process = CONTEXT.Process(target=host_worker, args=(self._bundle, announce))
        with announce:
            self._process.start()

    def _read_address(self) -> str:
        with self._announced as announced:
            try:
                return str(announced.recv())
            except EOFError:
                return ""

    def _kill(self) -> int | None:
        self._process.kill()
        self._process.join()
        return self._process.exitcode


class Fleet:
    def __init__(self, folder: Path, address: str, jobs: list[Job]) -> None:
        self.lives: list[Life] = []
        self.crashes = 0
        self._folder, self._address = folder, address
        self._running = [self._start(job) for job in jobs]

    def _start(self, job: Job) -> tuple[Life, multiprocessing.process.BaseProcess]:
        life = Life(len(self.lives), job, self._folder / f"diary-{len(self.lives)}")
        life.open_diary(new=True)
        self.lives.append(life)
        arguments = (life, self._address, self._folder / "robots.log")
        process = CONTEXT.Process(target=live, args=arguments, daemon=True)
        process.start()
        return life, process

    def replace_one(self, chance: random.Random) -> None:
        life, process = self._running.pop(chance.randrange(len(self._running)))
        life.killed_ns = time.monotonic_ns()
        process.kill()
        process.join()
        self.crashes += process.exitcode != -signal.SIGKILL
        self._running.append(self._start(life.job))

    def stop(self) -> None:
        for _, process in self._running:
            process.terminate()
        for _, process in self._running:
            process.join(PATIENCE)
            self.crashes += process.exitcode not in (0, -signal.SIGTERM)

    def close(self) -> None:
        for _, process in self._running:
            process.kill()
            process.join()

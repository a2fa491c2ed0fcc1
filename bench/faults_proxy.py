"""A loopback TCP proxy whose connections can be cut and stalled."""

import contextlib
import random
import socket
import threading
import time
from dataclasses import dataclass

HOST = "127.0.0.1"


@dataclass(eq=False)
class Pipe:
    """One direction of a connection."""

    source: socket.socket
    sink: socket.socket
    stalled_until: float = 0

    def cut(self) -> None:
        for end in (self.source, self.sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Proxy:
    """Keeps one address for a program that gets a new port at each start."""

    def __init__(self) -> None:
        self.port: int | None = None  # of the program, while it listens
        self._listener = socket.create_server((HOST, 0))
        self.address = f"{HOST}:{self._listener.getsockname()[1]}"
        self._lock = threading.Lock()
        self._pipes: list[Pipe] = []
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def pick(self, chance: random.Random) -> Pipe | None:
        position = chance.random()
        with self._lock:
            return self._pipes[int(position * len(self._pipes))] if self._pipes else None

    def _accept(self) -> None:
        with contextlib.suppress(OSError):  # closed
            while True:
                threading.Thread(
                    target=self._serve, args=(self._listener.accept()[0],), daemon=True
                ).start()

    def _serve(self, near: socket.socket) -> None:
        with near, contextlib.suppress(OSError):
            if (port := self.port) is None:
                return
            with socket.create_connection((HOST, port)) as far:
                back = threading.Thread(target=self._pump, args=(Pipe(far, near),), daemon=True)
                back.start()
                self._pump(Pipe(near, far))
                back.join()

    def _pump(self, pipe: Pipe) -> None:
        with self._lock:
            self._pipes.append(pipe)
        with contextlib.suppress(OSError):
            pipe.sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := pipe.source.recv(1 << 16):
                if (left := pipe.stalled_until - time.monotonic()) > 0:
                    time.sleep(left)
                pipe.sink.sendall(data)
        pipe.cut()
        with self._lock:
            self._pipes.remove(pipe)

"""A loopback TCP proxy that stands in for a network which is slow, stalls, or is cut."""

import contextlib
import math
import queue
import random
import socket
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_HOST = "127.0.0.1"
_PACKET_BYTES = 1400


def _start(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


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

    def read(self, size: int) -> Iterator[bytes]:
        with contextlib.suppress(OSError):
            while data := self.source.recv(size):
                yield data

    def read_ahead(self) -> Iterator[bytes]:
        """Takes in packets as fast as they are sent, as a router with a long queue does."""
        packets: queue.SimpleQueue[bytes] = queue.SimpleQueue()

        def take_in() -> None:
            for packet in self.read(_PACKET_BYTES):
                packets.put(packet)
            packets.put(b"")

        _start(take_in)
        return iter(packets.get, b"")


class Proxy:
    """Forwards connections to the port of `target`, which may change, or drops them if it is "".

    It passes `kilobits` a second each way. Once `dead` is set, as it is after `dies_after` bytes in
    one direction, it passes nothing more and closes nothing, as when a cable is pulled.
    """

    def __init__(
        self, target: str = "", kilobits: float = math.inf, dies_after: float = math.inf
    ) -> None:
        self.target = target
        self.connections = 0
        self.dead = threading.Event()
        self._bytes_per_second = kilobits * 125
        self._dies_after = dies_after
        self._listener = socket.create_server((_HOST, 0))
        self.address = f"{_HOST}:{self._listener.getsockname()[1]}"
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._pipes: list[Pipe] = []
        _start(self._accept)

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        with self._listener, self._lock:
            self._listener.shutdown(socket.SHUT_RDWR)
            for pipe in self._pipes:
                pipe.cut()

    def pick(self, chance: random.Random) -> Pipe | None:
        position = chance.random()
        with self._lock:
            return self._pipes[int(position * len(self._pipes))] if self._pipes else None

    def _accept(self) -> None:
        with contextlib.suppress(OSError):  # the listener was closed
            while True:
                near = self._listener.accept()[0]
                self.connections += 1
                _start(self._serve, near)

    def _serve(self, near: socket.socket) -> None:
        with near, contextlib.suppress(OSError):
            if not (port := self.target.rpartition(":")[2]):
                return
            with socket.create_connection((_HOST, int(port))) as far:
                back = _start(self._forward, Pipe(far, near))
                self._forward(Pipe(near, far))
                back.join()

    def _forward(self, pipe: Pipe) -> None:
        with self._lock:
            self._pipes.append(pipe)
        slow, passed = math.isfinite(self._bytes_per_second), 0
        with contextlib.suppress(OSError):
            pipe.sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for data in pipe.read_ahead() if slow else pipe.read(1 << 16):
                passed += len(data)
                if passed > self._dies_after:
                    self.dead.set()
                if self.dead.is_set():
                    break
                stall = pipe.stalled_until - time.monotonic()
                if delay := max(stall, len(data) / self._bytes_per_second):
                    time.sleep(delay)
                pipe.sink.sendall(data)
        if self.dead.is_set():
            self._closed.wait()
        pipe.cut()
        with self._lock:
            self._pipes.remove(pipe)

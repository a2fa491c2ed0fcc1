"""A loopback TCP proxy that stands in for a slow link with a long queue."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Callable

_PACKET_BYTES = 1400


class SlowLink:
    """Passes `kilobits` a second each way. After `dies_after` bytes in one direction it passes
    nothing more in either, and closes nothing, as when a cable is pulled."""

    def __init__(self, server: str, kilobits: float, dies_after: float = float("inf")) -> None:
        self._port = int(server.rpartition(":")[2])
        self._bytes_per_second = kilobits * 125
        self._dies_after = dies_after
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._ends: list[socket.socket] = [self._listener]
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.connections = 0
        self.dead = threading.Event()
        self._start(self._accept)

    def __enter__(self) -> "SlowLink":
        return self

    def __exit__(self, *exception: object) -> None:
        for end in self._ends:
            with end, contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    @staticmethod
    def _start(work: Callable[..., None], *arguments: object) -> None:
        def run() -> None:
            with contextlib.suppress(OSError):  # the socket was closed
                work(*arguments)

        threading.Thread(target=run, daemon=True).start()

    def _accept(self) -> None:
        while True:
            near = self._listener.accept()[0]
            far = socket.create_connection(("127.0.0.1", self._port))
            self._ends += [near, far]
            self.connections += 1
            for source, sink in ((near, far), (far, near)):
                packets: queue.SimpleQueue[bytes] = queue.SimpleQueue()
                self._start(self._take_in, source, packets)
                self._start(self._pass_on, packets, sink)

    @staticmethod
    def _take_in(source: socket.socket, packets: queue.SimpleQueue[bytes]) -> None:
        try:
            while packet := source.recv(_PACKET_BYTES):
                packets.put(packet)
        finally:
            packets.put(b"")

    def _pass_on(self, packets: queue.SimpleQueue[bytes], sink: socket.socket) -> None:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        passed = 0
        while packet := packets.get():
            passed += len(packet)
            if passed > self._dies_after:
                self.dead.set()
            if self.dead.is_set():
                return
            time.sleep(len(packet) / self._bytes_per_second)
            sink.sendall(packet)
        if not self.dead.is_set():
            sink.shutdown(socket.SHUT_WR)

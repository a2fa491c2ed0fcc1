"""A worker on a thread of this process, which spares a second import of the policy."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Any

import nudge
from nudge.worker import Adapter, serve


@contextlib.contextmanager
def threaded_worker(adapter: Adapter, bundle: nudge.Bundle) -> Iterator[str]:
    """Gives its address."""
    address: Future[Any] = Future()
    done = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        serving = thread.submit(
            serve, adapter, bundle, listen="127.0.0.1:0", ready=address.set_result, stop=done.is_set
        )
        try:
            yield wait([address, serving], return_when=FIRST_COMPLETED).done.pop().result()
        finally:
            done.set()

"""Programs that exit while gRPC's threads, or their own, are still at work."""

import sys

import pytest

from tests.support.commands import run
from tests.support.exiting_programs import ENDINGS, measure


def test_commands_and_python_robots_exit_cleanly():
    results = measure(commands=40, robots=2 * len(ENDINGS))
    assert results.pop("nudge") == {"clean": 40}
    assert list(results.values()) == [{"clean": 2}] * len(ENDINGS)


@pytest.mark.parametrize("imports", ["nudge, hashlib", "hashlib, nudge"])
def test_openssl_is_not_torn_down_whoever_starts_it(imports, serve):
    # OpenSSL's cleanup runs its handlers, newest first, and then frees its state. This handler
    # aborts. It is registered after OpenSSL has started, and before nudge opens a channel.
    script = f"""
import ctypes, {imports}
ctypes.CDLL("libcrypto.so.3").OPENSSL_atexit(ctypes.CDLL(None).abort)
print(nudge.Operator({serve().address!r}).list_sessions())
"""
    assert run(sys.executable, "-c", script) == "[]\n"

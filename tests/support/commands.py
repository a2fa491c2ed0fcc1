"""Runs a command that is expected to succeed, or to fail with one line."""

import subprocess
from typing import Any


def run(*command: object, **options: Any) -> str:
    """The standard output of a command that succeeds. `options` go to `subprocess.run`."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return str(done.stdout)


def refusal(*command: object) -> str:
    """The one line with which a command fails."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)
    assert done.returncode > 0
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return done.stderr

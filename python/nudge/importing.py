"""Finds the class or function that a user names on the command line."""

import importlib
import sys
from pathlib import Path

from nudge.error import Error


def import_named(reference: str) -> object:
    """From FILE.py:NAME or MODULE:NAME. Gives None if the module has no such name."""
    module, _, name = reference.rpartition(":")
    if not module:
        raise Error(f"{reference} is not of the form FILE.py:NAME or MODULE:NAME")
    if module.endswith(".py"):
        if not Path(module).is_file():
            raise Error(f"there is no file {module}")
        sys.path.insert(0, str(Path(module).resolve().parent))
        module = Path(module).stem
    return getattr(importlib.import_module(module), name, None)

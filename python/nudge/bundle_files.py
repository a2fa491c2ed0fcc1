"""Writes the files of a bundle, whose format docs/reference/formats.md describes."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nudge.arguments import PathLike
from nudge.error import Error

DESCRIPTION = "policy.json"
CHECK = "check.safetensors"


@contextlib.contextmanager
def new_folder(folder: PathLike) -> Iterator[Path]:
    """Yields a temporary folder, and renames it to `folder` if the block raises no exception.

    `folder` must be absent or empty, so nothing is overwritten.
    """
    folder = Path(folder).resolve()
    refuse_unless_empty(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".draft-") as scratch:
        draft = Path(scratch) / folder.name
        draft.mkdir()
        yield draft
        draft.replace(folder)


def refuse_unless_empty(folder: Path) -> None:
    if folder.is_file() or any(folder.glob("*")):
        raise Error(f"{folder} is not empty; choose another folder", "ALREADY_EXISTS")


def write_bundle_files(
    folder: Path,
    description: Mapping[str, Any],
    *,
    check: Mapping[str, ArrayLike] | None = None,
    weights: Mapping[str, ArrayLike] | None = None,
    metadata: dict[str, str] | None = None,
) -> Path:
    """Writes the description, and the check file with its `metadata` and an MLP's `weights` if
    they are given. Returns `folder`. Nothing is validated until the bundle is read."""
    from safetensors.numpy import save_file

    def save(name: str, tensors: Mapping[str, ArrayLike], notes: dict[str, str] | None) -> None:
        save_file({k: np.ascontiguousarray(v) for k, v in tensors.items()}, folder / name, notes)
        (folder / name).chmod(0o644)  # safetensors makes files that only their owner can read

    folder.mkdir(parents=True, exist_ok=True)
    text = json.dumps({"format": 1, **description}, indent=2, default=lambda array: array.tolist())
    (folder / DESCRIPTION).write_text(text + "\n")
    if weights is not None:
        save(description["mlp"]["weights"], weights, None)
    if check is not None:
        save(CHECK, check, metadata)
    return folder

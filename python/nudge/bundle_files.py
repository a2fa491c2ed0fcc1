"""Writes the files of a bundle, whose format docs/formats.md describes."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

DESCRIPTION = "policy.json"
CHECK = "check.safetensors"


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

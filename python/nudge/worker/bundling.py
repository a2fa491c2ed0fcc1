"""Writes the bundle of a policy that runs in a worker."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nudge import _native
from nudge.arguments import PathLike, as_floats, shaped
from nudge.bundle_files import new_folder, write_bundle_files
from nudge.error import Error
from nudge.observation import decode_jpeg, encode_jpeg
from nudge.worker.adapter import Adapter, Seen, in_policy_order
from nudge.worker.serving import check

# Few, because each server and robot that connects makes the worker decode them again.
_CHECK_ROWS = 2


def write_bundle(adapter: Adapter, folder: PathLike, **keys: Any) -> _native.Bundle:
    """Writes an adapter's bundle to `folder`, which must be new or empty, and returns it.

    `keys` are keys of policy.json that override those from `adapter.describe()`. Nothing is written
    unless the adapter's `encode` and `velocity` reproduce its `sample`.
    """
    with new_folder(folder) as draft, _without_path(draft):
        description = {"runtime": "worker", **adapter.describe(), **keys}
        tensors, instruction = _sample(adapter, description, parse(description).spec)
        description["feature_size"] = tensors["features"].shape[1]
        write_bundle_files(draft, description, check=tensors, metadata={"instruction": instruction})
        check(adapter, _native.Bundle.read(draft))
    return _native.Bundle.read(Path(folder).resolve())


def parse(description: Mapping[str, Any]) -> _native.Bundle:
    """Validates the keys of a policy.json. The result has no folder and no check file."""
    with tempfile.TemporaryDirectory() as scratch, _without_path(Path(scratch)):
        return _native.Bundle.read(write_bundle_files(Path(scratch), description, check={}))


@contextlib.contextmanager
def _without_path(folder: Path) -> Iterator[None]:
    """Keeps a temporary folder's name out of errors."""
    try:
        yield
    except Error as error:
        raise Error(str(error).replace(f"{folder}/", ""), error.code) from None


def _sample(
    adapter: Adapter, description: Mapping[str, Any], spec: _native.PolicySpec
) -> tuple[dict[str, NDArray[Any]], str]:
    """The check file's tensors and its instruction."""
    import torch

    random = np.random.default_rng(0)
    examples = [
        [adapter.example(dict(description), random) for _ in range(spec.history + 1)]
        for _ in range(_CHECK_ROWS)
    ]
    instruction = examples[0][0].instruction
    noise = random.standard_normal((_CHECK_ROWS, spec.horizon, spec.noise_width), np.float32)
    tensors: dict[str, NDArray[Any]] = {"noise": noise}
    rows: dict[str, list[NDArray[Any]]] = {}
    for row, ticks in enumerate(examples):
        stored: list[Seen] = []
        for back, example in enumerate(ticks):
            prefix = f"history.{back}." if back else ""
            jpegs = {camera: encode_jpeg(image) for camera, image in example.images.items()}
            for camera, jpeg in jpegs.items():
                tensors[f"{prefix}jpeg.{camera}.{row}"] = np.frombuffer(jpeg, np.uint8)
            state = shaped("the example's state", example.state, (spec.state_size,))
            rows.setdefault(f"{prefix}state", []).append(state)
            stored.insert(
                0, Seen(state, {c: decode_jpeg(j) for c, j in jpegs.items()}, instruction)
            )
        seen = Seen.newest(stored, spec.history)
        start = in_policy_order(torch.tensor(noise[row], device=adapter.device), spec.first_row)
        with torch.no_grad():
            features = as_floats("the features", adapter.encode(seen)[1]).ravel()
            actions = adapter.sample(seen, start)
        chunk = shaped("the result of sample()", actions, (spec.chunk_rows, spec.action_size))
        rows.setdefault("features", []).append(features)
        rows.setdefault("actions", []).append(chunk)
    return tensors | {name: np.stack(column) for name, column in rows.items()}, instruction

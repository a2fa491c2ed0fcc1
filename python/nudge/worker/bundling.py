"""Writes the bundle of a policy that runs in a worker."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nudge import _native
from nudge.arguments import PathLike, as_floats, shaped
from nudge.bundle_files import write_bundle_files
from nudge.error import Error
from nudge.observation import decode_jpeg, encode_jpeg
from nudge.worker.adapter import Adapter, Seen
from nudge.worker.serving import serve

# Every caller has every worker decode these, so they are few.
_CHECK_ROWS = 2


def write_bundle(adapter: Adapter, folder: PathLike, **keys: Any) -> _native.Bundle:
    """`keys` of policy.json replace the adapter's own. Nothing is written unless the adapter's
    `encode` and `velocity` reproduce its `sample`, and nothing is ever overwritten."""
    folder = Path(folder).resolve()
    if folder.is_file() or any(folder.glob("*")):
        raise Error(f"{folder} is not empty; choose another folder", "ALREADY_EXISTS")
    description = {"runtime": "worker", **adapter.describe(), **keys}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / "bundle"

        def write(check: dict[str, NDArray[Any]], instruction: str = "") -> _native.Bundle:
            metadata = {"instruction": instruction}
            write_bundle_files(draft, description, check=check, metadata=metadata)
            return _native.Bundle.read(draft)

        try:
            check, instruction = _sample(adapter, description, write({}).spec)
            description["feature_size"] = check["features"].shape[1]
            serve(adapter, write(check, instruction), listen="127.0.0.1:0", stop=lambda: True)
        except Error as error:
            raise Error(str(error).replace(f"{draft}/", ""), error.code) from None
        draft.replace(folder)
    return _native.Bundle.read(folder)


def _sample(
    adapter: Adapter, description: Mapping[str, Any], spec: _native.PolicySpec
) -> tuple[dict[str, NDArray[Any]], str]:
    """The check file's tensors and its instruction."""
    import torch

    random = np.random.default_rng(0)
    examples = [adapter.example(dict(description), random) for _ in range(_CHECK_ROWS)]
    instruction = examples[0].instruction
    noise = random.standard_normal((_CHECK_ROWS, spec.horizon, spec.noise_width), np.float32)
    check: dict[str, NDArray[Any]] = {"noise": noise}
    rows = []
    for row, example in enumerate(examples):
        jpegs = {camera: encode_jpeg(image) for camera, image in example.images.items()}
        for camera, jpeg in jpegs.items():
            check[f"jpeg.{camera}.{row}"] = np.frombuffer(jpeg, np.uint8)
        state = shaped("the example's state", example.state, (spec.state_size,))
        seen = Seen(state, {camera: decode_jpeg(j) for camera, j in jpegs.items()}, instruction)
        with torch.no_grad():
            features = as_floats("the features", adapter.encode(seen)[1]).ravel()
            actions = adapter.sample(seen, torch.tensor(noise[row], device=adapter.device))
        chunk = shaped("the result of sample()", actions, (spec.horizon, spec.action_size))
        rows.append((state, features, chunk))
    for name, column in zip(("state", "features", "actions"), zip(*rows, strict=True), strict=True):
        check[name] = np.stack(column)
    return check, instruction

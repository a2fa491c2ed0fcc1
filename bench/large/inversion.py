"""Compares nudge's inversion with UniSteer's solver, both through LeRobot's SmolVLA in float32.

The backbone is the pretrained SmolVLM2-256M. To fit a CPU it has four of its language layers and
sees each camera at 64 by 64, and its action expert is trained here on a made-up task.
"""

import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies.factory import make_policy_config, make_pre_post_processors
from torch import Tensor

import nudge
from bench import paper_solver
from bench.large.policy import CAMERAS, HORIZON, JOINTS, NOISE_WIDTH, STEPS, images
from nudge.lerobot.adapter import LeRobotAdapter
from nudge.lerobot.checkpoint import Checkpoint, read_json
from nudge.lerobot.description import describe, training_dataset
from nudge.worker import Seen, WorkerPolicy, write_bundle
from tests.support import small_vla
from tests.support.threaded_worker import threaded_worker

BACKBONE = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
FOLDER = Path(os.environ.get("NUDGE_CACHE", "build")) / "bench/large-smolvla"
UPDATES, BATCH = 300, 4
AT_ONCE = 4  # windows, as in a server's batch during a takeover
SHIFT = 0.2  # of a correction from the policy's own chunk, in its scaled units
KEYS = [f"observation.images.{camera}" for camera in CAMERAS]


def demonstrations(count: int) -> tuple[Tensor, Tensor]:
    """Two arms of tests/support/small_vla.py."""
    states, _, actions = small_vla.demonstrations(2 * count)
    return torch.cat(states.chunk(2), -1), torch.cat(actions.chunk(2), -1)


def train() -> None:
    torch.manual_seed(0)
    cameras = dict.fromkeys(KEYS, PolicyFeature(FeatureType.VISUAL, (3, 480, 640)))
    config = make_policy_config(
        "smolvla",
        device="cpu",
        input_features={"observation.state": PolicyFeature(FeatureType.STATE, (JOINTS,))} | cameras,
        output_features={"action": PolicyFeature(FeatureType.ACTION, (JOINTS,))},
        vlm_model_name=BACKBONE,
        load_vlm_weights=True,
        num_vlm_layers=4,
        resize_imgs_with_padding=(64, 64),
    )
    states, actions = demonstrations(256)
    known = {"observation.state": states, "action": actions.flatten(0, 1)}
    processors = make_pre_post_processors(
        config, dataset_stats={key: small_vla.statistics(rows) for key, rows in known.items()}
    )
    pixels = torch.tensor(nudge.decode_jpeg(images(48, 64)[CAMERAS[0]])).permute(2, 0, 1) / 255

    def batch() -> dict[str, Any]:
        states, actions = demonstrations(BATCH)
        seen = dict.fromkeys(KEYS, pixels.expand(BATCH, -1, -1, -1))
        return {"observation.state": states, "action": actions} | seen

    def prepare(policy: Any) -> None:
        """Every image is the same, and the vision encoder is frozen, so it is run only once."""
        backbone, first = policy.float().model.vlm_with_expert, list[Tensor]()
        embed = backbone.embed_image

        def embed_once(image: Tensor) -> Tensor:
            if not first:
                first.append(embed(image).detach())
            return first[0]

        backbone.embed_image = embed_once

    joints = {"dtype": "float32", "names": [f"joint_{i}" for i in range(JOINTS)]}
    features = {"observation.state": joints, "action": joints}
    features |= {key: {"dtype": "video"} for key in KEYS}
    small_vla.fit(config, processors, batch, FOLDER, UPDATES, prepare, features, rate=1e-3)


def paper(adapter: LeRobotAdapter, seen: list[Seen], chunks: Tensor) -> Tensor:
    """16 iterations for each step, with the padding aimed at zero."""
    contexts = [adapter.encode(one)[0] for one in seen]
    padded = torch.nn.functional.pad(chunks, (0, NOISE_WIDTH - JOINTS))
    return paper_solver.reverse(adapter, contexts, padded, STEPS)


def measure(batches: int, scratch: Path) -> dict[str, float]:
    if not (FOLDER / "checkpoint/train_config.json").exists():
        train()
    torch.set_grad_enabled(False)
    opened = Checkpoint.open(FOLDER / "checkpoint")
    keys = describe(opened, training_dataset(opened), {})
    adapter = LeRobotAdapter(opened, dtype="float32", keys=keys)
    bundle = write_bundle(adapter, scratch / "bundle")
    scaling = read_json(bundle.folder / "policy.json")["scaling"]
    offset, scale = (torch.tensor(scaling[key]) for key in ("offset", "scale"))
    pixels = {camera: nudge.decode_jpeg(jpeg) for camera, jpeg in images().items()}

    def decode(seen: list[Seen], noise: Tensor) -> Tensor:
        return torch.stack([adapter.sample(*pair) for pair in zip(seen, noise, strict=True)])

    torch.manual_seed(1)
    seconds = {"nudge": 0.0, "paper": 0.0}
    errors, calls = {name: list[float]() for name in seconds}, list[float]()
    with threaded_worker(adapter, bundle) as address:
        policy = WorkerPolicy(bundle, address)
        policy.decode(
            nudge.Observation(offset.numpy(), images()),
            np.zeros((HORIZON, NOISE_WIDTH)),
            small_vla.INSTRUCTION,
        )
        for _ in range(batches):
            states = demonstrations(AT_ONCE)[0].numpy()
            seen = [Seen(state, pixels, small_vla.INSTRUCTION) for state in states]
            wanted = decode(seen, torch.randn(AT_ONCE, HORIZON, NOISE_WIDTH)) + SHIFT * scale
            observations = [nudge.Observation(state, images()) for state in states]
            start = time.perf_counter()
            found = policy.invert(observations, wanted.numpy(), small_vla.INSTRUCTION)
            middle = time.perf_counter()
            noises = {"paper": paper(adapter, seen, (wanted - offset) / scale)}
            seconds["paper"] += time.perf_counter() - middle
            seconds["nudge"] += middle - start
            calls += found.calls.tolist()
            for name, noise in (noises | {"nudge": torch.tensor(found.noise)}).items():
                errors[name] += (
                    ((decode(seen, noise) - wanted) / scale).square().mean((1, 2)).tolist()
                )
    start = time.perf_counter()
    adapter.encode(seen[0])
    return {
        "encode_seconds": time.perf_counter() - start,
        "calls": float(np.mean(calls)),
        "inversion_speedup": seconds["paper"] / seconds["nudge"],
        **{f"{name}_window_seconds": total / len(calls) for name, total in seconds.items()},
        **{f"{name}_median_error": float(np.median(each)) for name, each in errors.items()},
    }

"""Times a replan of a packaged policy and of its plain checkpoint, both through LeRobot's calls.

A replan is the tick on which `select_action` has no action left, with its pre- and postprocessor.
The two take turns in one process. The plain Diffusion Policy uses the same ten DDIM steps as the
package. Weights are random, since they do not change the time. The small policies have a learned
actor. At full size inverting for one takes many minutes on a CPU, so the actor is version 0.
"""

import argparse
import contextlib
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from lerobot.configs import FeatureType, PolicyFeature, PreTrainedConfig
from lerobot.policies import get_policy_class, make_pre_post_processors

import nudge
from nudge.lerobot.adapter import LeRobotAdapter
from nudge.lerobot.checkpoint import DDIM_STEPS, Checkpoint
from nudge.lerobot.description import describe, training_dataset
from nudge.lerobot.packaging import package
from nudge.worker import write_bundle
from tests.support import small_policies, small_vla
from tests.support.server import served
from tests.support.small_vla import CAMERA, INSTRUCTION
from tests.support.threaded_worker import threaded_worker

# LeRobot's default sizes, with one camera of 480 by 640.
FULL_SIZE: dict[str, dict[str, Any]] = {
    "smolvla": {},
    "diffusion": {"pretrained_backbone_weights": None},
}
SMALL = ("smolvla", "diffusion", "dit_flow", "groot")


def write_full_size(kind: str, folder: Path) -> None:
    config = small_vla.policy_config(kind, **FULL_SIZE[kind])
    config.input_features[CAMERA] = PolicyFeature(FeatureType.VISUAL, (3, 480, 640))
    states = small_vla.demonstrations(256)[0]
    joints = small_vla.statistics(states) | {"min": states.amin(0), "max": states.amax(0)}
    known = {"observation.state": joints, "action": joints}
    processors = make_pre_post_processors(config, dataset_stats=known)
    small_vla.save(get_policy_class(kind)(config), processors, folder)


def teach(server: str, bundle: nudge.Bundle) -> None:
    with nudge.Robot(server, task="t", policy=bundle) as robot:
        robot.begin_episode()
        for tick, seen in enumerate(small_vla.observations(8)):
            robot.step(seen, seen["state"], human=True, capture_ns=tick * 10**9 // 30)
        robot.end_episode(success=True)
    assert nudge.Operator(server).wait("t").latest_version > 0


def write_package(folder: Path, device: str, learned: bool) -> None:
    checkpoint = Checkpoint.open(folder / "checkpoint")
    keys = describe(checkpoint, training_dataset(checkpoint), {})
    adapter = LeRobotAdapter(checkpoint, device, keys=keys)
    bundle = write_bundle(adapter, folder / "bundle")
    with (
        threaded_worker(adapter, bundle) as address,
        served(bundle.folder, "--worker", address) as server,
    ):
        desk = nudge.Operator(server.address)
        desk.start_session("t", bundle.spec.name, instruction=INSTRUCTION, schedule="corrections")
        if learned:
            teach(server.address, bundle)
        desk.pull("t", desk.status("t").latest_version, folder / "actor")
    package(folder / "actor", checkpoint, folder / "package", device=device)


def replanner(folder: Path, device: str) -> Callable[[], float]:
    config = PreTrainedConfig.from_pretrained(folder, cli_overrides=[f"--device={device}"])
    if config.type == "diffusion":
        config.noise_scheduler_type, config.num_inference_steps = "DDIM", DDIM_STEPS
    policy = get_policy_class(config.type).from_pretrained(folder, config=config)
    overrides = {"device_processor": {"device": device}}
    before, after = make_pre_post_processors(config, folder, preprocessor_overrides=overrides)
    shape = config.input_features[CAMERA].shape
    image = torch.nn.functional.interpolate(torch.rand(1, 3, 12, 16), shape[1:], mode="bilinear")
    image = (image + 0.02 * torch.randn_like(image)).clamp(0, 1).to(device)
    batch = {"observation.state": torch.zeros(1, 7), CAMERA: image, "task": [INSTRUCTION]}
    # On one CPU thread its own time is exact, even on a busy machine.
    clock = time.thread_time if device == "cpu" else time.perf_counter

    def replan() -> float:
        policy.drop_queued_actions()
        start = clock()
        with torch.inference_mode():
            after(policy.select_action(before(dict(batch))))
        return clock() - start

    return replan


def measure(folder: Path, device: str, rounds: int, learned: bool) -> dict[str, float]:
    write_package(folder, device, learned)
    plain, packaged = (replanner(folder / name, device) for name in ("checkpoint", "package"))
    times = [(plain(), packaged()) for _ in range(rounds + 1)][1:]
    result = {
        "plain_ms": round(1e3 * statistics.median(pair[0] for pair in times), 1),
        "packaged_ms": round(1e3 * statistics.median(pair[1] for pair in times), 1),
        "ratio": round(statistics.median(ours / theirs for theirs, ours in times), 3),
    }
    print(result, flush=True)
    return result


def main() -> None:
    parser = argparse.ArgumentParser("./run bench package", description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument(
        "--rounds", type=int, default=3, help="replans per model; 30 times as many if small"
    )
    parser.add_argument(
        "--small-only", action="store_true", help="skip the full-size models, which need a download"
    )
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    results = {}
    with contextlib.redirect_stdout(sys.stderr):
        for kind in SMALL:
            with tempfile.TemporaryDirectory() as scratch:
                train = small_vla.train if kind in small_vla.KINDS else small_policies.train
                train(kind, Path(scratch), 10)
                rounds = 30 * arguments.rounds
                results[f"small {kind}"] = measure(Path(scratch), arguments.device, rounds, True)
        for kind in () if arguments.small_only else FULL_SIZE:
            with tempfile.TemporaryDirectory() as scratch:
                write_full_size(kind, Path(scratch))
                results[kind] = measure(Path(scratch), arguments.device, arguments.rounds, False)
    print(json.dumps(results, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()

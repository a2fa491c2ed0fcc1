"""Times a replan through a worker beside LeRobot's own, for a SmolVLA of the default size.

It also times the two calls of which inversion is made. The weights are random, since they do not
change the time.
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

import numpy as np
import torch

import nudge
from bench.package import write_full_size
from nudge.lerobot.adapter import LeRobotAdapter
from nudge.lerobot.checkpoint import Checkpoint
from nudge.lerobot.description import describe, training_dataset
from nudge.worker import Seen, WorkerPolicy, write_bundle
from tests.support.threaded_worker import threaded_worker


def measure(folder: Path, device: str, rounds: int) -> dict[str, float]:
    write_full_size("smolvla", folder)
    checkpoint = Checkpoint.open(folder / "checkpoint")
    keys = describe(checkpoint, training_dataset(checkpoint), {})
    adapter = LeRobotAdapter(checkpoint, device, keys=keys)
    bundle = write_bundle(adapter, folder / "bundle")
    random = np.random.default_rng(0)
    noise = torch.randn(bundle.spec.horizon, bundle.spec.noise_width)
    x = noise.to(adapter.device)

    def median_ms(call: Callable[[Seen], object]) -> float:
        times = []
        for _ in range(rounds + 1):
            seen = adapter.example(keys, random)  # a new one, which no cache holds
            start = time.perf_counter()
            with torch.no_grad():
                call(seen)
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            times.append(time.perf_counter() - start)
        return round(1e3 * statistics.median(times[1:]), 1)

    with torch.no_grad():
        context, _ = adapter.encode(adapter.example(keys, random))
    figures = {
        "lerobot_replan_ms": median_ms(lambda seen: adapter.sample(seen, x)),
        "encode_ms": median_ms(adapter.encode),
        "velocity_ms": median_ms(lambda _: adapter.velocity([context], x[None], 0.5)),
        "velocity_of_8_ms": median_ms(
            lambda _: adapter.velocity([context] * 8, x.repeat(8, 1, 1), 0.5)
        ),
    }
    with threaded_worker(adapter, bundle) as address:
        policy = WorkerPolicy(bundle, address)
        figures["worker_replan_ms"] = median_ms(
            lambda seen: policy.decode(
                nudge.Observation(seen.state, seen.images), noise, seen.instruction
            )
        )
    return figures


def main() -> None:
    parser = argparse.ArgumentParser("./run bench worker", description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    with contextlib.redirect_stdout(sys.stderr), tempfile.TemporaryDirectory() as folder:
        figures = measure(Path(folder), arguments.device, arguments.rounds)
    print(json.dumps(figures, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()

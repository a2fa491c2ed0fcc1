"""Measures the work that a ten-second takeover gives a worker, and how much that slows replans.

So that no GPU is needed, the policy is the small example with sleeps that imitate a large one.
"""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
from torch import Tensor

import nudge
from client.examples.camera_policy import CameraPolicy
from nudge.worker import Seen, WorkerPolicy, write_bundle
from tests.support.server import served
from tests.support.threaded_worker import threaded_worker

ENCODE_SECONDS = 0.04
VELOCITY_SECONDS = 0.01  # and a tenth of that for each further row
TAKEOVER_TICKS = 300
REPLAN_PAUSE = (0.1, 0.3)


class SlowPolicy(CameraPolicy):
    encodes = 0
    calls = 0

    def encode(self, seen: Seen) -> tuple[Tensor, Tensor]:
        self.encodes += 1
        time.sleep(ENCODE_SECONDS)
        return super().encode(seen)

    def velocity(self, contexts: Sequence[Tensor], x: Tensor, t: float) -> Tensor:
        self.calls += len(x)
        time.sleep(VELOCITY_SECONDS * (0.9 + 0.1 * len(x)))
        return super().velocity(contexts, x, t)


def share_a_worker() -> dict[str, float]:
    random = np.random.default_rng(0)
    image = np.zeros((48, 48, 3), np.uint8)
    image[20:24, 30:34, 2] = 255
    adapter = SlowPolicy()
    with tempfile.TemporaryDirectory() as folder:
        bundle = write_bundle(adapter, Path(folder) / "bundle")
        with (
            threaded_worker(adapter, bundle) as worker,
            served(bundle.folder, "--worker", worker) as server,
        ):
            desk, policy = nudge.Operator(server.address), WorkerPolicy(bundle, worker)
            desk.start_session("slide", "slider", instruction="slide to the blue square")
            corrected, working = (
                nudge.Robot(server.address, task="slide", policy=bundle) for _ in range(2)
            )
            working.begin_episode()

            def replan() -> float:
                time.sleep(random.uniform(*REPLAN_PAUSE))
                start = time.perf_counter()
                policy.plan(working, {"state": random.uniform(-1, 1, 2), "top": image})
                return time.perf_counter() - start

            def take_over() -> None:
                corrected.begin_episode()
                for tick in range(TAKEOVER_TICKS):
                    seen = {"state": random.uniform(-1, 1, 2), "top": image}
                    action = random.normal(0, 0.05, 2)
                    corrected.step(seen, action, human=True, capture_ns=tick * 10**8)
                corrected.end_episode(success=True)
                corrected.sync()

            idle = [replan() for _ in range(11)][1:]
            take_over()  # the first one also makes the server check the worker
            desk.wait("slide")
            adapter.encodes = adapter.calls = 0
            take_over()
            desk.wait("slide")
            cost = {"encodes": adapter.encodes, "calls": adapter.calls}
            busy: list[float] = []
            while len(busy) < 40:
                if desk.status("slide").pending < TAKEOVER_TICKS:
                    take_over()
                busy.append(replan())
            corrected.close()
            working.close()
    return cost | {
        "idle_replan_ms": 1e3 * fmean(idle),
        "replan_ratio": fmean(busy) / fmean(idle),
        "replan_ratio_p95": float(np.percentile(busy, 95)) / fmean(idle),
    }

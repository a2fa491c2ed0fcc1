"""What the server costs at a real policy's size, and how soon a correction reaches the robot."""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median

import numpy as np

import nudge
from bench.large.policy import EXECUTE, HZ, JOINTS, NAME, LargePolicy, images, play
from bench.latency import STAGES, follow
from bench.processor import cpu_seconds, peak_megabytes
from nudge.worker import WorkerPolicy, write_bundle
from tests.support.polling import eventually
from tests.support.server import Server, served
from tests.support.threaded_worker import threaded_worker

TASK = "timed"
TICKS, TAKEOVER = 600, range(200, 400)  # a corrected episode, with 45 MB of images
HISTORIES = (20, 200)  # of corrected episodes
MEASURED_EPISODES = 3

# For the time to the robot: a takeover of 3 s, and then 3 s under the policy.
LIVE_TICKS, LIVE_TAKEOVER = 205, range(25, 115)


@dataclass
class Lab:
    adapter: LargePolicy
    server: Server
    desk: nudge.Operator
    robot: nudge.Robot
    policy: WorkerPolicy
    random: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def episode(self, ticks: int, takeover: range, pictures: dict[str, bytes]) -> None:
        """It succeeds if it is corrected, or if a learned version runs it."""
        self.robot.sync()
        self.robot.begin_episode()
        version = self.robot.status.version
        learned = self.desk.list_versions(TASK)[version].origin in ("sft", "q-learning")
        play(self.robot, self.random, ticks, takeover, pictures)
        self.robot.end_episode(success=learned or len(takeover) > 0)
        self.robot.sync()

    def seconds_to_next_version(self) -> float:
        start, before = time.perf_counter(), self.desk.status(TASK).latest_version
        eventually(lambda: self.desk.status(TASK).latest_version > before, interval=0.02)
        return time.perf_counter() - start


@contextmanager
def open_lab() -> Iterator[Lab]:
    adapter = LargePolicy()
    with tempfile.TemporaryDirectory() as folder:
        bundle = write_bundle(adapter, Path(folder) / "bundle")
        with (
            threaded_worker(adapter, bundle) as worker,
            served(bundle.folder, "--worker", worker) as server,
        ):
            desk = nudge.Operator(server.address)
            desk.start_session(TASK, NAME)
            with nudge.Robot(server.address, task=TASK, policy=bundle, name=TASK) as robot:
                yield Lab(adapter, server, desk, robot, WorkerPolicy(bundle, worker))


def grow_history(lab: Lab, episodes: int) -> float:
    """With small images and no session. Gives the seconds from its start to the first version."""
    lab.desk.stop_session(TASK)
    for _ in range(episodes - lab.desk.status(TASK).episodes):
        lab.episode(TICKS, TAKEOVER, images(16, 16))
    lab.desk.start_session(TASK)
    seconds = lab.seconds_to_next_version()
    lab.desk.wait(TASK)
    return seconds


def cost(lab: Lab, history: int) -> dict[str, float]:
    catching_up, spent = grow_history(lab, history), []
    for _ in range(MEASURED_EPISODES):
        before = cpu_seconds(lab.server.process.pid)
        lab.robot.begin_episode()

        def learn_as_in_real_time(tick: int, seen: nudge.Observation) -> None:
            if tick == TICKS - 1:
                lab.robot.sync()
                lab.desk.wait(TASK)

        play(lab.robot, lab.random, TICKS, TAKEOVER, images(), learn_as_in_real_time)
        lab.robot.end_episode(success=True)
        lab.robot.sync()
        lab.desk.wait(TASK)
        spent.append(cpu_seconds(lab.server.process.pid) - before)
    start = time.perf_counter()
    lab.desk.relabel(TASK, history, "failure")
    lab.desk.wait(TASK)
    return {
        "episode_cpu_seconds": median(spent),
        "first_version_seconds": catching_up,
        "relabel_seconds": time.perf_counter() - start,
    }


def loop(lab: Lab, takeovers: int) -> dict[str, float]:
    """The robot replans through the same worker, in the background, while the server inverts."""
    for _ in range(12):  # so that the server settles on running the newest version
        lab.episode(EXECUTE, range(0), images(16, 16))
        lab.desk.wait(TASK)
    lab.adapter.timed = True
    planner = nudge.Robot(lab.server.address, task=TASK, policy=lab.robot.bundle)
    planner.begin_episode()

    def replan(seen: nudge.Observation) -> float:
        start = time.perf_counter()
        lab.policy.plan(planner, seen)
        return time.perf_counter() - start

    idle = [replan(nudge.Observation(np.zeros(JOINTS), images())) for _ in range(11)][1:]
    followed, replans = list[Future[list[float]]](), list[Future[float]]()
    with planner, ThreadPoolExecutor() as threads:
        for _ in range(takeovers):

            def keep_time(tick: int, seen: nudge.Observation, start: float = time.time()) -> None:
                time.sleep(max(0, start + tick / HZ - time.time()))
                if tick == LIVE_TAKEOVER.stop:
                    now = time.perf_counter()
                    followed.append(threads.submit(follow, lab.server, lab.robot, TASK, tick, now))
                if tick >= LIVE_TAKEOVER.stop and (tick - LIVE_TAKEOVER.stop) % EXECUTE == 0:
                    replans.append(threads.submit(replan, seen))

            lab.robot.begin_episode()
            play(lab.robot, lab.random, LIVE_TICKS, LIVE_TAKEOVER, images(), keep_time)
            followed[-1].result()
            lab.adapter.timed = False  # the finer passes would run during the reset
            lab.robot.end_episode(success=True)
            lab.episode(EXECUTE, range(0), images(16, 16))
            lab.desk.wait(TASK)
            lab.adapter.timed = True
    lab.adapter.timed = False
    stages = np.array([future.result() for future in followed])
    result = {"p95_seconds": np.percentile(stages.sum(1), 95), "median": np.median(stages.sum(1))}
    result |= {f"{name}_p95": np.percentile(stages[:, i], 95) for i, name in enumerate(STAGES)}
    result["learning_median"] = np.median(stages[:, STAGES.index("learning")])
    busy = np.percentile([future.result() for future in replans], 95)
    result |= {
        "idle_replan_ms": np.float64(1e3 * fmean(idle)),
        "replan_ratio_p95": busy / fmean(idle),
    }
    return {key: float(value) for key, value in result.items()}


def measure(takeovers: int) -> dict[str, dict[str, float]]:
    with open_lab() as lab:
        results = {f"history_{HISTORIES[0]}": cost(lab, HISTORIES[0]), "loop": loop(lab, takeovers)}
        results |= {f"history_{history}": cost(lab, history) for history in HISTORIES[1:]}
        results["size"] = {
            "version_megabytes": len(lab.desk.pull(TASK, latest=True).file) / 1e6,
            "server_megabytes": peak_megabytes(lab.server.process.pid),
        }
        return results

"""Measures the time from releasing the pedal until the robot has a version trained on that
takeover."""

import argparse
import json
import sqlite3
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from threading import Event

import numpy as np

import nudge
from bench.demo_data import CAMERA_BUMP, Floats, demonstrations
from bench.processor import cpu_seconds
from tests.support.paths import DEMO_POLICY
from tests.support.polling import eventually
from tests.support.server import Server, served

ROBOTS = 4
TICK = 0.1
TAKEOVER = range(6, 17)  # as long as a takeover by the demo's scripted operator
EPISODE_TICKS = 24
STORED_EPISODES = 20
STAGES = ["commit", "inversion", "learning", "push"]
POLL = 0.004
GIVE_UP = 5.0  # seconds; a takeover that takes longer counts as this


def follow(server: Server, robot: nudge.Robot, name: str, end: int, released: float) -> list[float]:
    """The seconds that each stage took for the named robot's takeover that ended at tick `end`."""
    times = [released]

    def until(find: Callable[[], object]) -> object:
        found = None
        with suppress(TimeoutError):
            left = released + GIVE_UP - time.perf_counter()
            found = eventually(find, timeout=left, interval=POLL)
        times.append(time.perf_counter())
        return found

    with closing(sqlite3.connect(f"file:{server.data}/nudge.db?mode=ro", uri=True)) as database:

        def ask(query: str, *values: object) -> object:
            return (database.execute(query, values).fetchall() or [[None]])[0][0]

        episode = ask("SELECT id FROM episodes WHERE robot = ? ORDER BY id DESC LIMIT 1", name)
        until(lambda: ask("SELECT 1 FROM ticks WHERE episode = ? AND tick = ?", episode, end))
        used = "SELECT 1 FROM tick_uses WHERE episode = ?1 AND tick = ?2 - 1"
        last = f"SELECT max(id) FROM targets WHERE episode = ?1 AND EXISTS ({used})"
        target = until(lambda: ask(last, episode, end))
        newest = "SELECT max(number) FROM versions WHERE task = 1 AND targets_seen"
        learned = f"SELECT ({newest}) FROM learners WHERE task = 1 AND seen_target >= ?"
        version = until(lambda: ask(learned, target))
    until(lambda: isinstance(version, int) and robot.status.next_version >= version)
    return [float(seconds) for seconds in np.diff(times)]


def drive(
    server: Server, index: int, episodes: list[tuple[Floats, Floats]], timed: bool = True
) -> list[list[float]]:
    """Replays episodes with a takeover in every other one, in real time if they are `timed`.

    As in the demo, a version that was not learned always needs a takeover.
    """
    name, followed = f"timed-{index}", list[Future[list[float]]]()
    robot = nudge.Robot(server.address, task="timed", policy=DEMO_POLICY, name=name)
    desk, origins = nudge.Operator(server.address), list[str]()
    with robot, ThreadPoolExecutor() as followers:
        for number, (states, actions) in enumerate(episodes):
            time.sleep(timed * np.random.default_rng([index, number]).uniform(0, 3 * TICK))
            robot.begin_episode()
            if robot.status.version >= len(origins):
                origins = [version.origin for version in desk.list_versions("timed")]
            learned = origins[robot.status.version] in ("sft", "q-learning")
            corrected = number % 2 == index % 2 or not learned
            for tick, state in enumerate(states[:EPISODE_TICKS] + CAMERA_BUMP):
                human = corrected and tick in TAKEOVER
                if tick == 0 or (not human and tick % 4 == TAKEOVER.stop % 4):
                    robot.noise(state)
                if timed and corrected and tick == TAKEOVER.stop:
                    followed += [
                        followers.submit(follow, server, robot, name, tick, time.perf_counter())
                    ]
                robot.step(state, actions[tick], human=human, capture_ns=int(tick * TICK * 1e9))
                time.sleep(timed * TICK)
            robot.end_episode(success=True)
    return [future.result() for future in followed]


def simulate(server: Server, task: str, episodes: int) -> None:
    command = ["robot", "--server", server.address, "--task", task, "--episodes", str(episodes)]
    subprocess.run(["nudge-sim", *command, "--fast"], check=True, stdout=subprocess.DEVNULL)
    nudge.Operator(server.address).wait(task)


def measure(stored: int, takeovers: int, busy: bool) -> dict[str, float]:
    episodes = [pair for pair in demonstrations(4 * takeovers) if len(pair[0]) >= EPISODE_TICKS]
    with served(DEMO_POLICY) as server, ThreadPoolExecutor(ROBOTS + 1) as threads:
        for task in ("timed", "busy"):
            nudge.Operator(server.address).start_session(task, "pick-and-place")
        for batch in np.array_split(np.arange(stored) % len(episodes), STORED_EPISODES):
            drive(server, int(batch[0]), [episodes[i] for i in batch], timed=False)
            nudge.Operator(server.address).wait("timed")
        done = Event()

        def keep_busy() -> None:
            while busy and not done.is_set():
                simulate(server, "busy", 50)

        background = threads.submit(keep_busy)
        shares = [episodes[i : 2 * takeovers : ROBOTS] for i in range(ROBOTS)]
        try:
            runs = list(threads.map(drive, [server] * ROBOTS, range(ROBOTS), shares))
        finally:
            done.set()
        background.result()
        nudge.Operator(server.address).wait("timed")
        before = cpu_seconds(server.process.pid)
        time.sleep(2)
        idle = (cpu_seconds(server.process.pid) - before) / 2
    stages = np.array([row for run in runs for row in run])
    result = {"p95_seconds": np.percentile(stages.sum(1), 95), "median": np.median(stages.sum(1))}
    result |= {f"{name}_p95": np.percentile(stages[:, i], 95) for i, name in enumerate(STAGES)}
    return {key: float(value) for key, value in result.items()} | {"idle_cpu": idle}


def main() -> None:
    parser = argparse.ArgumentParser("./run bench latency", description=__doc__)
    parser.add_argument("--takeovers", type=int, default=40)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    results = {}
    for name, scale, busy in (("usual", 1, False), ("100x_data", 100, False), ("busy", 1, True)):
        results[name] = measure(scale * STORED_EPISODES, arguments.takeovers, busy)
        print(f"{name:10}", *(f"{key} {value:.3f} " for key, value in results[name].items()))
    worst = {"p95_seconds": max(result["p95_seconds"] for result in results.values())}
    print(json.dumps(worst | results) if arguments.json else worst)


if __name__ == "__main__":
    main()

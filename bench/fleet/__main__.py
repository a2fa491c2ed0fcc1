"""Measures a fleet's acknowledgement latency, the peak ingest rate compared with LeRobot's, and the
speed of a server that has a long history."""

import argparse
import json
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import nudge
from bench.fleet.data import EPISODE_TICKS, HZ, write_policy, write_script
from bench.processor import peak_megabytes
from tests.support.paths import ROOT
from tests.support.server import Server

TASK = "fleet"
FLOODING_ROBOTS = 16
PEAK_TICKS = 300_000

Figures = dict[str, float]


def last_json(*command: object) -> Figures:
    output = subprocess.check_output(list(map(str, command)), text=True, cwd=ROOT)
    return dict(json.loads(output.splitlines()[-1]))


def seconds_of(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


@dataclass(frozen=True)
class Session:
    address: str
    pid: int
    bundle: Path
    script: Path
    start_seconds: float

    @property
    def desk(self) -> nudge.Operator:
        return nudge.Operator(self.address)

    def load(self, robots: int, ticks_each: int, *flags: str) -> Figures:
        """Fails unless the server has stored exactly the ticks that it acknowledged."""
        before = self.desk.status(TASK).ticks
        command = ["bench-fleet-load", "--server", self.address, "--task", TASK, *flags]
        files = ["--policy", self.bundle, "--script", self.script]
        figures = last_json(*command, *files, "--robots", robots, "--ticks", ticks_each)
        status = self.desk.status(TASK)
        # A flood may outrun inversion, which costs no tick.
        problem = status.problem and not re.fullmatch("learning is over .* waiting", status.problem)
        if status.ticks - before != figures["ticks"] or problem:
            raise RuntimeError(f"{figures['ticks']} ticks were acknowledged, but: {status}")
        return figures

    def flood(self, ticks: int) -> float:
        episodes = -(-ticks // (FLOODING_ROBOTS * EPISODE_TICKS))
        figures = self.load(FLOODING_ROBOTS, episodes * EPISODE_TICKS, "--flood")
        return figures["ticks"] / figures["seconds"]


@contextmanager
def in_session(data: Path, bundle: Path, script: Path) -> Iterator[Session]:
    """A server on `data`, which may hold the session already."""
    start = time.perf_counter()
    with closing(Server(data, bundle, "--log-level=warn")) as server:
        start_seconds = time.perf_counter() - start
        session = Session(server.address, server.process.pid, bundle, script, start_seconds)
        if not session.desk.list_sessions():
            session.desk.start_session(TASK, bundle.name)
        yield session


def fleet(folder: Path, script: Path, robots: int, seconds: int) -> Figures:
    with in_session(folder / "fleet", write_policy(folder, "paced", 256), script) as session:
        figures = session.load(robots, seconds * HZ)
        status = session.desk.status(TASK)
    return {key: figures[key] for key in figures if key not in ("ticks", "seconds")} | {
        "robots": robots,
        "human_ticks": status.human_ticks,
        "targets": status.targets,
        "versions_learned": status.latest_version,
    }


def peak(folder: Path, script: Path) -> Figures:
    with in_session(folder / "peak", write_policy(folder, "flooded", 256), script) as session:
        ours = session.flood(PEAK_TICKS)
    with_lerobot = [ROOT / "run", "with", "lerobot", "python", "-P", "-m"]
    baseline = last_json(*with_lerobot, "bench.fleet.lerobot_baseline", script)["ticks_per_second"]
    return {
        "ticks_per_second": ours,
        "lerobot_ticks_per_second": baseline,
        "ingest_ratio": ours / baseline,
    }


def history(folder: Path, script: Path, ticks: int) -> Figures:
    """Its policy is narrow, since every correction in the history must first be inverted."""
    data, bundle = folder / "history", write_policy(folder, "narrow", 16)
    with in_session(data, bundle, script) as session:
        session.flood(ticks)
        session.desk.wait(TASK)
        filling = peak_megabytes(session.pid)
    with in_session(data, bundle, script) as session:
        desk = session.desk
        status = desk.status(TASK)
        figures = {
            "stored_ticks": status.ticks,
            "stored_targets": status.targets,
            "database_mb": (data / "nudge.db").stat().st_size / 1e6,
            "start_seconds": session.start_seconds,
            "status_ms": 1000 * max(seconds_of(lambda: desk.status(TASK)) for _ in range(20)),
            "versions_ms": 1000 * seconds_of(lambda: desk.list_versions(TASK)),
        }
        session.load(1, EPISODE_TICKS, "--flood")
        figures["first_round_seconds"] = seconds_of(lambda: desk.wait(TASK))
        figures["first_round_versions"] = desk.status(TASK).latest_version - status.latest_version
        return figures | {"memory_mb": max(filling, peak_megabytes(session.pid))}


def main() -> None:
    parser = argparse.ArgumentParser("./run bench fleet", description=__doc__)
    parser.add_argument("--robots", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=30)
    parser.add_argument("--stored", type=int, default=10_000_000, help="ticks in the history")
    parser.add_argument("--only", choices=["fleet", "peak", "history"])
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    parts: dict[str, Callable[[Path, Path], Figures]] = {
        "fleet": lambda folder, script: fleet(folder, script, arguments.robots, arguments.seconds),
        "peak": peak,
        "history": lambda folder, script: history(folder, script, arguments.stored),
    }
    results: Figures = {}
    for name in [arguments.only] if arguments.only else parts:
        # Not in /tmp, which may be memory, where a sync costs nothing.
        with tempfile.TemporaryDirectory(prefix="bench-fleet-", dir=ROOT / "build") as folder:
            figures = parts[name](Path(folder), write_script(Path(folder) / "script"))
        print(f"{name:8}", *(f"{key} {value:.6g} " for key, value in figures.items()), flush=True)
        results |= figures
    if arguments.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()

"""Milliseconds for each command, from the CLI and from Python, on a small and a large task."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

import nudge
from bench.demo_data import demonstrations
from tests.support.paths import DEMO_POLICY
from tests.support.server import served

EPISODES = {"small": 20, "large": 20_000}
CORRECTED_TICKS = slice(10, 13)
TASK = "timed"


def write_episodes(count: int, file: Path) -> int:
    """The demo scene's recordings, repeated with a little noise. Gives the number of ticks."""
    recorded = demonstrations(EPISODES["small"]) * (count // EPISODES["small"])
    state, action = (np.concatenate(column) for column in zip(*recorded, strict=True))
    lengths = [len(states) for states, _ in recorded]
    tick = np.concatenate([np.arange(length) for length in lengths])
    tensors = {
        "state": state + np.random.default_rng(0).normal(0, 1e-3, state.shape).astype(np.float32),
        "action": action,
        "human": ((tick >= CORRECTED_TICKS.start) & (tick < CORRECTED_TICKS.stop)).astype(np.uint8),
        "episode": np.repeat(np.arange(count, dtype=np.int32), lengths),
        "success": np.ones(count, np.uint8),
    }
    save_file(tensors, file)
    return len(state)


def milliseconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return round(1000 * (time.perf_counter() - start), 1)


def time_task(count: int, folder: Path) -> dict[str, dict[str, float]]:
    """What changes the task for good is timed once, through the CLI."""
    episodes, actor, copy = folder / "episodes", folder / "actor", folder / "copy"
    times: dict[str, dict[str, float]] = {"ticks": {"count": write_episodes(count, episodes)}}
    with served(DEMO_POLICY) as server:
        desk = nudge.Operator(server.address)

        def timed(name: str, *words: object, python: Callable[[], object] | None = None) -> None:
            command = ["nudge", "--server", server.address, *name.split(), *map(str, words)]
            run = partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
            times[name] = {"cli": milliseconds(run)}
            if python is not None:
                times[name]["python"] = milliseconds(python)

        timed("session start", TASK, "--policy", nudge.Policy(DEMO_POLICY).spec.name)
        timed("import", TASK, episodes)
        timed("session wait", TASK)
        episode = desk.list_episodes(TASK)[-1].id
        timed("session status", TASK, python=lambda: desk.status(TASK))
        timed("session list", python=desk.list_sessions)
        timed("episode list", TASK, python=lambda: desk.list_episodes(TASK))
        timed("actor list", TASK, python=lambda: desk.list_versions(TASK))
        timed("actor pull", TASK, "--output", actor, python=lambda: desk.pull(TASK))
        timed("actor apply", actor, "--input", episodes, "--output", copy)
        timed("actor pin", TASK, 1, python=lambda: desk.pin(TASK, 1))
        timed("actor unpin", TASK, python=lambda: desk.unpin(TASK))
        timed("session evaluate", TASK, python=lambda: desk.evaluate(TASK))
        timed("export", TASK, copy, python=lambda: desk.export_episodes(TASK, copy))
        timed("backup", folder / "backup", python=lambda: desk.backup(folder / "second"))
        timed("restore", folder / "backup", "--data", folder / "restored")
        relabel = partial(desk.relabel, TASK, episode, "success")
        timed("episode relabel", TASK, episode, "failure", python=relabel)
        timed("episode discard", TASK, episode, python=lambda: desk.discard(TASK, episode, False))
        timed("session stop", TASK)
        timed("task delete", TASK, "--yes")
    return times


def main() -> None:
    parser = argparse.ArgumentParser("./run bench commands", description=__doc__)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    results = {}
    for size, count in EPISODES.items():
        with tempfile.TemporaryDirectory() as folder:
            results[size] = time_task(count, Path(folder))
    for name in results["small"]:
        print(f"{name:18}", *(f"{times[name]!s:40}" for times in results.values()))
    if arguments.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()

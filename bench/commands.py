"""Times each command in milliseconds, from the CLI and from Python.

It uses a small task, a large one, and one with camera images of a realistic size.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

import nudge
from bench.demo_data import demonstrations
from bench.large import policy as large
from bench.large.server import open_lab
from bench.processor import vector_instructions
from tests.console.browser import Browser, Tab
from tests.support.paths import DEMO_POLICY
from tests.support.polling import eventually
from tests.support.server import Server, served

EPISODES = {"small": 20, "large": 20_000}
CORRECTED_TICKS = slice(10, 13)
TASK = "timed"
SHORT_EPISODES, WATCHED_EPISODES, WATCHED_TICKS = 10_000, 5, 900

Times = dict[str, dict[str, float]]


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


def time_command(
    times: Times,
    server: Server,
    name: str,
    *words: object,
    python: Callable[[], object] | None = None,
) -> None:
    command = ["nudge", "--server", server.address, *name.split(), *map(str, words)]
    run = partial(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)
    times[name] = {"cli": milliseconds(run)}
    if python is not None:
        times[name]["python"] = milliseconds(python)


def time_viewer(server: Server, episode: int, folder: Path) -> dict[str, float]:
    """Times the console from following a link until all cameras show, and until the plots
    finish."""
    with closing(Browser(folder / "profile")) as browser:
        tab = Tab(browser)
        tab.open(f"{server.console}/#task={TASK}")
        tab.shows("#heading", TASK)
        start = time.perf_counter()
        tab.js(f"location.hash += '&episode={episode}'")
        pictures = f"document.querySelectorAll('canvas[data-tick]').length == {len(large.CAMERAS)}"
        plots = f"document.querySelector('.adapted').getBBox().width >= {WATCHED_TICKS - 1}"
        times = {}
        for name, condition in (("opened", pictures), ("compared", plots)):
            eventually(partial(tab.js, condition), interval=0.01)
            times[name] = round(1000 * (time.perf_counter() - start), 1)
        return times


def time_cameras(folder: Path) -> Times:
    """Short imported episodes, and then a few of 30 s with three 480 by 640 cameras."""
    times, file, ticks = Times(), folder / "episodes", 10 * SHORT_EPISODES
    state = np.random.default_rng(0).normal(size=(ticks, large.JOINTS)).astype(np.float32)
    short: dict[str, Any] = {
        "state": state,
        "action": state.copy(),
        "episode": np.arange(ticks) // 10,
    }
    save_file(short | {"human": np.zeros(ticks, bool)}, file)
    with open_lab() as lab:
        desk, timed = lab.desk, partial(time_command, times, lab.server)
        desk.import_episodes(TASK, file)
        for _ in range(WATCHED_EPISODES):
            lab.episode(WATCHED_TICKS, range(300, 500), large.images())
        last = desk.wait(TASK).episodes
        if shutil.which("chromium"):
            times["viewer"] = time_viewer(lab.server, last, folder)
        timed("episode show", TASK, last, python=lambda: desk.show_episode(TASK, last))
        timed("session status", TASK, python=lambda: desk.status(TASK))
        timed("actor pull", TASK, "--latest", "--output", file)
        timed("export", TASK, file, python=lambda: desk.export_episodes(TASK, file))
        timed("backup", folder / "backup")
        timed("task fork", TASK, "fork", "--policy", large.NAME)
        desk.start_session("imported", large.NAME)
        desk.stop_session("imported")
        timed("import", "imported", file)
        timed("task delete", "imported", "--yes")
    return times


def time_task(count: int, folder: Path) -> Times:
    """A command that cannot be repeated is timed once, through the CLI only."""
    episodes, actor, copy = folder / "episodes", folder / "actor", folder / "copy"
    times: Times = {"ticks": {"count": write_episodes(count, episodes)}}
    with served(DEMO_POLICY) as server:
        desk = nudge.Operator(server.address)
        timed = partial(time_command, times, server)
        timed("session start", TASK, "--policy", nudge.Policy(DEMO_POLICY).spec.name)
        timed("import", TASK, episodes)
        timed("session wait", TASK)
        episode = desk.list_episodes(TASK)[-1].id
        timed("session status", TASK, python=lambda: desk.status(TASK))
        timed("session list", python=desk.list_sessions)
        timed("episode list", TASK, python=lambda: desk.list_episodes(TASK))
        timed("episode show", TASK, episode, python=lambda: desk.show_episode(TASK, episode))
        timed("session history", TASK, python=lambda: desk.history(TASK))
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
    with tempfile.TemporaryDirectory() as folder:
        results["cameras"] = time_cameras(Path(folder))
    for name in results["small"] | results["cameras"]:
        print(f"{name:18}", *(f"{times.get(name, '')!s:40}" for times in results.values()))
    print("with", vector_instructions())
    if arguments.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()

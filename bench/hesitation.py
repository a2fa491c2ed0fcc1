"""Measures how a scripted operator's pauses and pedal taps affect learning, with and without the
filter that leaves them out.

The frozen policy runs supervised episodes of the demo scene. The version that is learned from those
corrections is then tested with no operator.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import nudge
from nudge.bundle_files import write_bundle_files
from tests.support.paths import DEMO_POLICY
from tests.support.server import served


def without_action_kinds(folder: Path) -> Path:
    shutil.copytree(DEMO_POLICY, folder)
    keys = json.loads((folder / "policy.json").read_text())
    del keys["action_kinds"]
    return write_bundle_files(folder, keys)


def trial(bundle: Path, flags: list[str], seed: int, episodes: int, tests: int) -> dict[str, int]:
    with served(bundle) as server:
        desk = nudge.Operator(server.address)
        robot = ["nudge-sim", "robot", f"--server={server.address}", f"--policy={bundle}"]

        def work(*more: str) -> None:
            subprocess.run([*robot, "--task=t", "--fast", *more], check=True, capture_output=True)

        # With no session nothing is learned yet, so one round sees all of the corrections.
        desk.start_session("t", "pick-and-place")
        desk.stop_session("t")
        work(*flags, f"--seed={seed}", f"--episodes={episodes}")
        desk.start_session("t", schedule="corrections")
        status = desk.wait("t")
        desk.stop_session("t")
        desk.pin("t", status.latest_version)
        work("--unsupervised", f"--seed={1000 + seed}", f"--episodes={tests}")
        successes = sum(e.outcome == "success" for e in desk.list_episodes("t")[episodes:])
    return {"human_ticks": status.human_ticks, "targets": status.targets, "successes": successes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=20, help="supervised episodes per seed")
    parser.add_argument("--tests", type=int, default=50, help="unsupervised episodes per seed")
    parser.add_argument("--json", action="store_true")
    flags = parser.parse_args()
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, bundle, habits in (
            ("steady", DEMO_POLICY, []),
            ("hesitant", DEMO_POLICY, ["--hesitant"]),
            ("hesitant, all taught", without_action_kinds(Path(folder) / "all"), ["--hesitant"]),
        ):
            trials = [
                trial(bundle, habits, seed, flags.episodes, flags.tests)
                for seed in range(1, flags.seeds + 1)
            ]
            results[name] = {key: [each[key] for each in trials] for key in trials[0]}
            print(f"{name:22}", *(f"{key} {values}" for key, values in results[name].items()))
    if flags.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()

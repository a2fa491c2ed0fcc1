"""Compares naive chunk switching, RTC, published PAINT and nudge under an inference delay, and
measures how well nudge adapts a policy under that delay."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.delay import pusht_world
from bench.delay.adaptation import adapt
from bench.delay.episodes import METHODS, Played, Task
from bench.delay.pusht_policy import SIDE, train_policy
from bench.delay.summary import Table, mean, plot, rate, show, summarise
from bench.learning.bundles import bundle_of
from bench.learning.cases import Case
from bench.learning.frozen import CACHE, Frozen
from tests.support.paths import OUTSIDE_DATA

HEADLINE_DELAY = 4
HEADLINE_FACTOR = 3  # that delay gets this many times the episodes
FIRST_LAYOUT = 100_000


def load(name: str, data: Path) -> Task:
    if name != "pusht":
        frozen = Frozen(Case("state", name))
        return Task(frozen.world, bundle_of(frozen), frozen.world.max_ticks, (-1, 1))
    bundle, episodes = CACHE / "policies/pusht", data / "pusht/episodes.safetensors"
    if not (bundle / "check.safetensors").exists():
        if not episodes.exists():
            sys.exit(f"there is no {episodes}; give the folder that holds pusht/ as --data")
        train_policy(episodes, bundle)
    return Task(pusht_world.PushT(), bundle, pusht_world.MAX_TICKS, (0, SIDE))


def headline(played: dict[str, list[Played]]) -> dict[str, Any]:
    def ratio(measure: str) -> float:
        """The worse of the ratios of means and of medians, so the baseline's outliers do not
        help."""
        ours, paint = ([getattr(e, measure) for e in played[m]] for m in ("nudge", "paint"))
        return float(max(np.mean(ours) / np.mean(paint), np.median(ours) / np.median(paint)))

    pairs = zip(played["nudge"], played["rtc"], strict=True)
    return {
        **{f"{name}_ratio": ratio(name) for name in ("gap", "calls", "jump")},
        "success_over_rtc": mean([a.success - b.success for a, b in pairs]),
    }


def compare(name: str, task: Task, episodes: int) -> dict[str, Any]:
    half = task.policy.spec.horizon // 2
    table: Table = {}
    result = {"delays": table, "locality": [asdict(row) for row in task.policy.locality()]}
    for delay in range(0, half + 1, half // 4):
        count = episodes * (HEADLINE_FACTOR if delay == HEADLINE_DELAY else 1)
        layouts = range(FIRST_LAYOUT, FIRST_LAYOUT + count)
        played = {m: [task.play(m, delay, layout) for layout in layouts] for m in METHODS}
        table[delay] = {method: summarise(played[method]) for method in METHODS}
        for method, row in table[delay].items():
            print(
                f"{name} delay {delay} {method:5}  success {show(row['success'], 2)}",
                f"gap {show(row['gap'])}  jump {show(row['jump'])}  calls {row['calls'][0]:.1f}",
                f"{row['ms'][0]:.2f} ms  fallbacks {row['fallbacks'][0]:.1%}",
                sep="  ",
                flush=True,
            )
        if delay == HEADLINE_DELAY:
            result |= headline(played)
    return result


def adaptation(name: str, seeds: int) -> dict[int, Any]:
    results = {}
    for delay in 0, HEADLINE_DELAY:
        runs = [adapt(name, delay, seed) for seed in range(1, seeds + 1)]
        before, after = (rate([o for run in runs for o in run[i]]) for i in (0, 1))
        by_seed = [rate(run[1])[0] for run in runs]
        results[delay] = {"before": before, "after": after, "after_by_seed": by_seed}
        print(f"{name} delay {delay} adapts from {show(before, 2)} to {show(after, 2)}", flush=True)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench async", description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=OUTSIDE_DATA, help="the folder with pusht/episodes.safetensors"
    )
    parser.add_argument("--task", default="peg-insert-side", help="the Meta-World task")
    parser.add_argument("--episodes", type=int, default=60, help="episodes per method and delay")
    parser.add_argument("--seeds", type=int, default=2, help="adaptation runs; 0 skips them")
    parser.add_argument("--plot", type=Path, default=CACHE / "async.png")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if arguments.episodes < 2 or arguments.seeds < 0:
        parser.error("--episodes must be 2 or more, and --seeds 0 or more")
    torch.set_num_threads(1)

    loaded = {name: load(name, arguments.data) for name in ("pusht", arguments.task)}
    tasks = {name: compare(name, task, arguments.episodes) for name, task in loaded.items()}
    plot({name: result["delays"] for name, result in tasks.items()}, arguments.plot)
    report: dict[str, Any] = {
        key: max(result[key] for result in tasks.values())
        for key in ("gap_ratio", "calls_ratio", "jump_ratio")
    }
    print(f"over published PAINT at a delay of {HEADLINE_DELAY}, on the worse task:", end="")
    print(*(f" {key} {value:.2f}" for key, value in report.items()), f"\nplot: {arguments.plot}")
    report["tasks"] = tasks
    if arguments.seeds:
        report["adaptation"] = adaptation(arguments.task, arguments.seeds)
    if arguments.json:
        print(json.dumps(report))


if __name__ == "__main__":
    main()

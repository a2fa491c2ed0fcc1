"""Success against human effort on Meta-World, beside the published recipes."""

import argparse
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean
from typing import Any

from bench.learning.curves import Curve, effort_ratio, plot
from bench.learning.operators import OPERATORS
from bench.learning.runs import CHECKPOINTS, RECIPES, Point, Run, measure, prepare

TASKS = ["pick-place", "peg-insert-side", "hammer", "assembly"]
RIVALS = ["unisteer", "flowdagger", "nsl", "residual_dagger"]  # those that use corrections
HARMFUL = ["needless", "clumsy"]
HARM_EPISODES = 30


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./run bench learning", description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=TASKS, help="any of Meta-World's")
    parser.add_argument("--seeds", nargs="+", default=["1", "2", "3"])
    parser.add_argument("--operators", nargs="+", default=["early", "on-error"], choices=OPERATORS)
    default = ["nudge", *RIVALS, "dsrl", "zero_noise"]
    parser.add_argument("--recipes", nargs="+", default=default, choices=RECIPES)
    parser.add_argument("--episodes", type=int, default=CHECKPOINTS[-1])
    parser.add_argument("--rate", type=float, help="of the rivals' regression, to tune them")
    parser.add_argument("--skip-harm", action="store_true", help="leave out `worst_regression`")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--plot", type=Path, default=Path("build/learning.png"))
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    arguments.tasks = [t.removesuffix("-v3") for t in ",".join(arguments.tasks).split(",")]
    arguments.seeds = [int(seed) for seed in ",".join(arguments.seeds).split(",")]
    return arguments


class Benchmark:
    def __init__(self, arguments: argparse.Namespace, pool: ProcessPoolExecutor) -> None:
        self.arguments, self.pool = arguments, pool
        list(pool.map(prepare, arguments.tasks))

    def runs(self, recipe: str, operator: str, tasks: list[str], **more: Any) -> list[list[Point]]:
        print(f"{recipe}, {operator}: {' '.join(tasks)}", file=sys.stderr, flush=True)
        pairs = product(tasks, self.arguments.seeds)
        return list(self.pool.map(measure, [Run(recipe, t, operator, s, **more) for t, s in pairs]))

    def curves(self, operator: str) -> dict[str, Curve]:
        tasks, last = self.arguments.tasks, self.arguments.episodes
        checkpoints = (*(episode for episode in CHECKPOINTS if episode < last), last)
        starts = self.runs("frozen", operator, tasks)
        curves = {}
        for recipe in self.arguments.recipes:
            runs = self.runs(
                recipe, operator, tasks, checkpoints=checkpoints, rate=self.arguments.rate
            )
            curves[recipe] = Curve.pool([a + b for a, b in zip(starts, runs, strict=True)])
        return curves

    def regressions(self) -> dict[str, dict[str, float]]:
        """With no change to the task: what is pulled after interference, beside doing nothing."""

        def success(recipe: str, operator: str, task: str) -> float:
            runs = self.runs(recipe, operator, [task], checkpoints=(HARM_EPISODES,), shifted=False)
            return float(Curve.pool(runs).success[-1])

        return {
            task: {name: success(name, "early", task) for name in ("frozen", "zero_noise")}
            | {operator: success("nudge", operator, task) for operator in HARMFUL}
            for task in self.arguments.tasks
        }


def summarise(curves: dict[str, dict[str, Curve]]) -> dict[str, Any]:
    """Over the operators: the mean final success, the most ticks and the lowest ratio."""
    summary: dict[str, Any] = {}
    for recipe in next(iter(curves.values())):
        parts = {
            operator: {
                "final_success": by_recipe[recipe].success[-1],
                "human_ticks_to_80": by_recipe[recipe].ticks_to(0.8),
                "success": by_recipe[recipe].success.round(3).tolist(),
                "human_ticks": by_recipe[recipe].human_ticks.round().tolist(),
            }
            for operator, by_recipe in curves.items()
        }
        ticks = [by_recipe[recipe].ticks_to(0.8) for by_recipe in curves.values()]
        summary[recipe] = {
            "final_success": fmean(by_recipe[recipe].success[-1] for by_recipe in curves.values()),
            "human_ticks_to_80": None if None in ticks else max(t or 0 for t in ticks),
            "operators": parts,
        }
    ratios = {
        operator: effort_ratio(by_recipe["nudge"], rivals)
        for operator, by_recipe in curves.items()
        if "nudge" in by_recipe and (rivals := [by_recipe[r] for r in RIVALS if r in by_recipe])
    }
    known = [ratio for ratio in ratios.values() if ratio is not None]
    return summary | {"effort_ratios": ratios, "effort_ratio": min(known, default=None)}


def print_table(curves: dict[str, dict[str, Curve]]) -> None:
    print("operator   recipe           final success  seen unseen  human ticks  to 80%")
    for operator, by_recipe in curves.items():
        for recipe, curve in by_recipe.items():
            ticks = curve.ticks_to(0.8)
            print(
                f"{operator:10} {recipe:16} {curve.success[-1]:6.0%} ± {curve.reach[-1]:4.0%}"
                f" {curve.seen[-1]:5.0%} {curve.unseen[-1]:6.0%} {curve.human_ticks[-1]:12.0f}"
                f" {'never' if ticks is None else round(ticks):>7}"
            )


def main() -> None:
    arguments = parse_arguments()
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        benchmark = Benchmark(arguments, pool)
        curves = {operator: benchmark.curves(operator) for operator in arguments.operators}
        summary = summarise(curves)
        if "nudge" in arguments.recipes and not arguments.skip_harm:
            summary["harm"] = benchmark.regressions()
            summary["worst_regression"] = max(
                max(task["frozen"], task["zero_noise"]) - task[operator]
                for task, operator in product(summary["harm"].values(), HARMFUL)
            )
    print_table(curves)
    plot(curves, arguments.plot)
    for key in ("effort_ratios", "harm", "worst_regression"):
        print(f"{key}: {summary.get(key)}")
    print(f"the plot is in {arguments.plot}")
    if arguments.json:
        print(json.dumps(summary))


if __name__ == "__main__":
    main()

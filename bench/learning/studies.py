"""The benchmark's four questions. Each is answered overall and for each suite."""

import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from itertools import product, repeat
from pathlib import Path
from statistics import fmean
from typing import Any

from bench.learning.cases import Case
from bench.learning.curves import Curve, effort_interval, effort_ratio, margin, plot
from bench.learning.runs import Point, Run, frozen_of, measure

PARTS = ("critics", "own-chunks", "action-metric", "outlier-weight")
HARMFUL_OPERATORS = ("needless", "clumsy")
HARM_EPISODES = 30
UNATTENDED_EPISODES = 100

Report = dict[str, Any]
OVERALL = "overall"


def _prepare(case: Case, data: Path) -> None:
    frozen_of(case, data)


def _estimate(samples: Sequence[float]) -> tuple[float, float | None]:
    """A mean, and half of its 95% confidence interval if there is more than one sample."""
    return round(fmean(samples), 3), round(margin(samples), 3) if len(samples) > 1 else None


@dataclass(frozen=True)
class Studies:
    cases: list[Case]
    seeds: list[int]
    methods: list[str]
    operator: str
    checkpoints: tuple[int, ...]
    settings: dict[str, dict[str, object]]  # by method
    data: Path
    pool: Executor

    def runs(self, method: str, settings: Report | None = None, **more: Any) -> list[list[Point]]:
        """For each case, for each seed."""
        print(method, settings or "", more or "", file=sys.stderr, flush=True)
        list(self.pool.map(_prepare, self.cases, repeat(self.data)))  # so each is trained once
        chosen = tuple(sorted((self.settings.get(method, {}) | (settings or {})).items()))
        usual: Report = {
            "operator": self.operator,
            "checkpoints": self.checkpoints,
            "settings": chosen,
        }
        pairs = product(self.cases, self.seeds)
        runs = [Run(case, method, seed, **usual | more) for case, seed in pairs]
        return list(self.pool.map(measure, runs, repeat(self.data)))

    def rows(self, name: Callable[[Case], str]) -> dict[str, list[int]]:
        """The places of the runs, grouped by the name of their case."""
        groups: dict[str, list[int]] = {}
        for row, (case, _) in enumerate(product(self.cases, self.seeds)):
            groups.setdefault(name(case), []).append(row)
        return groups

    def by_suite(self, summarise: Callable[[list[int]], Report]) -> dict[str, Report]:
        groups = self.rows(lambda case: OVERALL) | self.rows(lambda case: case.suite)
        return {name: summarise(rows) for name, rows in groups.items()}

    def effort(self, picture: Path) -> dict[str, Report]:
        """How much of the operator's time does each method need?"""
        starts = self.runs("frozen")
        points = {method: self.runs(method) for method in self.methods if method != "dsrl"}
        curves = {
            method: Curve.of([start + run for start, run in zip(starts, runs, strict=True)])
            for method, runs in points.items()
        }

        def select(rows: list[int]) -> dict[str, Curve]:
            return {method: curve.select(rows) for method, curve in curves.items()}

        def summarise(rows: list[int]) -> Report:
            own = select(rows)
            report: Report = {
                "frozen_success": _estimate([starts[row][0].success for row in rows]),
                "methods": {
                    method: {
                        "final_success": _estimate(curve.success[:, -1].tolist()),
                        "success": curve.success.mean(0).round(3).tolist(),
                        "operator_seconds": curve.seconds.mean(0).round(1).tolist(),
                    }
                    for method, curve in own.items()
                },
            }
            if (ours := own.pop("nudge", None)) is not None:
                report["final_success"] = ours.final
                report["pulled_success"] = _estimate(
                    [points["nudge"][row][-1].pulled or 0 for row in rows]
                )
            if ours is not None and own:
                best = max(own, key=lambda method: own[method].final)
                report["best_baseline"] = best
                report["best_baseline_success"] = own[best].final
                report["effort_ratio"] = effort_ratio(ours, own[best])
                report["effort_ratio_interval"] = effort_interval(ours, own[best])
            return report

        plot({name: select(rows) for name, rows in self.rows(lambda c: c.suite).items()}, picture)
        report = self.by_suite(summarise)
        report[OVERALL]["cases"] = {
            case: {"frozen": round(fmean(starts[row][0].success for row in rows), 3)}
            | {method: round(curve.final, 3) for method, curve in select(rows).items()}
            for case, rows in self.rows(str).items()
        }
        return report

    def harm(self) -> dict[str, Report]:
        """With nothing changed in the task, does interference make the pulled actor worse?"""
        unchanged = replace(self, cases=[Case(case.suite, case.task) for case in self.cases])
        frozen = [run[0].success for run in unchanged.runs("frozen")]
        pulled = {
            operator: [
                run[-1].pulled or 0
                for run in unchanged.runs("nudge", operator=operator, checkpoints=(HARM_EPISODES,))
            ]
            for operator in HARMFUL_OPERATORS
        }

        def summarise(rows: list[int]) -> Report:
            changes = {
                f"{case} {operator}": _estimate([after[row] - frozen[row] for row in own])
                for case, own in unchanged.rows(str).items()
                for operator, after in pulled.items()
                if own[0] in rows
            }
            worst = max(0, -min(change for change, _ in changes.values()))
            return {"worst_regression": worst, "change_under_interference": changes}

        return self.by_suite(summarise)

    def unattended(self) -> dict[str, Report]:
        """What do further episodes with no operator add to an actor from SFT alone?"""
        sft: Report = {"while_supervised": "corrections"}
        variants = {"nudge": ("nudge", sft), "no_critics": ("nudge", sft | {"without": "critics"})}
        variants |= {"dsrl": ("dsrl", {})}
        results = {
            name: self.runs(method, settings, unattended=UNATTENDED_EPISODES, checkpoints=())
            for name, (method, settings) in variants.items()
            if method in self.methods
        }

        def summarise(rows: list[int]) -> Report:
            table = {
                name: {
                    "before": _estimate([runs[row][0].success for row in rows]),
                    "after": _estimate([runs[row][1].success for row in rows]),
                    "gain": _estimate(
                        [runs[row][1].success - runs[row][0].success for row in rows]
                    ),
                }
                for name, runs in results.items()
            }
            gain = {"q_gain": table["nudge"]["gain"][0]} if "nudge" in table else {}
            return {"unattended": table} | gain

        return self.by_suite(summarise)

    def ablations(self) -> dict[str, Report]:
        """How does the mean success over the checkpoints change without each part?"""

        def areas(settings: Report) -> list[float]:
            return [fmean(p.success for p in run) for run in self.runs("nudge", settings)]

        whole, without = areas({}), {part: areas({"without": part}) for part in PARTS}
        return self.by_suite(
            lambda rows: {
                "change_without": {
                    part: _estimate([area[row] - whole[row] for row in rows])
                    for part, area in without.items()
                }
            }
        )

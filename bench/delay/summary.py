"""Means with 95% confidence intervals, and their plot."""

import math
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bench.delay.episodes import METHODS, Played

Z = 1.96
Estimate = tuple[float, float, float]  # the mean, and the interval's ends
Table = dict[int, dict[str, dict[str, Estimate]]]  # by delay, method and measure


def rate(outcomes: Sequence[float]) -> Estimate:
    """Returns a success rate with its Wilson confidence interval."""
    n, p = len(outcomes), float(np.mean(outcomes))
    middle, reach = p + Z**2 / (2 * n), Z * math.sqrt(p * (1 - p) / n + Z**2 / (4 * n**2))
    return p, (middle - reach) / (1 + Z**2 / n), (middle + reach) / (1 + Z**2 / n)


def mean(values: Sequence[float]) -> Estimate:
    middle = float(np.mean(values))
    reach = Z * float(np.std(values, ddof=1)) / math.sqrt(len(values))
    return middle, middle - reach, middle + reach


def summarise(episodes: list[Played]) -> dict[str, Estimate]:
    return {
        name: (rate if name == "success" else mean)([getattr(e, name) for e in episodes])
        for name in (field.name for field in fields(Played))
    }


def show(estimate: Estimate, digits: int = 3) -> str:
    return "{:.{d}f} [{:.{d}f}, {:.{d}f}]".format(*estimate, d=digits)


def plot(tables: dict[str, Table], file: Path) -> None:
    measures = {"success": "success", "gap": "prefix gap", "jump": "jump"}
    figure = Figure(figsize=(11, 3 * len(tables)), layout="constrained")
    grid = figure.subplots(len(tables), len(measures), squeeze=False)
    for row, (task, table) in zip(grid, tables.items(), strict=True):
        for axes, (measure, title) in zip(row, measures.items(), strict=True):
            for method in METHODS:
                middle, low, high = np.array([cell[method][measure] for cell in table.values()]).T
                axes.plot(list(table), middle, marker="o", label=method)
                axes.fill_between(list(table), low, high, alpha=0.15)
            axes.set(title=f"{task}: {title}", xlabel="delay in ticks", xticks=list(table))
    grid[0, 0].legend()
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=80)

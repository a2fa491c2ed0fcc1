"""Learning curves pooled over cases and seeds, and what is read off them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from bench.learning.runs import Point
from bench.learning.world import CONTROL_HZ

Values = NDArray[np.float64]

BOOTSTRAP_SAMPLES = 1000


def margin(samples: ArrayLike) -> float:
    """Half of the 95% confidence interval of their mean, by Student's t."""
    values = np.asarray(samples)
    if len(values) < 2:
        return 0
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


@dataclass(frozen=True)
class Curve:
    """A row for each run and a column for each checkpoint. The first is the frozen policy."""

    seconds: Values  # of the operator's time
    success: Values

    @classmethod
    def of(cls, runs: Sequence[Sequence[Point]]) -> "Curve":
        table = np.array([[(p.operator_ticks / CONTROL_HZ, p.success) for p in r] for r in runs])
        return cls(table[..., 0], table[..., 1])

    def select(self, rows: ArrayLike) -> "Curve":
        return Curve(self.seconds[np.asarray(rows)], self.success[np.asarray(rows)])

    @property
    def final(self) -> float:
        return float(self.success[:, -1].mean())

    def seconds_to(self, level: float) -> float | None:
        """Interpolated on the mean curve's running maximum; None if it never gets there."""
        best = np.maximum.accumulate(self.success.mean(0))
        if best[-1] < level:
            return None
        at = int(np.argmax(best >= level))
        around = slice(max(at - 1, 0), at + 1)
        return float(np.interp(level, best[around], self.seconds.mean(0)[around]))


def effort_ratio(ours: Curve, baseline: Curve) -> float | None:
    """The baseline's operator time to come within 5 points of its end, over ours to that level.

    Zero if we never get there. None if either needs no operator for it.
    """
    level = baseline.final - 0.05
    theirs, mine = baseline.seconds_to(level), ours.seconds_to(level)
    if not theirs or mine == 0:
        return None
    return theirs / mine if mine else 0.0


def effort_interval(ours: Curve, baseline: Curve) -> list[float] | None:
    """The 95% bootstrap interval of that ratio, over pairs of runs with the same case and seed."""
    runs = len(ours.success)
    samples = np.random.default_rng(0).integers(runs, size=(BOOTSTRAP_SAMPLES, runs))
    ratios = [effort_ratio(ours.select(rows), baseline.select(rows)) for rows in samples]
    known = [ratio for ratio in ratios if ratio is not None]
    return np.quantile(known, [0.025, 0.975]).tolist() if known else None


def plot(curves: dict[str, dict[str, Curve]], file: Path) -> None:
    """A panel for each suite, of success against the operator's time."""
    figure = Figure(figsize=(4 * len(curves), 3.6), layout="constrained")
    panels = figure.subplots(1, len(curves), squeeze=False, sharey=True)[0]
    for (suite, by_method), panel in zip(curves.items(), panels, strict=True):
        for index, (method, curve) in enumerate(by_method.items()):
            style = {"color": f"C{index}", "label": method, "lw": 2.5 if method == "nudge" else 1.2}
            seconds, success = curve.seconds.mean(0), curve.success.mean(0)
            if seconds[-1] == 0:
                panel.axhline(curve.final, ls=":", **style)
                continue
            panel.plot(seconds, success, marker=".", **style)
            reach = np.array([margin(column) for column in curve.success.T])
            panel.fill_between(seconds, success - reach, success + reach, fc=f"C{index}", alpha=0.1)
        panel.set(xlabel="scripted operator's time, seconds", ylim=(0, 1), title=suite)
    panels[0].set(ylabel="success rate with no operator")
    handles, names = panels[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=7, frameon=False)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=100)

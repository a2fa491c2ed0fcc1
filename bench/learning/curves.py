"""Learning curves pooled over tasks and seeds, and what is read off them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bench.learning.runs import Point

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Curve:
    """Means at each checkpoint, starting from the frozen policy."""

    episodes: Values
    human_ticks: Values
    seen: Values
    unseen: Values
    reach: Values  # half of the 95% interval of the success, from its spread over runs

    @classmethod
    def pool(cls, runs: list[list[Point]]) -> "Curve":
        table = np.array([[(p.episodes, p.human_ticks, p.seen, p.unseen) for p in r] for r in runs])
        spread = table[:, :, 2:].mean(2).std(0, ddof=min(1, len(runs) - 1))
        episodes, human_ticks, seen, unseen = table.mean(0).T
        return cls(episodes, human_ticks, seen, unseen, 1.96 * spread / np.sqrt(len(runs)))

    @property
    def success(self) -> Values:
        return (self.seen + self.unseen) / 2

    def ticks_to(self, level: float) -> float | None:
        """Interpolated on the curve's running maximum; None if it never gets there."""
        best = np.maximum.accumulate(self.success)
        if best[-1] < level:
            return None
        at = int(np.argmax(best >= level))
        around = slice(max(at - 1, 0), at + 1)
        return float(np.interp(level, best[around], self.human_ticks[around]))


def effort_ratio(ours: Curve, rivals: list[Curve]) -> float | None:
    """The best rival's human ticks to come within 5 points of its end, over ours to that level.

    Zero if we never get there, and None if the frozen policy is there already.
    """
    best = max(rivals, key=lambda curve: curve.success[-1])
    level = float(best.success[-1]) - 0.05
    theirs, mine = best.ticks_to(level), ours.ticks_to(level)
    if not theirs:
        return None
    return theirs / mine if mine else 0.0


def plot(curves: dict[str, dict[str, Curve]], file: Path) -> None:
    """A row for each operator: success against human ticks, and against episodes."""
    figure = Figure(figsize=(10, 3.4 * len(curves)), layout="constrained")
    rows = figure.subplots(len(curves), 2, squeeze=False, sharey=True)
    for (operator, by_recipe), axes in zip(curves.items(), rows, strict=True):
        for index, (recipe, curve) in enumerate(by_recipe.items()):
            style = {"color": f"C{index}", "label": recipe, "lw": 2.5 if recipe == "nudge" else 1.2}
            for axis, x in zip(axes, (curve.human_ticks, curve.episodes), strict=True):
                if x[-1] == 0:
                    axis.axhline(curve.success[-1], ls=":", **style)
                    continue
                axis.plot(x, curve.success, marker=".", **style)
                low, high = curve.success - curve.reach, curve.success + curve.reach
                axis.fill_between(x, low, high, color=f"C{index}", alpha=0.08, lw=0)
        axes[0].set(xlabel="human ticks (scripted)", ylabel="success with no operator", ylim=(0, 1))
        axes[0].set_title(f"{operator} operator", loc="left")
        axes[1].set(xlabel="robot episodes")
    handles, names = rows[0][1].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=7, frameon=False)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=100)

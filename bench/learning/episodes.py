"""One episode, the same for every method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bench.learning.operators import Operator
from bench.learning.world import Floats, Seen, World

OVERTIME = 60  # ticks under the operator that do not count towards the time limit

Planner = Callable[[Seen], Floats]  # gives the rows to execute before the next replan


@dataclass(frozen=True)
class Tick:
    seen: Seen  # with images only on a replan and in a takeover
    action: Floats
    takeover: bool
    replan: bool


@dataclass(frozen=True)
class Result:
    outcome: Literal["success", "failure", "timeout"]
    operator_ticks: int

    @property
    def success(self) -> bool:
        return self.outcome == "success"


def play(
    world: World,
    layout: int,
    plan: Planner,
    operator: Operator | None = None,
    report: Callable[[Tick], None] | None = None,
) -> Result:
    world.reset(layout)
    rows: list[Floats] = []
    action = world.expert()  # so that nothing looks wrong before the first move
    operator_ticks = 0
    for tick in range(world.max_ticks + OVERTIME):
        takeover = operator is not None and operator.wants_control(world, tick, action)
        if tick - min(operator_ticks, OVERTIME) >= world.max_ticks:
            break
        replan = not takeover and not rows
        seen = world.see() if takeover or replan else Seen(world.state)
        if operator is not None and takeover:
            rows, action = [], operator.act(world)
            operator_ticks += 1
        else:
            rows = rows or list(plan(seen))
            action = rows.pop(0)
        action = np.clip(action, -1, 1)
        if report is not None:
            report(Tick(seen, action, takeover, replan))
        if world.step(action):
            return Result("success", operator_ticks)
        if operator is not None and operator.gives_up():
            return Result("failure", operator_ticks)
    return Result("timeout", operator_ticks)

"""One episode, the same for every recipe."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench.learning.operators import Operator
from bench.learning.training import EXECUTE
from bench.learning.world import MAX_TICKS, Floats, World

Planner = Callable[[Floats], Floats]  # from a state to a chunk
StepListener = Callable[[int, Floats, Floats, bool], None]  # tick, state, action sent, takeover


@dataclass(frozen=True)
class Result:
    success: bool
    human_ticks: int


def play(
    world: World,
    layout: int,
    plan: Planner,
    operator: Operator | None = None,
    report: StepListener | None = None,
) -> Result:
    world.reset(layout)
    rows: list[Floats] = []
    action = world.expert()  # so that nothing looks wrong before the first move
    human_ticks = 0
    for tick in range(MAX_TICKS):
        state = world.state
        human = operator is not None and operator.wants_control(world, tick, action)
        if operator is not None and human:
            rows, action = [], operator.act(world)
            human_ticks += 1
        else:
            rows = rows or list(plan(state)[:EXECUTE])
            action = rows.pop(0)
        action = np.clip(action, -1, 1)
        if report is not None:
            report(tick, state, action, human)
        if world.step(action):
            return Result(True, human_ticks)
    return Result(False, human_ticks)

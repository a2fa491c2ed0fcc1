"""One recipe on one task under one operator with one seed."""

import json
from contextlib import closing
from dataclasses import asdict, dataclass

import numpy as np
import torch

from bench.learning import ours, rivals
from bench.learning.episodes import play
from bench.learning.frozen import CACHE, Frozen
from bench.learning.operators import OPERATORS
from bench.learning.recipe import Recipe, ZeroNoise

RECIPES: dict[str, type[Recipe]] = {
    "nudge": ours.Nudge,
    "sft_only": ours.SftOnly,
    "rl_only": ours.RlOnly,
    "rl_then_sft": ours.RlThenSft,
    "unisteer": rivals.UniSteer,
    "flowdagger": rivals.FlowDagger,
    "nsl": rivals.Nsl,
    "residual_dagger": rivals.ResidualDagger,
    "dsrl": rivals.Dsrl,
    "zero_noise": ZeroNoise,
    "frozen": Recipe,
}

# Supervised episodes go round this many layouts. A score is over those and as many others.
SEEN_LAYOUTS = 25
CHECKPOINTS = (1, 2, 4, 8, 15, 30, 60)


@dataclass(frozen=True)
class Run:
    recipe: str
    task: str
    operator: str
    seed: int
    checkpoints: tuple[int, ...] = CHECKPOINTS
    shifted: bool = True
    rate: float | None = None  # of a rival's regression, for tuning it


@dataclass(frozen=True)
class Point:
    episodes: int
    human_ticks: int
    seen: float
    unseen: float


def prepare(task: str) -> None:
    """Fills the task's cache, so that runs side by side do not each train its policy."""
    torch.set_num_threads(1)
    frozen = Frozen(task)
    _ = frozen.shift, frozen.state_scaling


def _measure(run: Run) -> list[Point]:
    torch.set_num_threads(1)
    frozen = Frozen(run.task)
    world = frozen.world
    world.shift[:] = frozen.shift if run.shifted else 0
    kind = RECIPES[run.recipe]
    if run.rate is not None:
        kind = type(kind.__name__, (kind,), {"rate": run.rate})
    layouts = range(1000 * run.seed, 1000 * run.seed + 2 * SEEN_LAYOUTS)
    points, human_ticks = [], 0
    with closing(kind(frozen, run.seed)) as recipe:
        for episode in range(1 + (run.checkpoints[-1] if recipe.learns else 0)):
            if episode > 0:
                operator = OPERATORS[run.operator](np.random.default_rng([run.seed, episode]))
                recipe.begin_episode(episode - 1)
                layout = layouts[(episode - 1) % SEEN_LAYOUTS]
                result = play(
                    world, layout, recipe.plan, operator if recipe.supervised else None, recipe.step
                )
                recipe.end_episode(result.success, world.state)
                human_ticks += result.human_ticks
            if episode in run.checkpoints or not recipe.learns:
                plan = recipe.deployed()
                scores = [play(world, layout, plan).success for layout in layouts]
                seen, unseen = np.reshape(scores, (2, -1)).mean(1).tolist()
                points.append(Point(episode, human_ticks, seen, unseen))
    return points


def measure(run: Run) -> list[Point]:
    """nudge is always run anew. The others' results are cached; delete the folder to redo them."""
    kind = RECIPES[run.recipe]
    if issubclass(kind, ours.Nudge):
        return _measure(run)
    key = [run.recipe, run.task, run.seed, run.shifted]
    key += [run.operator, run.rate or getattr(kind, "rate", None)] if kind.supervised else []
    key += run.checkpoints if kind.learns else []
    file = CACHE / "rivals" / f"{'_'.join(map(str, key))}.json"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps([asdict(point) for point in _measure(run)]))
    return [Point(**point) for point in json.loads(file.read_text())]

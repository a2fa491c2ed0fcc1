"""One method on one case under one operator with one seed."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path
from statistics import fmean

import numpy as np
import torch

from bench.learning import fine_tuning, ours, steering
from bench.learning.cases import Case
from bench.learning.episodes import Planner, play
from bench.learning.frozen import Frozen, cached
from bench.learning.method import Method, ZeroNoise
from bench.learning.operators import OPERATORS
from nudge import _native

METHODS: dict[str, type[Method]] = {
    "nudge": ours.Nudge,
    "fine_tuning": fine_tuning.FineTuning,
    "flowdagger": steering.FlowDagger,
    "residual": steering.Residual,
    "unisteer": steering.UniSteer,
    "dsrl": steering.Dsrl,
    "zero_noise": ZeroNoise,
    "frozen": Method,
}

CHECKPOINTS = (4, 10, 20, 40)  # supervised episodes
SCORED_EPISODES = 30  # on layouts that no training episode has

# For learning with no operator, supervision stops when a short test reaches this success rate.
STARTING_SUCCESS = 0.4
STARTING_TEST_EPISODES = 15
MOST_SUPERVISED = 20

# The modules on which a result depends, beside the method's own and the frozen policy's.
SOURCES = ("episodes", "franka_world", "method", "networks", "operators", "runs", "training")


@dataclass(frozen=True)
class Run:
    case: Case
    method: str
    seed: int
    operator: str = "on-error"
    checkpoints: tuple[int, ...] = CHECKPOINTS
    unattended: int = 0  # episodes; with any, the two points are before and after them
    settings: tuple[tuple[str, object], ...] = ()  # attributes of the method


@dataclass(frozen=True)
class Point:
    episodes: int
    operator_ticks: int
    success: float  # of the latest result of learning
    pulled: float | None = None  # at the end, of what `actor pull` gives


@cache
def frozen_of(case: Case, data: Path) -> Frozen:
    torch.set_num_threads(1)
    return Frozen(case, data)


class Trial:
    def __init__(self, run: Run, frozen: Frozen, method: Method) -> None:
        self.run, self.world, self.method = run, frozen.world, method
        self.episodes = self.operator_ticks = 0

    def train(self, episodes: int, supervised: bool) -> None:
        for _ in range(episodes):
            self.episodes += 1
            operator = OPERATORS[self.run.operator](
                np.random.default_rng([self.run.seed, self.episodes])
            )
            self.method.begin_episode(supervised)
            layout = 1000 * self.run.seed + self.episodes
            result = play(
                self.world,
                layout,
                self.method.plan,
                operator if supervised else None,
                self.method.step,
            )
            self.method.end_episode(result, self.world.see())
            self.operator_ticks += result.operator_ticks

    def score(self, plan: Planner, first: int = 500, episodes: int = SCORED_EPISODES) -> float:
        layouts = range(1000 * self.run.seed + first, 1000 * self.run.seed + first + episodes)
        with torch.random.fork_rng():
            torch.manual_seed(self.run.seed)
            return fmean(play(self.world, layout, plan).success for layout in layouts)

    def point(self, last: bool = False) -> Point:
        pulled = self.method.pulled() if last else None
        success = self.score(self.method.latest())
        return Point(self.episodes, self.operator_ticks, success, pulled and self.score(pulled))

    def points(self) -> Iterator[Point]:
        if not self.method.learns:
            yield self.point()
        elif self.run.unattended:
            for supervised in count(2, 2):
                self.train(2, supervised=True)
                tested = self.score(self.method.latest(), 800, STARTING_TEST_EPISODES)
                if tested >= STARTING_SUCCESS or supervised >= MOST_SUPERVISED:
                    break
            yield self.point()
            self.train(self.run.unattended, supervised=False)
            yield self.point()
        else:
            for checkpoint in self.run.checkpoints:
                self.train(checkpoint - self.episodes, supervised=True)
                yield self.point(last=checkpoint == self.run.checkpoints[-1])


@cache
def _nudge_build() -> str:
    programs = (shutil.which("nudge-server") or "nudge-server", _native.__file__)
    return hashlib.sha256(b"".join(Path(str(file)).read_bytes() for file in programs)).hexdigest()


def measure(run: Run, data: Path) -> list[Point]:
    """Cached by the hash of the code and the policy that produce it."""
    frozen, kind = frozen_of(run.case, data), METHODS[run.method]
    if not kind.learns:
        run = Run(run.case, run.method, run.seed)

    def write(file: Path) -> None:
        configured = type(kind.__name__, (kind,), dict(run.settings))
        with closing(configured(frozen, run.seed)) as method:
            points = list(Trial(run, frozen, method).points())
        file.write_text(json.dumps([asdict(point) for point in points]))

    build = _nudge_build() if kind is ours.Nudge else ""
    key = (replace(run, case=Case(run.case.suite, run.case.task)), frozen.key, build)
    file = cached("results", (*SOURCES, kind.__module__.rpartition(".")[2]), key, write)
    return [Point(**point) for point in json.loads(file.read_text())]

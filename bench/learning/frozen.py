"""A case's frozen policy in its changed world. What is slow to make is made once and cached."""

import ast
import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from bench.learning.cases import CAUSES, Case, Change, Training
from bench.learning.episodes import Planner, play
from bench.learning.franka_world import FrankaWorld
from bench.learning.metaworld_world import MetaWorld
from bench.learning.policies import CameraPolicy, FlowPolicy, StatePolicy
from bench.learning.training import Windows, demonstrate, train
from bench.learning.world import World

CACHE = Path(os.environ.get("NUDGE_CACHE", "build")) / "bench"
USUAL_TRAINING = {"camera": Training(50, 3000), "state": Training(30, 4000)}
CALIBRATION_LAYOUTS = range(800_000, 800_024)

# The modules on which a frozen policy depends.
SOURCES = ("cameras", "metaworld_world", "policies", "training")


@cache
def _code_of(module: str) -> str:
    """Without its comments and layout."""
    return ast.unparse(ast.parse(Path(__file__).with_name(f"{module}.py").read_text()))


def cached(kind: str, modules: tuple[str, ...], key: object, write: Callable[[Path], None]) -> Path:
    """A file that is named by the hash of `key` and of the code that produces it."""
    digest = hashlib.sha256(repr([key, *map(_code_of, modules)]).encode()).hexdigest()
    file = CACHE / kind / digest[:24]
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        write(draft)
        draft.replace(file)
    return file


def noise_planner(policy: FlowPolicy, spread: float) -> Planner:
    shape = (policy.horizon, policy.noise_width)
    return lambda seen: policy.act(policy.look(seen)[0], spread * torch.randn(shape))


class Frozen:
    """`data` is the folder that holds the published Franka bundles."""

    world: World
    policy: FlowPolicy
    weights: Path  # of the policy, or its bundle

    def __init__(self, case: Case, data: Path = Path()) -> None:
        self.case = case
        if case.suite == "franka":
            self.world, self.weights = FrankaWorld(), data / case.task
            self.policy = _load_franka(self.weights, len(self.world.state))
            self.key: object = hashlib.sha256(
                (self.weights / "weights.safetensors").read_bytes()
            ).hexdigest()
            return
        self.world = self._metaworld = MetaWorld(case.task, cameras=case.suite == "camera")
        steps = CAUSES[case.cause]
        key = (case, steps, USUAL_TRAINING)
        step = int(cached("steps", SOURCES, key, self._calibrate).read_text())
        self._set_up(*steps[step])
        self.key = (self.weights.name, self.change)

    def _set_up(self, training: Training, change: Change) -> None:
        usual = USUAL_TRAINING[self.case.suite]
        self.change, self.training = (
            change,
            replace(
                training,
                demonstrations=training.demonstrations or usual.demonstrations,
                updates=training.updates or usual.updates,
            ),
        )
        key = (self.case.suite, self.case.task, self.training)
        self.weights = cached("policies", SOURCES, key, self._train)
        self.policy = self._untrained()
        self.policy.load_state_dict(load_file(self.weights))
        self._metaworld.apply(change)

    def _untrained(self) -> FlowPolicy:
        torch.manual_seed(0)
        kind = CameraPolicy if self.case.suite == "camera" else StatePolicy
        return kind(len(self.world.state)).eval()

    def _train(self, file: Path) -> None:
        policy = self._untrained()
        train(policy, self._demonstrations(policy.horizon), self.training.updates)
        save_file(policy.state_dict(), file)

    def _demonstrations(self, horizon: int) -> Windows:
        count, region = self.training.demonstrations, self.training.region

        def write(file: Path) -> None:
            self._metaworld.apply(Change(region=region))
            torch.save(vars(demonstrate(self.world, count, horizon)), file)
            self._metaworld.apply(self.change)

        key = (self.case.suite, self.case.task, count, region)
        return Windows(**torch.load(cached("demonstrations", SOURCES, key, write), mmap=True))

    @cached_property
    def demonstrations(self) -> Windows | None:
        """Those that the policy was trained on. The Franka policies' were not published."""
        return None if self.case.suite == "franka" else self._demonstrations(self.policy.horizon)

    def _calibrate(self, file: Path) -> None:
        steps = CAUSES[self.case.cause]
        milder = (i for i, step in enumerate(steps[:-1]) if self._fails_enough(*step))
        file.write_text(str(next(milder, len(steps) - 1)))

    def _fails_enough(self, training: Training, change: Change) -> bool:
        self._set_up(training, change)
        torch.manual_seed(0)
        for spread in (0, 1):
            successes, plan = 0, noise_planner(self.policy, spread)
            for layout in CALIBRATION_LAYOUTS:
                successes += play(self.world, layout, plan).success
                if successes > self.case.most_success * len(CALIBRATION_LAYOUTS):
                    return False
        return True


def _load_franka(bundle: Path, state_size: int) -> FlowPolicy:
    if not (bundle / "policy.json").exists():
        raise SystemExit(f"the franka suite needs the bundle {bundle}; give its folder as --data")
    description = json.loads((bundle / "policy.json").read_text())
    policy = StatePolicy(state_size, torch.nn.GELU).eval()
    policy.state_jitter = 0  # its state is in metres, not scaled
    policy.execute = description["execute"]
    policy.midpoint = description["sampler"]["method"] == "midpoint"
    policy.load_state_dict(policy.state_dict() | load_file(bundle / "weights.safetensors"))
    return policy

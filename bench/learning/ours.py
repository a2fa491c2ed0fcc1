"""nudge itself: a real server, and the Python client."""

from contextlib import ExitStack
from typing import Literal

import nudge
from bench.learning.episodes import Planner
from bench.learning.frozen import Frozen
from bench.learning.recipe import Recipe
from bench.learning.world import CONTROL_HZ, Floats
from tests.support.server import served

Schedule = Literal["both", "corrections", "reward"]


class Nudge(Recipe):
    """With the server's defaults. What is scored is what `nudge actor pull` gives."""

    learns = True
    supervised = True

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.seed, self.task = seed, frozen.task
        self.resources = ExitStack()
        address = self.resources.enter_context(served(frozen.bundle)).address
        self.desk = nudge.Operator(address)
        self.learn_from = self.schedule(0)
        self.desk.start_session(self.task, self.task, schedule=self.learn_from)
        robot = nudge.Robot(address, task=self.task, policy=frozen.bundle, seed=seed)
        self.robot = self.resources.enter_context(robot)

    def schedule(self, episode: int) -> Schedule:
        return "both"

    def begin_episode(self, number: int) -> None:
        if self.schedule(number) != self.learn_from:
            self.learn_from = self.schedule(number)
            self.desk.stop_session(self.task)
            self.desk.start_session(self.task, schedule=self.learn_from)
            self.desk.wait(self.task)
        self.robot.sync()
        self.robot.begin_episode()

    def plan(self, state: Floats) -> Floats:
        return self.frozen.decode(state, self.robot.noise(state))

    def step(self, tick: int, state: Floats, action: Floats, human: bool) -> None:
        self.robot.step(state, action, human=human, capture_ns=tick * 10**9 // CONTROL_HZ)

    def end_episode(self, success: bool, state: Floats) -> None:
        self.robot.end_episode(outcome="success" if success else "timeout", features=state)
        self.robot.sync()
        self.desk.wait(self.task)

    def deployed(self) -> Planner:
        actor = nudge.Actor.load(self.desk.pull(self.task).file, seed=self.seed)
        return lambda state: self.frozen.decode(state, actor.draw(state))

    def close(self) -> None:
        self.resources.close()


class SftOnly(Nudge):
    def schedule(self, episode: int) -> Schedule:
        return "corrections"


class RlOnly(Nudge):
    supervised = False

    def schedule(self, episode: int) -> Schedule:
        return "reward"


class RlThenSft(Nudge):
    def schedule(self, episode: int) -> Schedule:
        return "reward" if episode < 30 else "corrections"

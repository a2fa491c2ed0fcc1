"""nudge itself, with its defaults: a real server, a real worker, and the Python client."""

import os
import subprocess
from contextlib import ExitStack
from typing import Literal

import nudge
from bench.learning.adapter import WEIGHTS_VARIABLE
from bench.learning.bundles import bundle_of
from bench.learning.episodes import Planner, Result, Tick
from bench.learning.frozen import Frozen
from bench.learning.method import Method
from bench.learning.world import CONTROL_HZ, Floats, Seen
from nudge.worker import WorkerPolicy
from tests.support.server import served

TASK = "task"

# A person takes this long to reset the scene. It is all the time that learning gets, since a
# simulated episode takes almost none: whatever is not finished by then misses the next episode.
RESET_SECONDS = 10


class Nudge(Method):
    learns = True

    without = ""  # a part of the learner
    while_supervised: Literal["both", "corrections"] = "both"

    def __init__(self, frozen: Frozen, seed: int) -> None:
        super().__init__(frozen, seed)
        self.seed, bundle = seed, bundle_of(frozen)
        with ExitStack() as resources:
            flags = ["--learn-without", self.without] if self.without else []
            self.worker = None
            if frozen.case.suite == "camera":
                address = self._start_worker(resources)
                self.worker = WorkerPolicy(bundle, address)
                flags += ["--worker", address]
            address = resources.enter_context(served(bundle, *flags)).address
            self.desk = nudge.Operator(address)
            self.schedule = self.while_supervised
            self.desk.start_session(
                TASK, nudge.Bundle.read(bundle).spec.name, schedule=self.schedule
            )
            robot = nudge.Robot(address, task=TASK, policy=bundle, seed=seed)
            self.robot = resources.enter_context(robot)
            self.resources = resources.pop_all()

    def _start_worker(self, resources: ExitStack) -> str:
        command = ["nudge-worker", "serve", "bench.learning.adapter:CameraAdapter"]
        command += ["--policy", str(bundle_of(self.frozen)), "--listen", "127.0.0.1:0"]
        variables = os.environ | {WEIGHTS_VARIABLE: str(self.frozen.weights)}
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables)
        resources.enter_context(process)
        resources.callback(process.kill)
        assert process.stdout is not None
        return process.stdout.readline().split()[-1]

    def begin_episode(self, supervised: bool) -> None:
        if not supervised and self.schedule != "both":
            self.schedule = "both"
            self.desk.stop_session(TASK)
            self.desk.start_session(TASK)
        self.robot.sync()
        self.robot.begin_episode()
        self.ticks = 0

    def plan(self, seen: Seen) -> Floats:
        if self.worker is None:
            return self.policy.act(self.policy.look(seen)[0], self.robot.noise(seen.state))
        plan = self.worker.plan(self.robot, nudge.Observation(seen.state, seen.jpegs))
        return plan.chunk[: self.policy.execute]

    def step(self, tick: Tick) -> None:
        observation = nudge.Observation(tick.seen.state, tick.seen.jpegs)
        now = self.ticks * 10**9 // CONTROL_HZ
        self.robot.step(observation, tick.action, human=tick.takeover, capture_ns=now)
        self.ticks += 1

    def end_episode(self, result: Result, last: Seen) -> None:
        self.robot.end_episode(outcome=result.outcome, features=self.policy.look(last)[1][0])
        self.robot.sync()
        try:
            self.desk.wait(TASK, RESET_SECONDS)
        except nudge.Error as error:
            if error.code != "DEADLINE_EXCEEDED":
                raise

    def latest(self) -> Planner:
        return self._planner(self.desk.pull(TASK, latest=True))

    def pulled(self) -> Planner:
        return self._planner(self.desk.pull(TASK))

    def _planner(self, pulled: nudge.PulledActor) -> Planner:
        if pulled.version == 0:  # with the very draws by which the frozen policy is scored
            return super().latest()
        actor = nudge.Actor.load(pulled.file, seed=self.seed)

        def plan(seen: Seen) -> Floats:
            context, features = self.policy.look(seen)
            return self.policy.act(context, actor.draw(features[0]))

        return plan

    def close(self) -> None:
        self.resources.close()

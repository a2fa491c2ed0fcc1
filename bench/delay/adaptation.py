"""Learning under a delay: a real server, a Runner, and a scripted operator."""

import numpy as np

import nudge
from bench.delay.episodes import Task
from bench.learning.adapter import NAME
from bench.learning.bundles import bundle_of
from bench.learning.cases import Case
from bench.learning.frozen import Frozen
from bench.learning.operators import Early, Operator
from bench.learning.world import CONTROL_HZ, World
from tests.support.server import served

SUPERVISED_EPISODES = 15
SCORED_EPISODES = 40  # on other layouts


def _supervise(world: World, robot: nudge.Robot, runner: nudge.Runner, operator: Operator) -> None:
    action, success = world.expert(), False
    robot.begin_episode()
    for tick in range(world.max_ticks):
        state, takeover = world.state, operator.wants_control(world, tick, action)
        planned = runner.act(state, human=takeover)
        action = (operator.act(world) if planned is None else planned).clip(-1, 1)
        robot.step(state, action, human=takeover, capture_ns=tick * 10**9 // CONTROL_HZ)
        if success := world.step(action):
            break
    robot.end_episode(outcome="success" if success else "timeout", features=world.state)


def adapt(name: str, delay: int, seed: int) -> tuple[list[float], list[float]]:
    """Returns the unaided outcomes before and after corrections, with a misperceived object."""
    frozen = Frozen(Case("state", name, "offset", most_success=0.25))
    bundle = bundle_of(frozen)
    with served(bundle) as server:
        desk = nudge.Operator(server.address)
        desk.start_session(name, NAME)
        with (
            nudge.Robot(server.address, task=name, policy=bundle, seed=seed) as robot,
            nudge.Runner(robot, nudge.Policy(bundle), delay=delay) as runner,
        ):
            for episode in range(SUPERVISED_EPISODES):
                frozen.world.reset(1000 * seed + episode)
                operator = Early(np.random.default_rng([seed, episode]))
                _supervise(frozen.world, robot, runner, operator)
                robot.sync()
                desk.wait(name)
                robot.sync()
        actor = nudge.Actor.load(desk.pull(name, latest=True).file, seed=seed)
    task = Task(frozen.world, bundle, frozen.world.max_ticks, (-1, 1))
    layouts = range(1000 * seed + 500, 1000 * seed + 500 + SCORED_EPISODES)
    return (
        [task.play("nudge", delay, layout).success for layout in layouts],
        [task.play("nudge", delay, layout, actor.draw).success for layout in layouts],
    )

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

import nudge

CHUNK = np.arange(1, 9)[:, None].repeat(4, 1) / 10


class Scripted:
    """Gives the listed (terminated, truncated, info), and reuses its observation's buffer."""

    action_space = SimpleNamespace(low=np.full(4, -0.35), high=np.full(4, 0.35))

    def __init__(self, *steps):
        self.steps, self.got, self.state = steps, [], np.zeros(9)

    def reset(self, *, seed=None):
        return self.state, {}

    def step(self, action):
        self.got.append(action[0])
        self.state += 1
        return self.state, 2, *self.steps[len(self.got) - 1]


def going(**info):
    return False, False, info


@pytest.fixture
def play(robot):
    def plan(observation):
        robot.noise(observation)
        return CHUNK

    return lambda env, **options: nudge.run_episode(env, robot, plan, **options)


@pytest.fixture
def stored(robot, server):
    def column(query):
        robot.sync()
        with closing(sqlite3.connect(f"file:{server.data}/nudge.db?mode=ro", uri=True)) as database:
            values = [row[0] for row in database.execute(query)]
        return [np.frombuffer(v, np.float32)[0] if isinstance(v, bytes) else v for v in values]

    return column


@pytest.mark.parametrize(
    ("free", "taken"),
    [
        ({}, {"intervene_action": [-0.9] * 4}),
        (
            {"is_intervention": False, "teleop_action": [0] * 4},
            {"is_intervention": True, "teleop_action": [-0.9] * 4},
        ),
    ],
    ids=["hil-serl", "gym-hil"],
)
def test_a_takeover_is_stored_as_it_ran_and_the_policy_replans_after_it(play, stored, free, taken):
    env = Scripted(going(**free), *[going(**taken)] * 2, *[going(**free)] * 4, going(succeed=True))
    result = play(env)
    assert (result.outcome, result.human_ticks, result.unaided_success) == ("success", 2, False)
    assert stored("SELECT control FROM ticks") == [0, 1, 1, 0, 0, 0, 0, 0]
    assert stored("SELECT state FROM ticks") == list(range(8))
    sent = [0.1, -0.35, -0.35, 0.1, 0.2, 0.3, 0.35, 0.1]
    np.testing.assert_allclose(stored("SELECT action FROM ticks"), sent)
    np.testing.assert_allclose(env.got[3:], sent[3:])
    assert stored("SELECT tick FROM replans") == [0, 3, 7]


@pytest.mark.parametrize(
    ("last", "outcome"),
    [
        ((False, False, {"success": 1.0}), "success"),
        ((True, False, {"succeed": True, "next.success": False}), "success"),
        ((True, False, {"is_success": False}), "failure"),
        ((True, True, {"is_success": False}), "failure"),
        ((False, True, {}), "timeout"),
        ((True, True, {"is_intervention": False, "next.success": False}), "timeout"),
    ],
)
def test_it_tells_a_true_end_from_a_time_limit(play, robot, desk, last, outcome):
    assert play(Scripted(going(), last)).outcome == outcome
    robot.sync()
    assert [(e.outcome, e.ticks) for e in desk.list_episodes("stack")] == [(outcome, 2)]


def test_the_environments_reward_is_used_only_on_request(play, stored):
    assert play(Scripted(going(), going()), max_ticks=2).reward == 4
    play(Scripted((True, False, {})), use_reward=True)
    assert stored("SELECT reward FROM ticks") == [0, 0, 2]


def test_an_unclear_episode_is_aborted_with_its_ticks_kept(play, robot, desk):
    with pytest.raises(nudge.Error, match="give success="):
        play(Scripted((True, False, {})))
    with pytest.raises(nudge.Error, match="no teleop_action"):
        play(Scripted(going(), going(is_intervention=True)))
    robot.sync()
    assert [(e.outcome, e.ticks) for e in desk.list_episodes("stack")] == [("aborted", 1)] * 2


def test_a_runner_simulates_a_delay_and_starts_afresh_after_a_takeover(robot, bundle, stored):
    steps = [*7 * [going()], going(intervene_action=np.zeros(4)), going(), going(success=True)]
    policy = nudge.Policy(bundle)
    nudge.run_episode(Scripted(*steps), robot, nudge.Runner(robot, policy, delay=2))
    delays = stored("SELECT tick - observation_tick FROM replans ORDER BY tick")
    assert delays == [0, 2, 0]
    with pytest.raises(nudge.Error, match="use delay="):
        nudge.run_episode(Scripted(*steps), robot, nudge.Runner(robot, policy, background=True))

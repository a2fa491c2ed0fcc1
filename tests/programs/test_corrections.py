"""What is taught of a takeover, and how each of its ticks is counted."""

import dataclasses
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import nudge
from tests.support.commands import run
from tests.support.linear_policy import play

POSITIONS = {"action_kinds": ["position"] * 2, "relative": {"ax": "x", "ay": "y"}}
DELTAS = {"action_kinds": ["delta"] * 2}


def counts(status):
    assert sum(dataclasses.astuple(status.pedal)) == status.human_ticks
    return {use: ticks for use, ticks in dataclasses.asdict(status.pedal).items() if ticks}


def taught_chunk(lab, tick, state=(0, 0)):
    """What the stored target of the first episode's tick makes the policy do."""
    with closing(sqlite3.connect(lab.server.data / "nudge.db")) as database:
        query = "SELECT noise FROM targets WHERE episode = 1 AND tick = ?"
        (noise,) = database.execute(query, [tick]).fetchone()
    return lab.policy.decode(state, np.frombuffer(noise, np.float32).reshape(-1, 2))


def learned_chunk(lab, state=(0, 0)):
    version = lab.desk.wait("reach").latest_version
    return lab.policy.decode(
        state, nudge.Actor.load(lab.desk.pull("reach", version).file).mean(state)
    )


def test_every_tick_under_the_pedal_has_one_use_and_the_uses_add_up(lab):
    lab = lab(**DELTAS)
    play(lab.robot, "pp" + "h" * 9 + "uuu" + "p", lambda tick: [0, 0] if tick < 5 else [0.5, 0])
    play(lab.robot, "p" + "h" * 4, [50, 50])
    play(lab.robot, "h" * 12, seconds=lambda tick: tick / 1000)
    expected = {"idle": 3, "taught": 6, "unusable": 3, "unreachable": 4, "wrong_rate": 12}
    assert counts(lab.desk.wait("reach")) == expected
    text = run("nudge", "--server", lab.server.address, "session", "status", "reach")
    assert "28 ticks: 6 taught, 3 idle, 4 unreachable, 3 with an unusable frame, 12 at a" in text
    assert "episode 3 has 12 ticks under the pedal skipped because the tick rate" in text
    assert "episode 1 has 3 ticks under the pedal skipped because the observation" in text

    lab.desk.discard("reach", 1)
    assert counts(lab.desk.wait("reach")) == {"discarded": 12, "unreachable": 4, "wrong_rate": 12}
    lab.desk.discard("reach", 1, False)
    lab.desk.stop_session("reach")
    play(lab.robot, "hh")
    assert counts(lab.desk.status("reach")) == expected | {"waiting": 2}


def test_a_press_that_taught_nothing_is_still_help(lab):
    lab = lab()
    play(lab.robot, "ppup")
    assert [(v.episodes, v.successes) for v in lab.desk.list_versions("reach")] == [(1, 0)]
    listed = run("nudge", "--server", lab.server.address, "episode", "list", "reach")
    assert "success with help" in listed


@pytest.mark.parametrize("execute", [5, 20])
@pytest.mark.parametrize("kinds", [POSITIONS, DELTAS])
def test_after_a_short_takeover_the_policy_carries_on_from_where_it_was_left(lab, kinds, execute):
    """The policy moves along x, and for six ticks a person adds a move along y."""
    step, delta = np.array([0.1, 0.05]), kinds is DELTAS
    own = [0.1, 0] if delta else np.outer(np.arange(1, 21), [0.1, 0])
    lab = lab(horizon=20, execute=execute, mean=own, **kinds)
    play(lab.robot, "h" * 6, lambda t: step if delta else step * (t + 1), state=lambda t: step * t)
    chunk = learned_chunk(lab)
    path = chunk.cumsum(0) if delta else chunk
    # A takeover that fills only a part of `execute` weighs less, so it is reproduced only in part.
    np.testing.assert_allclose(path[5], 6 * step, atol=0.08 if execute == 5 else 0.13)
    np.testing.assert_allclose(path[19] - path[5], [1.4, 0], atol=0.08)


@pytest.mark.parametrize(
    ("script", "outcome", "filler"),
    [("hhhhhh", "success", 0.5), ("hhhhhh", "timeout", -0.5), ("hhhhhhp", "success", -0.5)],
)
def test_a_person_who_finishes_the_task_is_not_undone_by_the_policys_plan(
    lab, script, outcome, filler
):
    lab = lab(mean=[-0.5, -0.5], **DELTAS)
    play(lab.robot, script, [0.5, 0.5], outcome)
    lab.desk.wait("reach")
    np.testing.assert_allclose(taught_chunk(lab, 4)[:, 0], [0.5, 0.5, filler, filler], atol=0.01)


@pytest.mark.parametrize("hz", [2, 6, 25])
@pytest.mark.parametrize("kinds", [POSITIONS, DELTAS])
def test_a_takeover_at_another_rate_is_taught_at_the_speed_that_the_person_had(lab, kinds, hz):
    step = np.array([1 / hz, 0])  # one unit a second, which is 0.1 for each of the policy's rows
    lab = lab(**kinds)
    play(
        lab.robot,
        "h" * 30,
        lambda tick: step if kinds is DELTAS else step * (tick + 1),
        state=lambda tick: step * tick,
        seconds=lambda tick: tick / hz,
    )
    assert f"the tick rate is {hz} Hz" in lab.robot.status.problem
    status = lab.desk.wait("reach")
    assert counts(status) == {"taught": 30}
    assert "episode 1 has 30 ticks under the pedal resampled" in status.problem
    chunk = taught_chunk(lab, 5, 5 * step)
    path = chunk.cumsum(0) if kinds is DELTAS else chunk - 5 * step
    np.testing.assert_allclose(path[:, 0], [0.1, 0.2, 0.3, 0.4], atol=0.01)


@pytest.mark.parametrize("scale", [1e-8, 1e-4])
def test_a_joint_that_did_not_move_in_training_spoils_no_other(lab, scale):
    lab = lab(scale=(1, scale), action_kinds=["position"] * 2)
    play(lab.robot, "h" * 20, lambda tick: [0.03 * tick, 0.09 * (tick % 2)])
    assert counts(lab.desk.wait("reach")) == {"taught": 20}
    np.testing.assert_allclose(taught_chunk(lab, 4)[:, 0], [0.12, 0.15, 0.18, 0.21], atol=0.01)


def test_a_session_on_reward_alone_does_not_imitate_new_corrections(lab):
    lab = lab()
    play(lab.robot, "h" * 30, [1, 1])
    before = learned_chunk(lab)
    lab.desk.stop_session("reach")
    play(lab.robot, "h" * 200, [-1, -1])
    lab.desk.start_session("reach", schedule="reward")
    assert lab.desk.wait("reach").phase == "q-learning"
    np.testing.assert_allclose(learned_chunk(lab), before, atol=0.3)
    lab.desk.stop_session("reach")
    lab.desk.start_session("reach", schedule="corrections")
    assert (learned_chunk(lab) < before - 0.5).all()

"""Each diagnosis, provoked on a linear policy, and the series that it rests on."""

import pytest

from tests.support.commands import run
from tests.support.linear_policy import play

CORRECTED = "pp" + "h" * 16


def moving(tick):
    return [tick / 10, 0]


def run_episodes(rig, count, script=CORRECTED, **keys):
    for _ in range(count):
        play(rig.robot, script, state=moving, **keys)
    return rig.desk.wait("reach").diagnosis


def test_it_waits_improves_asks_for_unaided_episodes_and_succeeds(lab):
    rig = lab()
    assert rig.desk.status("reach").diagnosis.kind == "waiting"
    assert run_episodes(rig, 3).kind == "improving"
    assert run_episodes(rig, 7).kind == "needs-unaided"
    assert run_episodes(rig, 8, "pppp").kind == "succeeding"
    run_episodes(rig, 3)
    for episode in (19, 20, 21):
        rig.desk.discard("reach", episode)
    rig.desk.wait("reach")
    text = run("nudge", "--server", rig.server.address, "session", "status", "reach")
    assert "8 of the last 10 episodes succeeded unaided" in text
    assert "nudge session evaluate" in text

    history = rig.desk.history("reach")
    learned = [v for v in rig.desk.list_versions("reach") if v.origin in ("sft", "q-learning")]
    assert [fit.version for fit in history] == [version.number for version in learned]
    assert [fit.critic_loss is None for fit in history] == [v.origin == "sft" for v in learned]
    assert history[-1].frozen_error == pytest.approx(0.25)
    assert history[-1].error < 0.01
    assert rig.server.nudge("session", "history", "reach")[-1]["error"] == history[-1].error


def test_contradicting_episodes_are_named_until_one_is_discarded(lab):
    rig = lab()
    run_episodes(rig, 1, "pppp", outcome="failure")
    run_episodes(rig, 1)
    diagnosis = run_episodes(rig, 1, action=(-0.5, -0.5))
    assert (diagnosis.kind, diagnosis.episodes) == ("contradictory", [2, 3])
    rig.desk.discard("reach", 3)
    assert rig.desk.wait("reach").diagnosis.kind == "improving"


def test_corrections_beyond_the_policys_reach_call_for_fine_tuning(lab):
    rig = lab()
    diagnosis = run_episodes(rig, 2, action=(5, 5))
    assert diagnosis.kind == "unreachable"
    assert "Fine-tune" in diagnosis.advice
    assert rig.desk.history("reach")[-1].unreachable == 1


def test_a_plateau_calls_for_fine_tuning(lab):
    rig = lab()
    for _ in range(10):
        play(rig.robot, CORRECTED, state=moving)
        play(rig.robot, "pppp", state=moving, outcome="failure")
        play(rig.robot, "pppp", state=moving)
    diagnosis = rig.desk.wait("reach").diagnosis
    assert diagnosis.kind == "levelled-off"
    assert "5 of the last 15" in diagnosis.finding

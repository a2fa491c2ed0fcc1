"""However the loop ends, the arm is parked before its motors may go off."""

import signal

import numpy as np
import pytest

from tests.support import sim_rig
from tests.support.sim_arm import HZ, MAX_STEP, LimpLeader, MotorLeader
from tests.support.sim_rig import START, broken, last_line, play

rig = sim_rig.rig


def carry_away(rig, leader):
    yield 12
    yield from rig.foot.correct(leader, 20, by=1)
    rig.far = len(rig.arm.asked)
    assert rig.arm.position["pan.pos"] > 45


def assert_parked(rig, since):
    assert rig.loop.motors_may_go_off
    assert rig.arm.asked[-HZ // 2 :] == [START] * (HZ // 2)
    assert np.abs(np.diff(rig.arm.asked[since:], axis=0)).max() <= MAX_STEP + 1e-4
    assert last_line(rig).startswith("PARKED")


@pytest.mark.parametrize("key", ["quit", "success"])
def test_the_quit_key_and_the_last_episode_park_the_arm_and_its_leader(rig, key):
    leader = MotorLeader()

    def script():
        yield from carry_away(rig, leader)
        rig.foot.tap(key)
        yield 100

    play(rig, leader, script(), episodes=1)
    assert_parked(rig, rig.far)
    assert leader.position == rig.arm.position


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_in_mid_tick_parks_the_arm_and_a_second_one_does_not_drop_it(rig, number):
    leader, observe, before = LimpLeader(), rig.arm.get_observation, signal.getsignal(number)

    def interrupted():
        signal.raise_signal(number)
        return observe()

    def script():
        yield from carry_away(rig, leader)
        rig.arm.get_observation = interrupted
        yield 5
        signal.raise_signal(number)
        rig.foot.tap("quit")
        yield 100

    with pytest.raises(KeyboardInterrupt):
        play(rig, leader, script())
    assert_parked(rig, rig.far)
    assert "PARKING; only the pedal stops it" in rig.out.getvalue()
    assert signal.getsignal(number) == before


def test_a_closed_terminal_a_lost_pedal_and_a_dead_camera_do_not_stop_the_parking(rig):
    leader = LimpLeader()

    def script():
        yield from carry_away(rig, leader)
        rig.out.close()
        rig.foot.unplug()
        signal.raise_signal(signal.SIGHUP)
        with broken(rig.arm, "get_observation", TimeoutError()):
            yield 100

    with pytest.raises(KeyboardInterrupt):
        play(rig, leader, script())
    assert rig.arm.asked[-1] == START
    assert rig.loop.motors_may_go_off


def test_after_an_unexpected_exception_the_arm_holds_until_the_operator_says_so(rig):
    leader = LimpLeader()

    def script():
        yield from carry_away(rig, leader)
        held = dict(rig.arm.position)
        with broken(rig.loop.planner, "row", ZeroDivisionError("a bug")):
            yield 20 * HZ
        assert rig.arm.position == held
        assert last_line(rig).startswith("HOLDING: the loop failed: a bug; Enter or q parks")

    with pytest.raises(ZeroDivisionError):
        play(rig, leader, script())
    assert_parked(rig, rig.far)
    rig.robot.sync()
    assert [episode.outcome for episode in rig.desk.list_episodes("reach")] == ["aborted"]


def test_the_pedal_takes_over_from_the_glide(rig):
    leader = MotorLeader()

    def script():
        yield from carry_away(rig, leader)
        rig.foot.tap("quit")
        yield 5
        pressed_at = rig.arm.position["pan.pos"]
        yield from rig.foot.correct(leader, 10)
        assert rig.arm.position["pan.pos"] == pytest.approx(pressed_at + 5)
        yield 100

    play(rig, leader, script())
    assert_parked(rig, rig.far)


@pytest.mark.parametrize(("key", "may_go_off"), [("next", True), ("quit", False)])
def test_an_arm_that_cannot_be_parked_keeps_its_motors_on_unless_it_is_supported(
    rig, key, may_go_off
):
    leader = LimpLeader()

    def script():
        yield from carry_away(rig, leader)
        rig.foot.tap("quit")
        with broken(rig.arm, "send_action", ConnectionError("no status packet")):
            yield 30 * HZ
            assert last_line(rig).startswith("HOLDING: cannot park")
            rig.foot.tap(key)
            yield 100

    assert "NOT PARKED" in play(rig, leader, script())
    assert rig.loop.motors_may_go_off == may_go_off


@pytest.mark.parametrize(
    "rig", [{"action_kinds": ["delta", "position"], "relative": {"lift.pos": "lift.pos"}}], True
)
def test_a_robot_with_delta_actions_stops_and_keeps_its_motors_on(rig):
    assert "delta actions cannot be undone" in play(rig, LimpLeader(), iter([20]))
    deltas = np.array(rig.arm.asked)[:, 0]
    assert deltas[: rig.quit_tick].any()
    assert not deltas[rig.quit_tick :].any()
    assert rig.arm.asked[-1] == [0, START[1]]
    assert not rig.loop.motors_may_go_off

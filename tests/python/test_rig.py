"""The loop of `nudge-lerobot`, with a simulated arm and a real server."""

import sqlite3
import time
from types import SimpleNamespace

import numpy as np
import pytest

import nudge
import nudge.worker
from client.examples.camera_policy import CameraPolicy
from nudge.rig.arms import Follower
from nudge.worker import WorkerPolicy
from tests.support import sim_rig
from tests.support.commands import refusal, run
from tests.support.sim_arm import HZ, MAX_STEP, Arm, Foot, LimpLeader, MotorLeader
from tests.support.sim_rig import HUMAN, NEITHER, POLICY, last_line, play, stored
from tests.support.threaded_worker import threaded_worker

rig = sim_rig.rig


def rescue(rig, leader, ticks=30, by=0.5):
    yield 14
    yield from rig.foot.correct(leader, ticks, by)
    yield 14


@pytest.mark.parametrize("leader", [LimpLeader, MotorLeader])
def test_no_handover_jumps_blocks_or_loses_the_flag(rig, leader):
    leader = leader()
    play(rig, leader, rescue(rig, leader))
    control, action, _ = stored(rig)
    assert len(rig.arm.asked) == rig.foot.tick + 1  # a command on every tick
    steps = np.abs(np.diff(action, axis=0)).max(axis=1)
    handing = (control[1:] != control[:-1]) | (control[1:] == NEITHER)
    assert steps[handing].max() <= MAX_STEP + 0.5 + 1e-4  # the operator's own move is 0.5
    assert np.abs(action[control == POLICY][-1] - action[control == HUMAN][-1]).max() < 10

    # All of the takeover is taught, and its moves are the leader's own.
    taught = action[control == HUMAN]
    assert len(taught) == 32
    assert set(np.diff(taught[:-1, 0]).round(3)) == {0.5}
    assert np.ptp(taught[:, 1]) == 0
    if leader.feedback_features:
        assert np.abs(leader.path[:6]).max() <= MAX_STEP + steps.max()


def test_a_short_rescue_with_a_distant_leader_is_taught_and_is_not_unaided(rig):
    leader = LimpLeader()
    leader.position = {"lift.pos": 50.0, "pan.pos": -45.0}

    def script():
        yield from rescue(rig, leader, ticks=10)
        rig.foot.tap("success")
        yield 1

    assert "unaided 0/1" in play(rig, leader, script())
    rig.robot.sync()
    status = rig.desk.wait("reach")
    assert status.human_ticks == 12
    assert status.targets >= 10
    assert sum(version.successes for version in rig.desk.list_versions("reach")) == 0


def test_a_press_in_the_same_slow_tick_as_the_success_is_help(rig):
    def script():
        yield 5
        rig.foot.tap("takeover")
        rig.foot.tap("success")
        rig.foot.late += 2 * HZ
        yield 3

    assert "unaided 0/1" in play(rig, LimpLeader(), script())
    rig.robot.sync()
    assert [(e.outcome, e.human_ticks) for e in rig.desk.list_episodes("reach")] == [("success", 1)]


@pytest.mark.parametrize(
    "rig",
    [
        {"relative": {"pan.pos": "pan.pos"}, "scaling": {"offset": [0, 0], "scale": [10, scale]}}
        for scale in (1e-8, 1e-3)
    ],
    indirect=True,
)
def test_a_joint_that_never_moved_in_training_blends_for_a_bounded_time_and_says_so(rig):
    rig.arm.position["lift.pos"] = 9.0
    lines = play(rig, LimpLeader(), iter([40]))
    control, action, _ = stored(rig)
    assert list(control).index(POLICY) < 3 * HZ
    assert np.abs(np.diff(action[:, 1])).max() < 0.31
    assert lines.startswith("BLENDING to the policy")


def test_a_key_that_does_nothing_is_named(rig):
    def script():
        yield 3
        rig.foot.tap("next")
        yield 1
        assert "ignored next: end this episode first" in last_line(rig)
        for key in ("success", "failure", "discard"):
            rig.foot.tap(key)
            yield 1
        assert "ignored failure: the episode has ended" in last_line(rig)
        assert "ignored discard: no episode is running" in last_line(rig)
        yield 5 * HZ

    assert "ignored" not in play(rig, LimpLeader(), script()).splitlines()[-1]


def test_the_episodes_number_is_the_servers(rig):
    def script():
        yield 3
        while rig.robot.status.episode_number == 0:
            rig.robot.sync()
        yield 1
        assert last_line(rig).startswith(f"POLICY, episode {rig.robot.status.episode_number} |")

    play(rig, LimpLeader(), script())
    lines = play(rig, LimpLeader(), script())
    assert "POLICY, episode 2 |" in lines
    assert "episode 1" not in lines


def test_a_problem_is_shown_while_the_server_is_connected(rig):
    def script():
        for _ in range(25):
            rig.foot.late += 1
            yield 1

    assert "| learning | the tick rate is 5 Hz" in play(rig, LimpLeader(), script())


def test_only_the_policys_driving_runs_the_episodes_clock(rig):
    def script():
        yield 5
        with sim_rig.broken(rig.arm, "get_observation", TimeoutError()):
            yield 6 * HZ
        yield 6 * HZ

    assert "RESET after timeout" in play(rig, LimpLeader(), script(), seconds=2)
    assert (stored(rig)[0] == POLICY).sum() == 2 * HZ


@pytest.mark.parametrize("pulled", [False, True])
def test_in_the_background_the_arm_holds_for_its_first_chunk_and_then_moves(rig, pulled):
    def script():
        while len({tuple(action) for action in rig.arm.asked}) < 30:
            time.sleep(0.001)  # simulated ticks take no time, and the planning thread needs some
            yield 1

    actor = nudge.Actor.load(rig.desk.pull("reach").file) if pulled else None
    lines = play(rig, MotorLeader(), script(), source=actor, background=True)
    assert len(rig.arm.asked) == rig.foot.tick + 1
    assert "fallbacks" in lines
    if not pulled:
        control, action, _ = stored(rig)
        assert control[0] == NEITHER
        assert action[0].tolist() == [30, -20]
        assert (control == POLICY).any()


def test_what_is_recorded_is_what_the_robot_clipped_to_in_the_policys_order(rig):
    rig.arm.limit, leader = 40.0, MotorLeader()
    play(rig, leader, rescue(rig, leader, by=1))
    _, action, state = stored(rig)
    assert np.max(rig.arm.asked) > 50
    assert action.max() == 40
    assert state[0].tolist() == [30, -20]


def test_other_joints_are_refused_by_name_until_they_are_renamed(rig):
    rig.arm.observation_features = rig.arm.action_features = {"pan.pos": float, "tilt.pos": float}
    with pytest.raises(nudge.Error, match=r"lack \['lift.pos'\].*tilt.pos.*--rename_map"):
        Follower(rig.arm, rig.bundle, {})
    rig.arm.position = {"tilt.pos": 2, "pan.pos": 1}
    assert Follower(rig.arm, rig.bundle, {"tilt.pos": "lift.pos"}).pose().tolist() == [1, 2]


def test_no_queued_row_leaks_into_the_next_episode_and_a_discard_is_kept_out(rig):
    leader = MotorLeader()

    def script():
        yield 14
        rig.foot.tap("discard")
        yield 1
        yield from rig.foot.correct(leader, 20, by=-2)  # the reset carries the arm far away
        rig.foot.tap("next")
        yield 12
        rig.foot.tap("success")
        yield 1

    lines = play(rig, leader, script())
    _, action, state = stored(rig, episode=2)
    assert state[0, 0] < 5
    assert np.abs(action - state).max() < 8
    episodes = [(e.outcome, e.discarded, e.human_ticks) for e in rig.desk.list_episodes("reach")]
    assert episodes == [("aborted", True, 0), ("success", False, 0)]
    assert "RESET after success, Enter starts | version 0 | unaided 1/1 | learning\n" in lines


def test_a_pedal_unplugged_while_held_stops_the_arm_until_it_is_pressed_again(rig):
    leader = MotorLeader()

    def script():
        yield 12
        rig.foot.key("takeover", 1)
        yield 3
        rig.foot.key("takeover", 0)  # as the kernel does
        rig.foot.unplug()
        yield 10
        rig.foot.plug()
        yield 10
        yield from rig.foot.correct(leader, 2)
        yield 8

    assert "HOLDING: the pedal is lost" in play(rig, leader, script())
    control, action, _ = stored(rig)
    assert set(control[15:35]) == {NEITHER}
    assert (action[15:35] == action[14]).all()
    assert POLICY in control[35:]


def test_the_robot_carries_on_without_the_server_says_so_and_loses_nothing(rig, serve):
    leader = MotorLeader()

    def script():
        yield 12
        rig.robot.sync()
        rig.server.close()
        while rig.robot.status.connected:
            yield 1
        yield from rescue(rig, leader)

    assert "YOU, episode 1 | version 0 | unaided 0/0 | SERVER AWAY" in play(rig, leader, script())
    serve(rig.bundle.folder, "--listen", rig.server.address)
    control, *_ = stored(rig)
    assert (len(control), (control == HUMAN).sum()) == (rig.quit_tick, 32)


def test_a_robot_that_stands_still_says_why(rig, monkeypatch):
    def unreachable(runner, observation, control="policy"):
        if control == "policy":
            raise nudge.Error("no worker answers", "UNAVAILABLE")

    monkeypatch.setattr(nudge.Runner, "act", unreachable)
    assert "HOLDING: no worker answers" in play(rig, MotorLeader(), iter([12]))
    assert np.ptp(rig.arm.asked, axis=0).max() == 0


def test_a_pulled_actor_runs_what_was_taught_with_no_server(rig):
    leader = MotorLeader()
    play(rig, leader, rescue(rig, leader, ticks=60))
    rig.robot.sync()
    version = rig.desk.wait("reach").latest_version
    actor = nudge.Actor.load(rig.desk.pull("reach", version).file, policy=rig.bundle, seed=1)
    rig.server.close()
    rig.arm.position["pan.pos"] = 35.0
    assert f"version {version} | unaided 0/0 | no server" in play(rig, leader, iter([40]), actor)
    assert rig.arm.asked[rig.quit_tick][0] > 44


def test_a_renamed_camera_reaches_the_worker_and_travels_only_where_it_is_needed(serve, tmp_path):
    class Slider(CameraPolicy):
        def describe(self):
            names = {"action_names": ["x", "y"], "action_kinds": ["position"] * 2}
            return super().describe() | names

    class SeeingArm(Arm):
        observation_features = Arm.observation_features | {"front": (240, 320, 3)}

        def get_observation(self):
            return super().get_observation() | {"front": np.full((240, 320, 3), 99, np.uint8)}

    nudge.worker.write_bundle(Slider(), tmp_path / "slider")
    bundle = nudge.Bundle.read(tmp_path / "slider")
    rig = SimpleNamespace(bundle=bundle, arm=SeeingArm(), foot=Foot(tmp_path / "pedal"))
    rig.arm.position, leader = {"pan.pos": 0.0, "lift.pos": 0.0}, MotorLeader()
    leader.position = dict(rig.arm.position)
    names = {"pan.pos": "x", "lift.pos": "y", "observation.images.front": "observation.images.top"}
    with threaded_worker(Slider(), bundle) as worker:
        server = serve(bundle.folder, "--worker", worker)
        desk = nudge.Operator(server.address)
        desk.start_session("slide", "slider", instruction="go to blue")
        with nudge.Robot(server.address, task="slide", policy=bundle, seed=1) as rig.robot:
            script = rescue(rig, leader, ticks=6, by=0.01)
            play(rig, leader, script, policy=WorkerPolicy(bundle, worker), names=names)
        status = desk.wait("slide")
    assert status.targets > 0
    database = sqlite3.connect(server.data / "nudge.db")
    count, size = database.execute("SELECT count(*), max(length(jpeg)) FROM images").fetchone()
    database.close()
    assert status.human_ticks < count < status.ticks
    assert size < 240 * 320 * 3 / 10


def test_the_pedal_from_python_and_the_command_line(tmp_path):
    foot = Foot(tmp_path / "pedal")
    with nudge.Pedal(foot.path, keys="success=a") as pedal:
        foot.key("takeover", 1)
        foot.tap("failure")
        assert pedal.read() == nudge.PedalReading("human", ["success"], "")
    foot.key("takeover", 1)
    foot.tap("quit")
    assert "key b: takeover\nkey q: quit\ncontrol: human\n" in run("nudge", "pedal", foot.path)
    assert "nudge pedal --list" in refusal("nudge", "pedal", tmp_path / "absent")

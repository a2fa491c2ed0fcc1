"""`nudge-lerobot` through LeRobot's own flags and base classes."""

import importlib.util
import re
import signal
import socket
import time

import numpy as np
import pytest

import nudge
from nudge import task_folders
from nudge.rig.arms import Follower, Leader
from nudge.rig.cli import main
from tests.support.sim_arm import JOINTS, MAX_STEP, Foot, write_bundle
from tests.support.sim_rig import broken

if importlib.util.find_spec("lerobot") is None:
    pytestmark = pytest.mark.skip("LeRobot is absent; use `./run with lerobot`")
else:
    from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig
    from lerobot.teleoperators.so_leader import SO101Leader, SO101LeaderConfig

    from nudge.rig import session
    from tests.adapters.lerobot_arm import made


@pytest.fixture
def foot(tmp_path, monkeypatch):
    foot = Foot(tmp_path / "pedal")
    monkeypatch.setattr(session, "Pace", lambda hz: foot)
    made.clear()
    return foot


def command(bundle, foot, *more):
    devices = ["--robot.type=sim_arm", "--teleop.type=sim_leader", f"--pedal.device={foot.path}"]
    folders = [f"--{kind}.calibration_dir={bundle.parent}" for kind in ("robot", "teleop")]
    return main([*devices, *folders, f"--policy={bundle}", *more])


def test_a_whole_session_and_then_its_actor_alone(serve, foot, tmp_path, capsys):
    bundle = write_bundle(tmp_path / "arm")
    server = serve(bundle)
    desk = nudge.Operator(server.address)
    handovers = []

    def script():
        for ending in ("success", "discard", "failure"):
            foot.tap("next")
            yield 12
            handovers.append(foot.tick)
            yield from foot.correct(made["sim_leader"], 20)
            handovers.append(foot.tick)
            yield 5
            foot.tap(ending)
            yield 2
            yield from foot.correct(made["sim_leader"], 10, by=-1)
        foot.tap("next")
        yield 100

    foot.script = script()
    flags = ["--task=reach", f"--server={server.address}", "--episode_time_s=3"]
    assert command(bundle, foot, *flags, "--num_episodes=3") == 0
    steps = np.abs(np.diff(made["sim_arm"].asked, axis=0)).max(axis=1)
    assert max(steps[tick - 1] for tick in handovers) <= MAX_STEP + 1e-4
    assert not any(device.is_connected for device in made.values())
    assert not made["sim_leader"].stiff
    episodes = [(e.outcome, e.human_ticks) for e in desk.list_episodes("reach")]
    assert episodes == [("success", 22), ("aborted", 22), ("failure", 22), ("timeout", 0)]

    version = desk.wait("reach").latest_version
    assert version > 0
    desk.pull("reach", version, tmp_path / "actor")
    server.close()
    foot.script, foot.resume = iter([100]), 0
    foot.tap("next")
    flags = [f"--actor={tmp_path / 'actor'}", "--episode_time_s=2", "--num_episodes=1"]
    assert command(bundle, foot, *flags) == 0
    assert f"POLICY | version {version}" in capsys.readouterr().out


def test_sigterm_parks_the_arm_and_loses_no_tick(serve, foot, tmp_path):
    bundle = write_bundle(tmp_path / "arm")
    server = serve(bundle)

    def script():
        foot.tap("next")
        yield 15
        signal.raise_signal(signal.SIGTERM)

    foot.script = script()
    assert command(bundle, foot, "--task=reach", f"--server={server.address}") == 130
    assert not any(device.is_connected for device in made.values())
    assert made["sim_arm"].off_at == {"pan.pos": 30, "lift.pos": -20}
    (episode,) = nudge.Operator(server.address).list_episodes("reach")
    assert (episode.outcome, episode.ticks) == ("aborted", 15)


def test_an_arm_that_cannot_be_parked_is_disconnected_with_its_motors_on(serve, foot, tmp_path):
    bundle = write_bundle(tmp_path / "arm")
    server = serve(bundle)

    def script():
        foot.tap("next")
        yield from foot.correct(made["sim_leader"], 20)
        with broken(made["sim_arm"], "send_action", ConnectionError()):
            signal.raise_signal(signal.SIGHUP)
            yield 100

    foot.script = script()
    assert command(bundle, foot, "--task=reach", f"--server={server.address}") == 130
    assert not made["sim_arm"].is_connected
    assert made["sim_arm"].off_at is None


def test_a_bundle_with_no_action_kinds_runs_with_its_fingerprint(serve, foot, tmp_path):
    bundle = write_bundle(tmp_path / "arm", action_kinds=None)
    server = serve(bundle)

    def script():
        foot.tap("next")
        yield from foot.correct(made["sim_leader"], 20)
        foot.tap("success")
        yield 1

    foot.script = script()
    assert command(bundle, foot, "--task=t", f"--server={server.address}", "--num_episodes=1") == 0
    assert nudge.Operator(server.address).wait("t").targets > 0


def test_lerobots_so101_fits_by_name_and_its_leader_counts_as_motorised(tmp_path):
    bundle = nudge.Bundle.read(write_bundle(tmp_path / "arm"))
    where = {"port": str(tmp_path / "absent"), "calibration_dir": tmp_path}
    names = {f"shoulder_{joint}": joint for joint in JOINTS}
    follower = SO101Follower(SO101FollowerConfig(**where))
    with pytest.raises(nudge.Error, match="shoulder_pan"):
        Follower(follower, bundle, {})
    Follower(follower, bundle, names)
    assert Leader(SO101Leader(SO101LeaderConfig(**where)), bundle, names).motorised


@pytest.mark.parametrize(
    ("changes", "flags", "says"),
    [
        (
            {"action_kinds": None, "action_names": ["a", "b"], "relative": None},
            ["--task=t"],
            "--action_kinds",
        ),
        ({}, ["--task=t", "--action_kinds=sideways"], "position or delta"),
        ({}, ["--task=t", "--rename_map={pan.pos: yaw.pos}"], "lack ['pan.pos']"),
        ({}, ["--task=t", "--pedal.keys=takeover=banana"], "no key 'banana'"),
        ({}, ["--task=t", "--episode_time_s=soon"], "episode_time_s"),
        ({}, [], "--task"),
    ],
)
def test_a_mistake_is_one_line_before_any_motor_is_on(foot, tmp_path, capsys, changes, flags, says):
    assert command(write_bundle(tmp_path / "arm", **changes), foot, *flags) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert says in line
    assert not made


def test_a_checkpoint_is_held_to_the_rig_before_its_model_loads(trained, foot, tmp_path, capsys):
    def refused(*flags):
        devices = ["--robot.type=sim_arm", "--teleop.type=sim_leader", "--pedal.device=terminal"]
        devices += [f"--{kind}.calibration_dir={tmp_path}" for kind in ("robot", "teleop")]
        assert main([*devices, f"--policy.path={checkpoint}", "--task=t", *flags]) == 1
        assert not made
        assert not task_folders.root().exists()
        return capsys.readouterr().err.splitlines()[-1]

    checkpoint, free, told = trained("smolvla"), "--listen=127.0.0.1:0", "--instruction=pose"
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert "--server" in refused(f"--listen=127.0.0.1:{busy.getsockname()[1]}")
    assert "--instruction" in refused(free)
    assert "--action_kinds" in refused(free, told)
    assert "lack ['joint_0'" in refused(free, told, "--action_kinds=position")
    assert "as --policy" in refused(free, told, "--worker=127.0.0.1:1")


def test_the_help_gives_nudges_flags_and_not_those_of_every_device(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    said = capsys.readouterr().out
    assert "The time limit of an episode" in said
    assert len(said.splitlines()) < 200


def test_no_tasks_name_leaves_the_folder_of_tasks():
    folders = {task_folders.folder_of(name) for name in ("..", "../a", "/a", "%2Fa", ".")}
    assert len(folders) == 5
    assert all(folder.resolve().parent == task_folders.root() for folder in folders)
    assert task_folders.folder_of("cafe\u0301 ") == task_folders.folder_of("caf\u00e9")


def test_it_plans_in_the_background_when_asked(serve, foot, tmp_path, capsys):
    bundle = write_bundle(tmp_path / "arm")
    server = serve(bundle)

    def script():
        foot.tap("next")
        while len({tuple(action) for action in made["sim_arm"].asked}) < 20:
            time.sleep(0.001)  # simulated ticks take no time, and the planning thread needs some
            yield 1
        foot.tap("success")
        yield 1

    foot.script = script()
    flags = ["--task=reach", f"--server={server.address}", "--num_episodes=1"]
    assert command(bundle, foot, *flags, "--background=true") == 0
    assert re.search(r"POLICY.* delay [1-9]", capsys.readouterr().out)

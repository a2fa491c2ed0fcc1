"""Learning never stops in silence, and one bad frame stops nothing else."""

import dataclasses
import threading

import numpy as np
import pytest

import nudge
from client.examples.camera_policy import CameraPolicy
from nudge.worker import write_bundle
from tests.support.commands import run
from tests.support.database import sql
from tests.support.linear_policy import play
from tests.support.polling import eventually
from tests.support.threaded_worker import threaded_worker


class Fragile(CameraPolicy):
    """Has its `fault` on a black frame, or on every frame once it is `broken`."""

    fault, broken = "", False

    def __init__(self):
        super().__init__()
        self.may_encode = threading.Event()
        self.may_encode.set()

    def encode(self, seen):
        self.may_encode.wait()
        context, features = super().encode(seen)
        black = seen.images["top"].max() == 0
        if self.broken or (black and self.fault == "raises"):
            raise RuntimeError("cannot normalise this frame")
        if black and self.fault == "features":
            features[0] = np.nan
        return context * (np.nan if black and self.fault == "velocity" else 1), features


@pytest.fixture
def rig(serve, tmp_path):
    adapter = Fragile()
    bundle = write_bundle(adapter, tmp_path / "slider")
    with threaded_worker(adapter, bundle) as worker:
        server = serve(bundle.folder, "--worker", worker)
        desk = nudge.Operator(server.address)
        desk.start_session("slide", "slider", instruction="go to blue", schedule="corrections")
        with nudge.Robot(server.address, task="slide", policy=bundle) as robot:
            yield adapter, server, desk, robot
        adapter.may_encode.set()


def correct(robot, ticks=20, black=()):
    def observe(tick):
        frame = np.full((16, 16, 3), 0 if tick in black else 90, np.uint8)
        return {"state": [tick / 100, 0], "top": frame}

    play(robot, "h" * ticks, [0.05, 0], state=observe)


@pytest.mark.parametrize("fault", ["raises", "features", "velocity"])
def test_a_frame_on_which_the_policy_fails_costs_one_window_until_it_is_repaired(rig, fault):
    adapter, _, desk, robot = rig
    adapter.fault = fault
    correct(robot, black=[8, 19])
    correct(robot)
    status = desk.wait("slide")
    assert (status.targets, status.pedal.taught, status.pedal.unusable) == (38, 38, 2)
    assert status.latest_version > 0
    assert "episode 1 has 2 ticks under the pedal skipped because the policy" in status.problem
    robot.sync()
    assert robot.status.problem == status.problem

    adapter.fault = ""
    desk.stop_session("slide")
    desk.start_session("slide")
    status = desk.wait("slide")
    assert (status.targets, status.pedal.taught, status.problem) == (40, 40, "")


def test_a_policy_that_fails_on_everything_loses_no_correction_and_all_are_told(rig):
    adapter, _, desk, robot = rig
    adapter.broken = True
    correct(robot)
    eventually(lambda: "learning is stuck at episode 1" in robot.status.problem)
    assert "cannot normalise" in desk.status("slide").problem
    adapter.broken = False
    eventually(lambda: desk.status("slide").pedal.taught == 20)
    eventually(lambda: robot.status.problem == "")


def test_learning_that_is_far_behind_names_the_episode_that_waits(rig):
    adapter, server, desk, robot = rig
    adapter.may_encode.clear()
    correct(robot)
    assert desk.status("slide").problem == ""
    sql(server.data / "nudge.db", "UPDATE episodes SET heard = heard - 60")
    sql(server.data / "nudge.db", "UPDATE sessions SET started = started - 60")
    eventually(lambda: "behind: the corrections of episode 1 are" in robot.status.problem)
    adapter.may_encode.set()
    assert desk.wait("slide").problem == ""


def test_a_long_takeover_of_a_large_policy_is_counted_whole_though_it_is_thinned(rig):
    _, _, desk, robot = rig
    correct(robot, ticks=301)
    status = desk.wait("slide")
    assert status.targets < 100
    assert status.pedal.taught == sum(dataclasses.astuple(status.pedal)) == 301


def contradict(robot, ticks):
    """The first held-out correction asks for zero noise, and all others for far more."""
    script = "h" * 15 + "n" + "h" * ticks
    play(robot, script, lambda tick: [0, 0] if 11 <= tick < 15 else [3, 3], outcome="failure")


def test_a_withheld_actor_is_reported_everywhere_until_the_cause_is_discarded(lab, serve):
    lab = lab()
    lab.desk.stop_session("reach")
    contradict(lab.robot, 60)
    lab.desk.start_session("reach")
    waited = run("nudge", "--server", lab.server.address, "session", "wait", "reach")
    assert (
        "is withheld: its error is very large on 1 of 4 held-out corrections, as in episode 1"
        in waited
    )
    eventually(lambda: "withheld" in lab.robot.status.problem)
    lab.server.close()
    serve(lab.policy.bundle.folder, "--listen", lab.server.address)
    desk = nudge.Operator(lab.server.address)
    assert "withheld" in desk.status("reach").problem
    desk.discard("reach", 1)
    assert desk.wait("reach").problem == ""


def test_one_outlier_among_eight_held_out_corrections_withholds_nothing(lab):
    lab = lab()
    lab.desk.stop_session("reach")
    contradict(lab.robot, 116)
    lab.desk.start_session("reach")
    status = lab.desk.wait("reach")
    assert (status.latest_version > 0, status.problem) == (True, "")

"""Looking back at an episode, and the previews that robots send for it."""

import numpy as np
import pytest

import nudge
from client.examples.camera_policy import CameraPolicy
from tests.support.camera_lab import CORRECTION, WORDS, camera_lab, record
from tests.support.commands import run
from tests.support.database import sql


@pytest.fixture
def lab(serve, tmp_path):
    with camera_lab(serve, tmp_path) as lab:
        lab.desk.start_session("slide", "slider", instruction=WORDS)
        yield lab


def spans(ranges):
    return [(one.what, one.first, one.ticks) for one in ranges]


def test_an_episode_shows_what_happened_and_whether_the_correction_took(lab):
    record(lab, "slide", "RpRp" + "h" * 12 + "uuRp")
    latest = lab.desk.wait("slide").latest_version
    detail = lab.desk.show_episode("slide", 1)
    assert spans(detail.control) == [("policy", 0, 4), ("human", 4, 14), ("policy", 18, 2)]
    assert spans(detail.untaught) == [("unusable", 16, 2)]
    assert spans(detail.versions) == [("0", 0, 20)]
    assert (detail.replans, detail.seconds[-1]) == ([0, 2, 18], pytest.approx(1.9))
    assert [action.values[5] for action in detail.actions] == pytest.approx(CORRECTION)

    compared = lab.desk.compare("slide", 1)
    assert (compared.version, compared.ticks) == (latest, [*range(16), 18, 19])
    frozen, adapted = (
        np.abs(np.transpose([one.values[4:16] for one in series]) - CORRECTION).mean()
        for series in (compared.frozen, compared.adapted)
    )
    assert adapted < 0.25 * frozen
    unlearned = lab.desk.compare("slide", 1, version=0)
    np.testing.assert_allclose(unlearned.adapted[0].values, compared.frozen[0].values, atol=1e-5)

    shown = lab.server.nudge("episode", "show", "slide", 1)
    assert (shown["replans"], shown["comparison"]["ticks"]) == (detail.replans, compared.ticks)
    text = run("nudge", "--server", lab.server.address, "episode", "show", "slide", 1)
    assert "policy 0-3, human 4-17, policy 18-19" in text
    assert "unusable 16-17" in text
    assert f"VERSION {latest}" in text
    lab.desk.discard("slide", 1)
    assert spans(lab.desk.show_episode("slide", 1).untaught) == [("discarded", 4, 14)]


def test_an_unaided_episode_has_previews_within_their_bandwidth(lab):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    with nudge.Robot(lab.server.address, task="slide", policy=lab.bundle) as robot:
        robot.begin_episode()
        for tick in range(30):
            seen = {"state": [0, 0], "top": nudge.encode_jpeg(noise) if tick % 2 else noise}
            robot.step(seen, [0, 0], capture_ns=tick * 10**8, views={"room": noise})
        with pytest.raises(nudge.Error, match="a view's name"):
            robot.step(seen, [0, 0], capture_ns=10**10, views={"two\nlines": noise})
        robot.end_episode(outcome="failure")
    cameras = lab.desk.show_episode("slide", 1).cameras
    assert {one.name: len(one.ticks) for one in cameras} == {"room": 13, "top": 13}
    ((largest,),) = sql(lab.server.data / "nudge.db", "SELECT max(length(jpeg)) FROM images")
    assert largest <= 12_000
    assert lab.desk.wait("slide").recovered == 0  # no preview is given to the policy

    record(lab, "slide", "Rppppppp", preview_hz=0)
    assert lab.desk.show_episode("slide", 2).cameras[0].ticks == [0]


def test_without_the_bundle_an_episode_is_shown_but_not_compared(lab, serve):
    record(lab, "slide", "Rphh")
    lab.server.close()
    shown = serve().nudge("episode", "show", "slide", 1)
    assert [action["name"] for action in shown["actions"]] == ["dx", "dy"]
    assert shown["comparison"] is None
    assert "needs policy 'slider'" in shown["problem"]


def test_a_worker_encodes_each_stored_observation_once(serve, tmp_path):
    encoded = []

    class Counting(CameraPolicy):
        def encode(self, seen):
            if seen.instruction == "count":
                encoded.append(float(seen.state[0]))
            return super().encode(seen)

    with camera_lab(serve, tmp_path, adapter=Counting) as lab:
        lab.desk.start_session("slide", "slider", instruction="count")
        record(lab, "slide", "Rppp" + "h" * 20)
        status = lab.desk.wait("slide")
    corrections = [state for state in encoded if state > 0]
    assert len(corrections) == len(set(corrections)) == status.targets == 20
    assert status.disk_bytes > 20 * 600  # the least that a JPEG takes

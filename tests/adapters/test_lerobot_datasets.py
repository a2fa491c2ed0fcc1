"""Recordings in and out, through LeRobot's own reader and writer, with video."""

import importlib.util
import shutil
import sqlite3

import numpy as np
import pytest
from safetensors.numpy import load_file

import nudge
from client.examples.camera_policy import CameraPolicy
from nudge.rig.cli import main
from nudge.worker import write_bundle
from tests.support.commands import refusal
from tests.support.threaded_worker import threaded_worker

if importlib.util.find_spec("lerobot") is None:
    pytestmark = pytest.mark.skip("LeRobot is absent; use `./run with lerobot`")
else:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

TICKS = 12
RENAME = '--rename_map={"observation.images.front": "observation.images.top"}'


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slider") / "bundle"
    write_bundle(CameraPolicy(), folder)
    return nudge.Bundle.read(folder)


@pytest.fixture
def server(serve, bundle):
    with threaded_worker(CameraPolicy(), bundle) as worker:
        server = serve(bundle.folder, "--worker", worker)
        server.desk = nudge.Operator(server.address)
        for task in ("slide", "again"):
            server.desk.start_session(task, "slider", instruction="slide to the blue square")
        yield server


def picture(frame):
    return np.full((64, 64, 3), (20 + 8 * frame, 40, 200), np.uint8)


def action(frame):
    return np.float32([0.05 + 0.002 * frame, -0.03])


def record(folder, spec, flag=None, fps=None, joints=None):
    """Two episodes, of which the second succeeds. Its joints are in the other order."""
    features = {
        "observation.state": {"dtype": "float32", "shape": (2,), "names": spec.state_names[::-1]},
        "action": {"dtype": "float32", "shape": (2,), "names": joints or spec.action_names[::-1]},
        "observation.images.front": {
            "dtype": "video",
            "shape": (64, 64, 3),
            "names": ["height", "width", "channels"],
        },
        "next.reward": {"dtype": "float32", "shape": (1,), "names": None},
    }
    kind = "bool" if flag == "intervention" else "float32"
    features |= {flag: {"dtype": kind, "shape": (1,), "names": None}} if flag else {}
    dataset = LeRobotDataset.create("local/made", fps or round(spec.control_hz), features, folder)
    for frame in range(2 * TICKS):
        dataset.add_frame(
            {
                "observation.state": np.float32([0.5, frame / 100]),
                "action": action(frame)[::-1].copy(),
                "observation.images.front": picture(frame),
                "next.reward": np.float32([frame == 2 * TICKS - 1]),
                "task": "slide",
            }
            | ({flag: np.array([frame % TICKS >= 7], kind)} if flag else {})
        )
        if frame % TICKS == TICKS - 1:
            dataset.save_episode(parallel_encoding=False)
    dataset.finalize()
    return folder


def command(server, *arguments):
    return main([*map(str, arguments), "--server", server.address])


@pytest.mark.parametrize("flag", [None, "intervention", "complementary_info.is_intervention"])
def test_an_import_teaches_and_a_second_adds_nothing(server, bundle, tmp_path, capsys, flag):
    made = record(tmp_path / "made", bundle.spec, flag)
    for _ in range(2):
        assert (
            command(
                server, "import", "slide", made, RENAME, *([] if flag else ["--demonstrations"])
            )
            == 0
        )
    assert capsys.readouterr().out.endswith("2 episodes with 24 ticks, 24 of them already stored\n")
    human = 5 if flag else TICKS
    episodes = [(e.outcome, e.ticks, e.human_ticks) for e in server.desk.list_episodes("slide")]
    assert episodes == [("failure", TICKS, human), ("success", TICKS, human)]
    status = server.desk.wait("slide")
    assert status.targets == 2 * human
    assert status.recovered == (2 * -(-7 // bundle.spec.execute) if flag else 0)

    database = sqlite3.connect(server.data / "nudge.db")
    for episode, tick, jpeg in database.execute("SELECT episode, tick, jpeg FROM images"):
        shown = picture((episode - 1) * TICKS + tick)
        assert np.abs(nudge.decode_jpeg(jpeg).astype(int) - shown).mean() < 4
    database.close()


def test_an_import_never_guesses_who_drove(server, bundle, tmp_path, capsys):
    unmarked = record(tmp_path / "unmarked", bundle.spec)
    assert command(server, "import", "slide", unmarked, RENAME) == 1
    assert "--demonstrations if a person did" in capsys.readouterr().err
    marked = record(tmp_path / "marked", bundle.spec, "intervention")
    assert command(server, "import", "slide", marked, RENAME, "--rollouts") == 1
    assert "'intervention' and --rollouts disagree in frame 7" in capsys.readouterr().err
    assert command(server, "import", "slide", unmarked, RENAME, "--rollouts") == 0
    status = server.desk.wait("slide")
    assert (status.ticks, status.human_ticks, status.targets) == (2 * TICKS, 0, 0)


@pytest.mark.parametrize("options", [[], ["--no-video"]])
def test_a_round_trip_keeps_every_tick(server, bundle, tmp_path, options):
    made = record(tmp_path / "made", bundle.spec, "intervention")
    assert command(server, "import", "slide", made, RENAME) == 0
    assert command(server, "export", "slide", tmp_path / "out", *options) == 0

    out = LeRobotDataset("local/out", tmp_path / "out")
    assert (out.num_episodes, len(out), out.fps) == (2, 2 * TICKS, bundle.spec.control_hz)
    frame = out[20]
    assert frame["action"].tolist() == action(20).tolist()
    assert (frame["task"], bool(frame["intervention"])) == ("slide to the blue square", True)
    pixels = frame["observation.images.top"].permute(1, 2, 0).numpy() * 255
    assert np.abs(pixels - picture(20)).mean() < 6

    assert command(server, "import", "again", tmp_path / "out") == 0
    for task in ("slide", "again"):
        server.desk.export_episodes(task, tmp_path / task)
    again, first = (load_file(tmp_path / task) for task in ("again", "slide"))
    for tensors in (again, first):  # the pictures have been compressed once more
        del tensors["jpeg"]
        tensors["pictures"] = tensors["pictures"][:, :3]
    np.testing.assert_equal(again, first)
    assert command(server, "import", "slide", tmp_path / "out") == 0
    assert server.desk.status("slide").episodes == 2
    assert command(server, "export", "slide", tmp_path / "out") == 1  # it never overwrites


def test_what_does_not_fit_is_refused_by_name(server, bundle, tmp_path, capsys):
    def refused(folder, *flags):
        capsys.readouterr()
        assert command(server, "import", "slide", folder, *flags) == 1
        return capsys.readouterr().err.splitlines()[-1]

    assert "frame rate is 12 fps" in refused(record(tmp_path / "fast", bundle.spec, fps=12), RENAME)
    other = record(tmp_path / "other", bundle.spec, joints=["elbow", "wrist"])
    assert f"lack {bundle.spec.action_names}" in refused(other, RENAME)
    assert "cameras lack ['top']" in refused(other)
    old = shutil.copytree(other, tmp_path / "an old one")
    (old / "meta/info.json").write_text('{"codebase_version": "v2.1"}')
    assert f"'--root={old}' '--repo-id=local/an old one' --push-to-hub=false" in refused(old)
    assert "no meta/info.json" in refused(tmp_path / "absent")
    assert "nudge-lerobot" in refusal("nudge", "--server", server.address, "import", "slide", other)
    shutil.rmtree(other / "videos")
    assert "cannot read all of" in refused(other, RENAME)
    assert server.desk.status("slide").ticks == 0

"""A custom policy that reads two earlier ticks, and whose output begins two rows in the past."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
import torch
from safetensors.numpy import save

import nudge
from nudge import _native
from nudge.worker import Adapter, WorkerPolicy, write_bundle
from tests.support.threaded_worker import threaded_worker

HORIZON, FIRST, ROWS, EXECUTE, SPREAD = 12, 2, 8, 4, 0.5


class Drifter(Adapter):
    """Row k of its output is 10·k, plus the oldest tick's state and brightness, plus SPREAD times
    its own noise. So an action shows which row it is, and which history was given."""

    def describe(self):
        return {
            "name": "drifter",
            "state_names": ["x"],
            "action_names": ["x.pos"],
            "cameras": ["top"],
            "control_hz": 10,
            "horizon": HORIZON,
            "history": 2,
            "first_row": FIRST,
            "unused_rows": HORIZON - FIRST - ROWS,
            "execute": EXECUTE,
            "sampler": {"method": "euler", "steps": 4, "t_noise": 0, "t_action": 1},
        }

    def encode(self, seen):
        ticks = (*seen.history, seen)
        features = torch.tensor([tick.state[0] + tick.images["top"].mean() for tick in ticks])
        return (features[0] + 10 * torch.arange(HORIZON))[:, None].float(), features

    def velocity(self, contexts, x, t):
        mean = torch.stack(list(contexts))
        return mean + (SPREAD - 1) * (x - t * mean) / (1 + t * (SPREAD - 1))

    def sample(self, seen, noise):
        return (self.encode(seen)[0] + SPREAD * noise)[FIRST : FIRST + ROWS]


def seen_at(tick):
    """Its state and brightness add up to 10 · tick + 20."""
    return {"state": [8.0 * tick], "top": np.full((8, 8, 3), 2 * tick + 20, np.uint8)}


def usual(tick):
    """The action at zero noise, however far into its chunk the tick is."""
    return 10.0 * tick + 20


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    bundle = write_bundle(Drifter(), tmp_path_factory.mktemp("drifter") / "bundle")
    with threaded_worker(Drifter(), bundle) as address:
        policy = WorkerPolicy(bundle, address)
        policy.address = address
        yield policy


@pytest.fixture
def lab(serve, policy):
    server = serve(policy.bundle.folder, "--worker", policy.address)
    desk = nudge.Operator(server.address)
    desk.start_session("t", "drifter", schedule="corrections")
    with nudge.Robot(server.address, task="t", policy=policy.bundle, seed=1) as robot:
        yield server, desk, robot


def stored(server, query):
    with closing(sqlite3.connect(server.data / "nudge.db")) as database:
        return database.execute(query).fetchall()


def test_a_chunk_and_its_noise_begin_at_the_first_row(policy):
    noise = np.zeros((HORIZON, 1), np.float32)
    noise[0] = 2
    seen = nudge.Observation([40], {"top": seen_at(5)["top"]}, [seen_at(3), seen_at(4)])
    chunk = policy.decode(seen, noise)
    assert chunk[:, 0] == pytest.approx([usual(5) + 1, *map(usual, range(6, 13))], abs=1e-3)
    assert policy.invert([seen], [chunk]).noise[0, :ROWS] == pytest.approx(noise[:ROWS], abs=0.02)
    assert policy.features(seen_at(5)).tolist() == [usual(5)] * 3
    with pytest.raises(nudge.Error, match="3 earlier ones but the policy takes 2"):
        policy.features(nudge.Observation([40], {"top": seen_at(5)["top"]}, [seen_at(3)] * 3))


def test_corrections_are_inverted_with_the_history_that_the_robot_saw(policy, lab):
    server, desk, robot = lab
    runner = nudge.Runner(robot, policy)
    robot.begin_episode()
    with pytest.raises(nudge.Error, match="camera 'top'"):
        robot.step([0], [0], control="neither")
    for tick in range(27):
        human = 12 <= tick < 21
        action = runner.act(seen_at(tick), human=human)
        sent = [usual(tick) + 0.5] if human else action
        robot.step(seen_at(tick), sent, human=human, capture_ns=tick * 10**8)
    robot.end_episode(success=True)
    robot.sync()
    status = desk.wait("t")
    assert (status.ticks, status.targets, status.unreachable, status.problem) == (27, 9, 0, "")

    with_images = [
        tick
        for (tick,) in stored(server, "SELECT tick FROM images WHERE NOT preview ORDER BY tick")
    ]
    assert with_images == [0, 2, 3, 4, 6, 7, 8, *range(10, 22), 23, 24, 25]
    for tick, rows, features, noise in stored(
        server, "SELECT tick, rows, features, noise FROM targets"
    ):
        assert rows == min(ROWS, 21 - tick)
        assert np.frombuffer(features, np.float32).tolist() == [usual(tick - k) for k in (2, 1, 0)]
        assert np.frombuffer(noise, np.float32)[:rows] == pytest.approx(1, abs=0.05)


def test_an_import_sends_the_images_of_each_windows_history(lab):
    server, desk, _ = lab
    ticks = np.arange(16)
    file = save(
        {
            "state": np.float32(8 * ticks[:, None]),
            "action": np.float32(usual(ticks)[:, None]),
            "control": np.where(ticks < 10, 2, 1),
            "episode": np.zeros(16, int),
        }
    )

    def images(tick):
        return {"top": nudge.encode_jpeg(seen_at(tick)["top"])}

    _native.import_tensors(_native.Operator(server.address), "t", file, images, lambda *done: None)
    assert desk.wait("t").targets == 6
    assert stored(server, "SELECT min(tick), count(*) FROM images") == [(8, 8)]
    ((features,),) = stored(server, "SELECT features FROM targets WHERE tick = 10")
    assert np.frombuffer(features, np.float32).tolist() == [usual(8), usual(9), usual(10)]


@pytest.mark.parametrize("pulled", [False, True], ids=["robot", "pulled actor"])
@pytest.mark.parametrize("delay", [0, 3])
def test_each_tick_runs_its_own_row_under_a_delay_and_after_a_takeover(policy, lab, pulled, delay):
    _, desk, robot = lab
    source = nudge.Actor.load(desk.pull("t", 0).file) if pulled else robot
    runner = nudge.Runner(source, policy, delay=delay)
    robot.begin_episode()
    for tick in range(30):
        human = tick < 3 or 15 <= tick < 17
        action = runner.act(seen_at(tick), human=human)
        if not human:  # another row or history would be off by 10, which is 20 deviations
            assert action[0] == pytest.approx(usual(tick), abs=5)
        robot.step(seen_at(tick), [usual(tick)], human=human, capture_ns=tick * 10**8)
    assert runner.status.fallbacks == 0
    with pytest.raises(nudge.Error, match="from 0 to 4"):
        nudge.Runner(source, policy, delay=5)


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"execute": ROWS + 1}, "'execute' must be a whole number from 1 to 8"),
        ({"first_row": HORIZON}, "'first_row' must be"),
        ({"runtime": "mlp"}, "need the runtime 'worker'"),
        ({"scaling": {"offset": [[0]] * 7, "scale": [[1]] * 7}}, "must have 8 rows"),
        ({"scaling": {"offset": [0], "scale": [1], "clip": 0}}, "'scaling.clip' must be above"),
        ({"first_row": FIRST + 1, "unused_rows": 1}, "where its own sampler gave"),
    ],
)
def test_a_bundle_whose_rows_do_not_add_up_is_refused(tmp_path, keys, says):
    with pytest.raises(nudge.Error, match=says):
        write_bundle(Drifter(), tmp_path / "bundle", **keys)

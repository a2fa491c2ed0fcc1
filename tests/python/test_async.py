import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import torch

import nudge
from nudge.bundle_files import write_bundle_files
from tests.support.commands import refusal, run

KEPT = 0.9**10


def write_bundle(folder, mixing):
    """8 rows of one action, relative to the state and in halves, with v = -mixing · x."""
    description = {
        "name": "linear",
        "runtime": "mlp",
        "horizon": 8,
        "execute": 4,
        "control_hz": 10,
        "state_names": ["x"],
        "action_names": ["goal"],
        "action_kinds": ["position"],
        "relative": {"goal": "x"},
        "scaling": {"offset": [0], "scale": [0.5]},
        "sampler": {"method": "euler", "steps": 10, "t_noise": 0, "t_action": 1},
        "mlp": {"weights": "weights.safetensors", "activation": "relu"},
    }
    weight = torch.cat([-mixing, torch.zeros(8, 2)], 1)
    weights = {"layers.0.weight": weight, "layers.0.bias": torch.zeros(8)}
    noise = torch.linspace(-1, 1, 64).view(8, 8, 1)
    actions = 0.5 * (torch.eye(8) - mixing / 10).matrix_power(10) @ noise
    check = {"state": torch.zeros(8, 1), "noise": noise, "actions": actions}
    return write_bundle_files(folder, description, check=check, weights=weights)


@pytest.fixture
def policy(tmp_path):
    return nudge.Policy(write_bundle(tmp_path / "linear", torch.eye(8)))


@pytest.fixture
def server(serve, policy):
    server = serve(policy.bundle.folder)
    nudge.Operator(server.address).start_session("reach", "linear")
    return server


@pytest.fixture
def robot(server, policy):
    with nudge.Robot(server.address, task="reach", policy=policy.bundle, seed=1) as robot:
        yield robot


def drive(runner, states):
    robot = runner.source
    robot.begin_episode()
    actions = []
    for tick, state in enumerate(states):
        actions.append(runner.act([state])[0])
        robot.step([state], actions[-1:], capture_ns=tick * 10**8)
    robot.end_episode(success=True)
    robot.sync()
    return np.array(actions)


def test_relative_actions_are_anchored_at_the_new_state(policy):
    committed = [[10.2], [10.3], [9.9]]
    plan = policy.continue_from([10], np.ones((8, 1)), committed)
    np.testing.assert_allclose(plan.chunk[:3], committed, atol=5e-3)
    np.testing.assert_allclose(plan.chunk[3:], 10 + 0.5 * KEPT, rtol=1e-6)
    assert (plan.calls, plan.fell_back) == (28, False)


@pytest.mark.parametrize(
    ("committed", "options", "cause"),
    [
        (np.zeros((5, 1)), {}, "over half the horizon"),
        (np.zeros((2, 2)), {}, "has shape"),
        ([[np.nan]], {}, "is nan"),
        ([[0]], {"solver": "best"}, "default, paper or none"),
        ([[0]], {"max_gap": np.nan}, "max_gap"),
    ],
)
def test_a_bad_prefix_is_refused(policy, committed, options, cause):
    with pytest.raises(nudge.Error, match=cause):
        policy.continue_from([0], np.zeros((8, 1)), committed, **options)


@pytest.mark.parametrize("delay", [0, 2, 4])
def test_the_log_explains_every_action(server, robot, policy, delay):
    with nudge.Runner(robot, policy, delay=delay) as runner:
        actions = drive(runner, 0.02 * np.arange(24))
    with closing(sqlite3.connect(f"file:{server.data}/nudge.db?mode=ro", uri=True)) as database:
        query = "SELECT tick, observation_tick, features, draw, noise FROM replans ORDER BY tick"
        replans = database.execute(query).fetchall()
    assert [tick - seen for tick, seen, *_ in replans] == [0] + 5 * [delay]
    for tick, seen, features, draw, noise in replans:
        state, draw, noise = (np.frombuffer(b, np.float32) for b in (features, draw, noise or draw))
        chunk, ran = policy.decode(state, noise[:, None])[:, 0], actions[seen : tick + 4]
        np.testing.assert_allclose(chunk[: len(ran)], ran, atol=5e-3)
        assert (noise != draw).tolist() == [row < tick - seen for row in range(8)]
    assert runner.status.fallbacks == runner.status.held_ticks == 0


def test_a_prefix_out_of_reach_is_counted_and_faded_from(robot, policy):
    with nudge.Runner(robot, policy, delay=3) as runner:
        actions = drive(runner, [0] + 7 * [40])
    assert runner.status.fallbacks >= 1
    assert np.diff(actions).max() < 12
    assert actions[-1] > 35


def test_a_script_may_end_with_a_background_runner_open(server, policy):
    script = f"""
import nudge
policy = nudge.Policy({str(policy.bundle.folder)!r})
robot = nudge.Robot({server.address!r}, task="reach", policy=policy.bundle)
runner = nudge.Runner(robot, policy, background=True)
robot.begin_episode()
while runner.act([0]) is None:
    pass
print(runner.status.chunks)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"1\n", b"")


def test_the_probe_tells_a_local_policy_from_one_that_averages_its_rows(policy, tmp_path):
    local = policy.locality(draws=64)
    assert [(row.rows, row.share, row.even) for row in local] == [(n, 1, n / 8) for n in (1, 2, 4)]
    assert local[2].response == pytest.approx(KEPT * 2**0.5, rel=0.1)
    averaging = write_bundle(tmp_path / "averaging", 10 * (torch.eye(8) - 1 / 8))
    table = run("nudge-server", "locality", "--policy", averaging, "--rows", 2)
    assert table.splitlines()[1].split()[:3] == ["2", "0.250", "0.250"]
    assert "from 1 to 8" in refusal("nudge-server", "locality", "--policy", averaging, "--rows", 9)

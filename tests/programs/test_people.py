"""What people do at a pedal or a keyboard, and getting the result out again."""

import contextlib
import os
import pty
import sqlite3
import subprocess
import termios

import numpy as np
from safetensors.numpy import load_file, save_file

from tests.support.commands import refusal, run


def test_a_hesitant_operators_pauses_are_stored_but_not_taught(serve):
    server = serve()
    server.nudge("session", "start", "t", "--policy", "pick-and-place", "--learn-from=corrections")
    server.nudge("actor", "pin", "t", 0)
    robot = ["nudge-sim", "robot", "--server", server.address, "--task", "t", "--fast"]
    run(*robot, "--hesitant", "--seed", 1, "--episodes", 12)
    server.nudge("session", "wait", "t")
    with contextlib.closing(sqlite3.connect(server.data / "nudge.db")) as database:
        rows = database.execute(
            "SELECT action, id IS NOT NULL FROM ticks LEFT JOIN targets USING (episode, tick)"
            " WHERE ticks.control = 1 ORDER BY episode, tick"
        ).fetchall()
    still = np.array([not np.frombuffer(action, np.float32)[:3].any() for action, _ in rows])
    taught = np.array([target for _, target in rows], bool)
    assert still.sum() > 600  # a minute's rest is among them
    assert taught[~still].all()
    beside_a_move = np.convolve(~still, np.ones(7), "same") > 0  # where the grip still changes
    assert not taught[~beside_a_move].any()
    assert taught[still].sum() < 0.02 * still.sum()


def test_a_wait_within_a_correction_is_taught_and_an_export_gives_every_tick_back(serve, tmp_path):
    server = serve()
    for task in ("t", "u"):
        server.nudge("session", "start", task, "--policy", "pick-and-place")
    export = ["nudge", "--server", server.address, "export"]
    assert "no episodes" in refusal(*export, "t", tmp_path / "out")

    # A lead-in, a move, a wait of three seconds, a move, and a hold that takes several pages.
    moving = np.repeat([0, 1, 0, 1, 0, 1], [8, 5, 30, 5, 2100, 7])
    tensors = {
        "state": np.random.default_rng(0).normal(0, 0.05, (len(moving), 9)).astype(np.float32),
        "action": np.outer(moving, [0.5, 0, 0, 0]).astype(np.float32),
        "control": np.repeat([1, 2, 1], [48, 2100, 7]).astype(np.uint8),
        "episode": np.repeat([0, 1], [2148, 7]).astype(np.int32),
        "outcome": np.uint8([3, 1]),
    }
    save_file(tensors, tmp_path / "in")
    server.nudge("import", "t", tmp_path / "in")
    assert server.nudge("session", "wait", "t")["targets"] == 5 + 30 + 5 + 7
    assert server.nudge("export", "t", tmp_path / "out")["ticks"] == len(moving)
    written = load_file(tmp_path / "out")
    np.testing.assert_equal({name: written[name] for name in tensors}, tensors)
    assert server.nudge("import", "t", tmp_path / "out")["new_ticks"] == 0

    first, second = server.nudge("episode", "list", "t")
    server.nudge("episode", "discard", "t", first["id"])
    server.nudge("episode", "relabel", "t", second["id"], "failure")
    assert server.nudge("export", "t", tmp_path / "out")["ticks"] == 7
    assert load_file(tmp_path / "out")["outcome"].tolist() == [2]


def test_the_keyboard_takes_over_the_simulated_robot(serve, tmp_path):
    keyboard, terminal = pty.openpty()
    settings = termios.tcgetattr(terminal)
    play = ["nudge-sim", "play", "--data", tmp_path, "--seed", "1"]
    with subprocess.Popen(play, stdin=terminal, stdout=subprocess.PIPE, text=True) as process:
        for shown, keys in (
            ("Enter starts", b"\n"),
            ("POLICY", b" \x1b[C\x1b[Asg"),
            ("YOU", b"q"),
        ):
            assert any(shown in line for line in process.stdout)
            os.write(keyboard, keys)
        assert "▀" in process.stdout.read()
    assert process.returncode == 0
    assert termios.tcgetattr(terminal) == settings

    serve().nudge("export", "pick-and-place", tmp_path / "out")
    played = load_file(tmp_path / "out")
    taken = played["action"][played["human"] == 1]
    assert np.sign(taken[:, :3]).tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, -1], *[[0, 0, 0]] * 3]
    assert taken[-1, 3] == -taken[0, 3]

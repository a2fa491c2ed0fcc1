import dataclasses
import json
import shutil
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
import torch

import nudge
from nudge import task_folders

STATE = np.arange(9, dtype=np.float32) / 8
ACTION = np.array([0.5, -0.25, 0, 1], np.float32)
TICK_NS = 100_000_000


def stored(server, query):
    with closing(sqlite3.connect(f"file:{server.data}/nudge.db?mode=ro", uri=True)) as database:
        return database.execute(query).fetchall()


def correct(robot, ticks=24):
    robot.begin_episode()
    for tick in range(ticks):
        robot.step(STATE, ACTION, human=True, capture_ns=tick * TICK_NS)
    robot.end_episode(success=True)
    robot.sync()


def test_a_correction_changes_what_the_robot_does(robot, desk, bundle, tmp_path):
    policy = nudge.Policy(bundle)

    def miss():
        robot.begin_episode()
        chunks = np.array([policy.decode(STATE, robot.noise(STATE)) for _ in range(16)])
        return np.mean((chunks - ACTION) ** 2)

    before = miss()
    correct(robot)
    status = desk.wait("stack")
    robot.sync()
    assert miss() < before / 2
    assert robot.status.version == status.running_version > 0

    pulled = desk.pull("stack", status.latest_version, tmp_path / "actor")
    actor = nudge.Actor.load(tmp_path / "actor", policy=bundle, seed=2)
    assert (actor.task, actor.version) == ("stack", pulled.version)
    assert actor.mean([[STATE] * 3] * 2).shape == (2, 3, 8, 4)
    assert (nudge.Actor.load(pulled.file, seed=2).draw(STATE) == actor.draw(STATE)).all()
    draws = np.array([actor.draw(STATE) for _ in range(1000)])
    np.testing.assert_allclose(draws.mean(0), actor.mean(STATE), atol=0.2)


def test_a_pulled_actor_gets_the_instruction_of_its_own_task(desk, bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for task in ("another", "stack"):
        folder = task_folders.folder_of(task)
        shutil.copytree(bundle.folder, folder / task_folders.BUNDLE)
        task_folders.save_instruction(folder, f"do {task}")
    desk.pull("stack", 0, tmp_path / "actor")
    found = task_folders.bundle_of(tmp_path / "actor")
    assert task_folders.instruction_beside(found) == "do stack"


def test_every_kind_of_array_is_stored_as_the_same_numbers(robot, server):
    tensor = torch.tensor(STATE)
    forms = [
        STATE.tolist(),
        STATE.astype(np.float16),
        STATE.astype(">f8"),
        STATE.astype(np.longdouble),
        STATE.repeat(2)[::2],
        STATE[::-1].copy()[::-1],
        np.frombuffer(STATE.tobytes(), np.float32),
        tensor[None],
        tensor.bfloat16(),
        tensor.double().requires_grad_(),
        nudge.Observation(tensor),
        {"state": STATE},
    ]
    robot.begin_episode()
    for tick, form in enumerate(forms):
        robot.step(form, ACTION, capture_ns=np.int64(tick * TICK_NS))
    robot.close()
    assert stored(server, "SELECT state FROM ticks") == [(STATE.tobytes(),)] * len(forms)


def test_control_reward_time_and_outcome_are_stored(robot, server, desk):
    robot.begin_episode()
    robot.step(STATE, ACTION, human=np.False_, capture_ns=5)
    robot.step(STATE, ACTION, human=1, reward=np.float32(0.5), capture_ns=6)
    robot.step(STATE, ACTION, control="neither", capture_ns=7)
    robot.end_episode(outcome="timeout", features=STATE, discard=True)
    robot.sync()
    rows = stored(server, "SELECT control, reward, capture_ns FROM ticks ORDER BY tick")
    assert rows == [(0, 0, 5), (1, 0.5, 6), (2, 0, 7)]
    [episode] = desk.list_episodes("stack")
    assert (episode.outcome, episode.discarded) == ("timeout", True)


def test_a_refused_call_names_its_cause_and_changes_nothing(robot, desk):
    with pytest.raises(nudge.Error, match="no episode is open") as refused:
        robot.noise(STATE)
    assert refused.value.code == "FAILED_PRECONDITION"
    robot.begin_episode()
    frame = np.zeros((8, 8, 3), np.uint8)
    for call, cause in [
        (lambda: robot.noise(STATE * np.nan), "is nan"),
        (lambda: robot.step(STATE.reshape(3, 3), ACTION), r"shape \[3, 3\]"),
        (lambda: robot.step(STATE, None), "real numbers"),
        (lambda: robot.step(STATE, ACTION * 1j), "real numbers"),
        (lambda: robot.step(STATE, [[1], [2, 3]]), "not an array"),
        (lambda: robot.step({"joints": STATE}, ACTION), "no key 'state'"),
        (lambda: robot.step({"state": STATE, "top": frame}, ACTION), "no camera 'top'"),
        (lambda: robot.step({"state": STATE, "top": frame / 255}, ACTION), "of uint8"),
        (lambda: robot.step(STATE, ACTION, control="pedal"), "policy, human or neither"),
        (lambda: robot.step(STATE, ACTION, human=True, control="policy"), "not both"),
        (lambda: robot.end_episode(), "success= or outcome="),
        (lambda: robot.end_episode(outcome="won"), "not 'won'"),
        (lambda: robot.sync(-1), "zero or more"),
    ]:
        with pytest.raises(nudge.Error, match=cause):
            call()
    robot.step(STATE, ACTION)
    robot.close()
    assert [(e.ticks, e.outcome) for e in desk.list_episodes("stack")] == [(1, "aborted")]


def test_a_seed_repeats_the_noise(robot, server, bundle):
    with nudge.Robot(server.address, task="stack", policy=bundle.folder, seed=1) as twin:
        robot.begin_episode()
        twin.begin_episode()
        assert (robot.noise(STATE) == twin.noise(STATE)).all()


def test_threads_that_share_a_robot_lose_no_tick(robot, desk):
    robot.begin_episode()
    for tick in range(10):
        robot.step(STATE, ACTION, capture_ns=tick * TICK_NS)

    def report():
        for _ in range(500):
            robot.step(STATE, ACTION)

    threads = [threading.Thread(target=report) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    robot.close()
    assert desk.status("stack").ticks == 2010


def test_the_operator_reports_what_the_command_does(robot, desk, server):
    correct(robot)
    robot.close()
    desk.wait("stack")
    [episode] = desk.list_episodes("stack")
    assert desk.relabel("stack", episode.id[:8], "failure").outcome == "failure"
    assert desk.discard("stack", episode.id).discarded
    assert desk.pin("stack", 0).pinned
    assert not desk.unpin("stack").pinned
    desk.wait("stack")
    assert desk.stop_session("stack").phase == "stopped"
    [status] = desk.list_sessions()
    assert vars(status).keys() == server.nudge("session", "status", "stack").keys()
    versions = [dataclasses.asdict(version) for version in desk.list_versions("stack")]
    assert json.dumps(versions, sort_keys=True) in json.dumps(
        server.nudge("actor", "list", "stack"), sort_keys=True
    )
    with pytest.raises(dataclasses.FrozenInstanceError):
        status.ticks = 0
    with pytest.raises(nudge.Error, match="unknown task") as refused:
        desk.status("other")
    assert refused.value.code == "NOT_FOUND"

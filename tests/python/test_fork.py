"""Forking a task keeps its corrections when the policy is replaced."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

import nudge
from nudge import task_folders
from nudge.rig import local
from tests.support.camera_lab import CORRECTION, WORDS, FineTuned, camera_lab, record
from tests.support.commands import refusal
from tests.support.database import sql
from tests.support.paths import DEMO_POLICY

PICTURES = """SELECT number, tick, camera, preview, jpeg FROM images JOIN episodes AS e
    ON e.id = episode JOIN tasks ON tasks.id = task WHERE name = ? ORDER BY 1, 2, 3"""


@pytest.fixture
def lab(serve, tmp_path):
    """Its task has three corrected episodes, of which one is relabelled and one discarded."""
    with camera_lab(serve, tmp_path) as lab:
        lab.desk.start_session("slide", "slider", instruction=WORDS)
        for script in ("RpRp" + "h" * 12, "Rppppp" + "h" * 8 + "uRp", "Rphhhh"):
            record(lab, "slide", script, view="room")
        lab.desk.relabel("slide", 2, "failure")
        lab.desk.discard("slide", 3)
        lab.status, lab.database = lab.desk.wait("slide"), lab.server.data / "nudge.db"
        lab.desk.stop_session("slide")
        yield lab


def labels(desk, task):
    return [(e.outcome, e.discarded, e.ticks, e.human_ticks) for e in desk.list_episodes(task)]


def test_a_fork_learns_from_every_correction_without_the_old_bundle(lab, serve, tmp_path):
    pictures = sql(lab.database, PICTURES, "slide")
    lab.server.close()
    with camera_lab(serve, tmp_path, adapter=FineTuned) as new:
        reports = []
        status = new.desk.fork("slide", "next", "fine-tuned", progress=lambda *r: reports.append(r))
        assert reports[-1][0] == reports[-1][1]
        assert (status.instruction, status.pedal) == (WORDS, lab.status.pedal)
        assert status.pedal.taught == 20
        assert labels(new.desk, "next") == labels(new.desk, "slide")
        assert not any(version.episodes for version in new.desk.list_versions("next"))
        assert sql(lab.database, "SELECT count(*) FROM images") == [(len(pictures),)]
        for episode, rows in ((1, slice(4, 16)), (2, slice(6, 14))):
            compared = new.desk.compare("next", episode)
            taught = [i for i, tick in enumerate(compared.ticks) if rows.start <= tick < rows.stop]
            actions = np.transpose([series.values for series in compared.adapted])[taught]
            assert np.abs(actions - CORRECTION).mean() < 0.04

        # The pictures outlive their own task, and a fork of a fork, for as long as they are needed.
        new.server.nudge("task", "fork", "next", "third", "--policy", "fine-tuned")
        cameras = new.desk.show_episode("slide", 2).cameras
        new.desk.delete_task("slide")
        for task in ("next", "third"):
            assert new.desk.show_episode(task, 2).cameras == cameras
            new.desk.stop_session(task)
            new.desk.delete_task(task)
        for table in ("images", "episodes", "tasks"):
            assert sql(lab.database, f"SELECT count(*) FROM {table}") == [(0,)]


def test_the_folder_of_a_fork_needs_nothing_from_its_source(lab, tmp_path):
    fork = tmp_path / "fork"
    task_folders.copy_database(lab.server.data, fork)  # while its server is running
    before = labels(lab.desk, "slide")
    lab.server.close()
    shutil.rmtree(lab.server.data)
    with local.server_to_read(fork) as address:
        assert labels(nudge.Operator(address), "slide") == before
        with local.server_to_read(fork) as second:
            assert second == address
    assert local.may_hold(fork, "slide")
    assert not local.may_hold(fork, "next")


def test_a_fork_does_not_explore_if_its_source_did_not(lab):
    lab.desk.start_session("slide", schedule="corrections")
    lab.desk.fork("slide", "next", "slider")
    assert sql(lab.database, "SELECT schedule FROM sessions WHERE stopped IS NULL") == [(1,), (1,)]


def test_a_fork_needs_the_same_joints_and_a_free_name(lab, serve):
    lab.server.close()
    server = serve(DEMO_POLICY)
    fork = ["nudge", "--server", server.address, "task", "fork", "slide"]
    assert "its state is [x, y], but" in refusal(*fork, "next", "--policy", "pick-and-place")
    assert "already a task 'slide'" in refusal(*fork, "slide", "--policy", "pick-and-place")
    assert "unknown policy" in refusal(*fork, "next", "--policy", "slider")
    assert sql(lab.database, "SELECT count(*) FROM tasks") == [(1,)]


def test_pictures_survive_an_export_and_an_import(lab, tmp_path):
    file = tmp_path / "episodes"
    lab.desk.export_episodes("slide", file)
    lab.desk.start_session("again", "slider", instruction=WORDS)
    assert lab.desk.import_episodes("again", file).new_ticks == 33
    kept = [row for row in sql(lab.database, PICTURES, "slide") if row[0] != 3]
    assert sql(lab.database, PICTURES, "again") == kept
    assert lab.desk.wait("again").pedal.taught == 20

    tensors = load_file(file)
    row, _, preview, begin, end = tensors["pictures"][0]
    assert (row, preview) == (0, 0)
    assert nudge.decode_jpeg(tensors["jpeg"][begin:end].tobytes()).shape == (48, 48, 3)


def test_importing_a_tasks_own_episodes_adds_nothing(lab, tmp_path):
    file, before = tmp_path / "episodes", labels(lab.desk, "slide")
    lab.desk.export_episodes("slide", file)
    assert lab.desk.import_episodes("slide", file) == nudge.ImportReport(2, 33, 0, 0)
    assert labels(lab.desk, "slide") == before


def test_an_export_needs_no_bundle(lab, serve, tmp_path):
    lab.desk.export_episodes("slide", tmp_path / "with")
    lab.server.close()
    desk = nudge.Operator(serve(DEMO_POLICY).address)
    desk.export_episodes("slide", tmp_path / "without")
    assert (tmp_path / "with").read_bytes() == (tmp_path / "without").read_bytes()
    with pytest.raises(nudge.Error, match="needs policy 'slider'"):
        desk.import_episodes("slide", tmp_path / "with")

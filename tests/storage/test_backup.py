import shutil
import threading

import pytest

import nudge
from tests.support.commands import refusal, run
from tests.support.database import sql
from tests.support.demo_robot import connect, play, teach
from tests.support.paths import DEMO_POLICY


@pytest.fixture
def backup(server, tmp_path):
    teach(server)
    server.nudge("backup", tmp_path / "backup.db")
    return tmp_path / "backup.db"


def test_a_backup_under_load_is_whole_and_has_all_that_was_acknowledged(server, tmp_path):
    done, file = threading.Event(), tmp_path / "backup.db"
    with connect(server) as robot:

        def keep_playing():
            while not done.is_set():
                play(robot, "Rppp" * 20)
                robot.sync()

        load = threading.Thread(target=keep_playing)
        load.start()
        try:
            for _ in range(3):
                stored = server.nudge("session", "status", "stack")["ticks"]
                assert nudge.Operator(server.address).backup(file) == file.stat().st_size
                assert sql(file, "PRAGMA integrity_check") == [("ok",)]
                assert sql(file, "SELECT count(*) FROM ticks")[0][0] >= stored
        finally:
            done.set()
            load.join()
    assert file.stat().st_mode & 0o077 == 0
    assert not [*tmp_path.glob("backup.db?*"), *server.data.glob("*copy*")]


def test_a_restored_server_is_as_it_was_and_learns_on(server, serve, backup):
    before = server.nudge("actor", "list", "stack")
    teach(server)
    assert "already has a database" in refusal("nudge", "restore", backup, "--data", server.data)
    server.close()
    shutil.rmtree(server.data)
    run("nudge", "restore", backup, "--data", server.data)
    server = serve()
    assert server.nudge("actor", "list", "stack") == before
    status = teach(server)
    assert status["episodes"] == 2
    assert status["latest_version"] >= len(before)
    assert server.nudge("actor", "list", "stack")[status["latest_version"]]["parent"] > 0


def test_a_backup_copied_over_a_crashed_database_ignores_its_log(server, serve, backup):
    teach(server)
    server.process.kill()
    server.close()
    assert (server.data / "nudge.db-wal").stat().st_size > 0
    shutil.copyfile(backup, server.data / "nudge.db")
    assert serve().nudge("session", "status", "stack")["episodes"] == 1
    assert sql(server.data / "nudge.db", "PRAGMA integrity_check") == [("ok",)]


def test_a_bad_backup_is_refused(server, backup, tmp_path):
    new = tmp_path / "new"
    live = server.data / "nudge.db"
    assert "not a file that `nudge backup`" in refusal("nudge", "restore", live, "--data", new)
    whole = backup.read_bytes()
    backup.write_bytes(whole[:-4096])
    assert "copy it again" in refusal("nudge", "restore", backup, "--data", new)
    backup.write_bytes(whole[:8192] + bytes(8192) + whole[16384:])
    run("nudge", "restore", backup, "--data", new)
    start = ["nudge-server", "--data", new, "--policy", DEMO_POLICY, "--listen", "127.0.0.1:0"]
    assert "backup is damaged" in refusal(*start, "--log-level", "error")


def test_a_backup_that_fails_replaces_nothing(server, backup):
    command = ["nudge", "--server", server.address, "backup"]
    assert "is a server's database" in refusal(*command, server.data / "nudge.db")
    assert "No such file" in refusal(*command, backup.parent / "absent/backup.db")
    before = backup.read_bytes()
    server.close()
    assert "cannot reach" in refusal(*command, backup)
    assert backup.read_bytes() == before
    assert not list(backup.parent.glob("backup.db?*"))

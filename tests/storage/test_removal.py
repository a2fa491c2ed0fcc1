import os
import pty
import subprocess

import pytest

import nudge
from tests.support.commands import refusal, run
from tests.support.database import sql
from tests.support.demo_robot import connect, play, teach
from tests.support.paths import DEMO_POLICY
from tests.support.polling import eventually


def rows_in(database):
    tables = sql(database, "SELECT name FROM sqlite_schema WHERE type = 'table'")
    names = [name for (name,) in tables if not name.startswith("sqlite_")]
    return {name: sql(database, f"SELECT count(*) FROM {name}")[0][0] for name in names}


def test_deleting_a_task_removes_all_of_it_and_nothing_else(server, tmp_path):
    teach(server)
    before = rows_in(server.data / "nudge.db")
    episodes = tmp_path / "episodes"
    run("nudge-sim", "record", "--episodes", 1, "--output", episodes)
    for _ in range(2):  # the second time under the name, and with the episode ids, of the first
        server.nudge("session", "start", "old", "--policy", "pick-and-place")
        assert server.nudge("import", "old", episodes)["new_ticks"] > 0
        teach(server, "old")
        server.nudge("actor", "pull", "old", "--output", tmp_path / "actor")
        server.nudge("session", "stop", "old")
        assert server.nudge("task", "delete", "old", "--yes")["episodes"] == 2
        assert rows_in(server.data / "nudge.db") == before


def test_deleting_needs_a_stopped_session_and_a_confirmation(server):
    command = ["nudge", "--server", server.address, "task", "delete", "stack"]
    assert "running session" in refusal(*command, "--yes")
    server.nudge("session", "stop", "stack")
    unattended = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "add --yes" in unattended.stderr
    keyboard, terminal = pty.openpty()
    for typed, tasks_left in ((b"y\n", 1), (b"stack\n", 0)):
        os.write(keyboard, typed)
        assert subprocess.run(command, stdin=terminal).returncode == tasks_left
        assert len(server.nudge("session", "list")) == tasks_left


def test_a_robot_is_told_that_its_task_was_deleted(server):
    robot = connect(server)
    server.nudge("session", "stop", "stack")
    server.nudge("task", "delete", "stack", "--yes")
    play(robot, "Rp")
    with pytest.raises(nudge.Error, match=r"has been deleted|unknown task"):
        robot.sync(timeout=2)


def test_a_deletion_that_a_crash_interrupted_is_finished(server, serve):
    teach(server)
    server.close()
    sql(server.data / "nudge.db", "UPDATE tasks SET deleted = 1")
    assert serve().nudge("session", "list") == []
    eventually(lambda: not any(rows_in(server.data / "nudge.db").values()))


def test_there_is_a_limit_on_tasks(server, serve):
    server.close()
    database = server.data / "nudge.db"
    sql(
        database,
        "WITH n(i) AS (SELECT 2 UNION SELECT i + 1 FROM n WHERE i < 1000)"
        " INSERT INTO tasks (name, policy, fingerprint, instruction) SELECT i, '', '', '' FROM n",
    )
    server = serve(DEMO_POLICY, "--log-level", "error")
    start = ["session", "start", "more", "--policy", "pick-and-place"]
    assert "limit of 1000 tasks" in refusal("nudge", "--server", server.address, *start)
    assert nudge.Operator(server.address).delete_task("2").task == "2"
    assert server.nudge(*start)["phase"] == "collecting"


def test_old_versions_lose_their_weights_unless_they_may_be_wanted(server, serve):
    teach(server)
    server.nudge("session", "stop", "stack")
    server.close()
    database = server.data / "nudge.db"
    sql(database, "DELETE FROM versions WHERE number > 1")
    sql(
        database,
        "WITH n(i) AS (SELECT 2 UNION SELECT i + 1 FROM n WHERE i < 130) INSERT INTO versions"
        " SELECT 1, i, i, origin, i - 1, 0, 0, made, file FROM n, versions WHERE number = 1",
    )
    # Versions 20 and 19 always succeed, and 130 and 10 never do.
    for version, episodes, won in ((130, 20, 0), (20, 5, 5), (19, 5, 5), (10, 20, 0)):
        sql(database, "INSERT INTO evidence VALUES (1, ?, ?, ?, 0, 0)", version, episodes, won)
    server = serve()
    desk = nudge.Operator(server.address)
    best = desk.pull("stack")
    desk.pull("stack", 5)
    desk.pin("stack", 6)
    assert not any(version.pruned for version in desk.list_versions("stack"))
    server.close()

    sql(database, "INSERT INTO evaluations VALUES (1, 7, 0, 0, 0, 0)")
    sql(database, "UPDATE versions SET made = made - 31 * 86400 WHERE number != 8")
    desk = nudge.Operator(serve().address)
    expected = {0, 5, 6, 7, 8, 19, 20, *range(31, 131)}
    eventually(lambda: {v.number for v in desk.list_versions("stack") if not v.pruned} == expected)
    assert len(desk.list_versions("stack")) == 131
    desk.unpin("stack")
    assert desk.pull("stack") == best
    for use in (desk.pull, desk.pin):
        with pytest.raises(nudge.Error, match="version 3 of task 'stack' was pruned"):
            use("stack", 3)


def test_a_busy_days_versions_are_thinned_to_a_bounded_size(server, serve):
    teach(server)
    server.nudge("session", "stop", "stack")
    server.close()
    database = server.data / "nudge.db"
    sql(database, "DELETE FROM versions WHERE number > 1")
    sql(database, "DELETE FROM fits WHERE version > 1")
    numbers = "WITH n(i) AS (SELECT 2 UNION SELECT i + 1 FROM n WHERE i < 9) "
    sql(
        database,
        numbers + "INSERT INTO versions SELECT 1, i, i, origin, i - 1, 0, 0, made, file"
        " FROM n, versions WHERE number = 1",
    )
    sql(database, numbers + "INSERT INTO fits SELECT 1, i, 0, 0, 0, 0, 0, 0, NULL, NULL FROM n")
    server = serve()
    desk = nudge.Operator(server.address)
    desk.pull("stack", 2)
    desk.pin("stack", 3)
    desk.unpin("stack")
    small = desk.status("stack").disk_bytes
    server.close()

    sql(database, "UPDATE versions SET file = zeroblob(50 << 20) WHERE number IN (6, 7, 8)")
    desk = nudge.Operator(serve().address)
    eventually(lambda: {v.number for v in desk.list_versions("stack") if v.pruned} == {1, 4, 5, 6})
    assert desk.status("stack").disk_bytes == pytest.approx(100 << 20, abs=small)

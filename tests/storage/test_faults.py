import resource
import shutil
import struct
import sys
from contextlib import closing

import pytest

import nudge
from tests.support.commands import refusal, run
from tests.support.database import sql
from tests.support.demo_robot import connect, play, teach
from tests.support.paths import DEMO_POLICY, ROOT
from tests.support.polling import eventually
from tests.support.server import Server, private_spool


def status(server, task="stack"):
    return server.nudge("session", "status", task)


def limit_files(server, size):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_full_disk_withholds_acknowledgements_says_why_and_recovers(server):
    with connect(server) as robot:
        limit_files(server, (server.data / "nudge.db-wal").stat().st_size)
        play(robot, "Rp" + "h" * 30)
        eventually(lambda: "File too large" in status(server)["problem"])
        assert robot.status.unacknowledged >= 32
        assert status(server)["ticks"] == 0
        assert nudge.Operator(server.address).pull("stack").version == 0
        limit_files(server, resource.RLIM_INFINITY)
        robot.sync()
    after = server.nudge("session", "wait", "stack")
    assert (after["ticks"], after["targets"]) == (32, 30)
    eventually(lambda: status(server)["problem"] == "")
    assert sql(server.data / "nudge.db", "PRAGMA integrity_check") == [("ok",)]


def test_a_failed_write_is_forgotten_even_if_nobody_repeats_it(server):
    limit_files(server, 0)
    stop = ["nudge", "--server", server.address, "session", "stop", "stack"]
    assert "File too large" in refusal(*stop)
    assert "nothing is acknowledged" in status(server)["problem"]
    limit_files(server, resource.RLIM_INFINITY)
    eventually(lambda: status(server)["problem"] == "")


NAN = struct.pack("f", float("nan"))
DAMAGE = {
    "short_state": "ticks SET state = x'00' WHERE tick = 12",
    "nan_action": f"ticks SET action = x'{NAN.hex() * 4}' WHERE tick = 5",
    "short_draw": "replans SET draw = x'0000'",
    "short_target": "targets SET noise = x'00' WHERE tick = 4",
    "nan_target": f"targets SET features = x'{NAN.hex() * 9}' WHERE tick = 11",
    "last_features": "episodes SET last_features = x'00000000'",
    "version": "versions SET file = zeroblob(length(file))",
}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """The data folder of a server that has learned from one episode, and its last status."""
    data = tmp_path_factory.mktemp("taught") / "data"
    with private_spool(), closing(Server(data, DEMO_POLICY)) as server:
        server.nudge("session", "start", "stack", "--policy", "pick-and-place")
        return data, teach(server)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_row_is_reported_and_stops_nothing(taught, serve, tmp_path, damage):
    data, before = taught
    sql(shutil.copytree(data, tmp_path / "data") / "nudge.db", "UPDATE " + DAMAGE[damage])
    server = serve()
    after = teach(server)
    assert after["latest_version"] > before["latest_version"]
    assert "damaged data was skipped" in after["problem"]
    assert nudge.Operator(server.address).pull("stack").file


def test_a_damaged_tick_costs_only_its_own_correction(server, serve):
    server.nudge("session", "stop", "stack")
    with connect(server) as robot:
        play(robot, "h" * 16)
    server.close()
    sql(server.data / "nudge.db", "UPDATE " + DAMAGE["nan_action"])
    server = serve()
    server.nudge("session", "start", "stack")
    after = server.nudge("session", "wait", "stack")
    assert after["targets"] == 15
    assert "tick 5: action[0] is nan" in after["problem"]


def test_a_damaged_pinned_version_gives_way_to_the_frozen_policy(server, serve, tmp_path):
    teach(server)
    server.nudge("actor", "pin", "stack", 1)
    server.close()
    sql(server.data / "nudge.db", "UPDATE versions SET file = x'00' WHERE number = 1")
    server = serve()
    assert status(server)["running_version"] == 0
    pull = [
        "nudge",
        "--server",
        server.address,
        "actor",
        "pull",
        "stack",
        "--output",
        tmp_path / "a",
    ]
    assert "version 1 of task 'stack' is damaged" in refusal(*pull)


def test_an_unreadable_task_stops_no_other_and_can_be_deleted(server, serve):
    server.nudge("session", "start", "broken", "--policy", "pick-and-place")
    server.nudge("session", "stop", "broken")
    server.close()
    sql(server.data / "nudge.db", "DELETE FROM versions WHERE task = 2")
    server = serve()
    assert teach(server)["latest_version"] > 0
    assert [bool(task["problem"]) for task in server.nudge("session", "list")] == [True, False]
    server.nudge("task", "delete", "broken", "--yes")
    assert len(server.nudge("session", "list")) == 1


CRASH = """
import os, sys, nudge
from tests.support.demo_robot import play
from tests.support.paths import DEMO_POLICY
robot = nudge.Robot(sys.argv[1], task="stack", policy=DEMO_POLICY)
play(robot, "Rp" + "h" * 20, outcome=None)
robot.sync()
os._exit(0)
"""


def test_a_crashed_robots_corrections_are_learned_and_its_episode_is_no_evidence(server):
    run(sys.executable, "-c", CRASH, server.address, cwd=ROOT)
    eventually(lambda: status(server)["targets"] == 20)
    assert server.nudge("session", "wait", "stack")["latest_version"] > 0
    assert [version["episodes"] for version in server.nudge("actor", "list", "stack")] == [0, 0]

"""What a robot keeps through its own crash, and through a full disk at either end."""

import functools
import os
import random
import resource
import subprocess
import sys
import time

import pytest

import nudge
from tests.support.commands import run
from tests.support.polling import eventually
from tests.support.proxy import Proxy


def correct(robot, ticks):
    robot.begin_episode()
    for tick in range(ticks):
        robot.step([0] * 9, [0] * 4, human=True, capture_ns=tick * 10**8)


def script(server, bundle, body):
    return f"""
import os, resource, time, nudge
robot = nudge.Robot({server.address!r}, task="stack", policy={str(bundle.folder)!r})
def correct(ticks):
    robot.begin_episode()
    for tick in range(ticks):
        robot.step([0] * 9, [0] * 4, human=True, capture_ns=tick * 10**8)
{body}
"""


def test_killed_robots_corrections_arrive_and_their_episodes_end_as_aborted(
    serve, server, desk, bundle, spool
):
    body = """
print(flush=True), input()
correct(20)
while robot.spool.unwritten:
    time.sleep(0.001)
os.kill(os.getpid(), 9)"""
    command = [sys.executable, "-c", script(server, bundle, body)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    twins = [subprocess.Popen(command, **pipes) for _ in range(2)]
    for twin in twins:
        twin.stdout.readline()
    server.close()
    for twin in twins:
        twin.communicate(b"\n", timeout=60)
    serve(bundle.folder, "--listen", server.address)
    nudge.Robot(server.address, task="stack", policy=bundle).close()
    episodes = nudge.Operator(server.address).list_episodes("stack")
    assert [(e.outcome, e.human_ticks) for e in episodes] == [("aborted", 20)] * 2
    assert not list(spool.iterdir())


def test_the_spool_is_in_the_state_folder_unless_it_is_moved(
    server, desk, bundle, tmp_path, monkeypatch
):
    def root(**options):
        with nudge.Robot(server.address, task="stack", policy=bundle, **options) as robot:
            return robot.spool.folder.parent

    assert root(spool=tmp_path / "here") == tmp_path / "here"
    monkeypatch.delenv("NUDGE_SPOOL")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    assert root() == tmp_path / "state/nudge/spool"
    monkeypatch.delenv("XDG_STATE_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert root() == tmp_path / ".local/state/nudge/spool"


def test_a_full_spool_disk_is_reported_and_stops_nothing(server, desk, bundle):
    body = """
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, resource.RLIM_INFINITY))
correct(100)
robot.sync()
print(robot.status.problem)
resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
while robot.status.problem:
    time.sleep(0.01)"""
    said = run(sys.executable, "-c", script(server, bundle, body), timeout=60)
    assert "in memory only" in said
    assert "File too large" in said
    assert desk.status("stack").human_ticks == 100


def test_a_long_outage_takes_disk_and_not_memory(server, desk, bundle):
    body = f"""
def resident():
    while robot.spool.unwritten:
        time.sleep(0.001)
    return int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize()
os.kill({server.process.pid}, 9)
correct(1000)
before = resident()
for _ in range(150):
    correct(1000)
    after = resident()
print(robot.spool.bytes, after - before, flush=True)
os._exit(0)"""
    spooled, grown = map(int, run(sys.executable, "-c", script(server, bundle, body)).split())
    assert spooled > 20e6
    assert grown < spooled / 4


def test_a_server_that_cannot_write_says_why_and_the_robot_recovers(
    serve, bundle, monkeypatch, capfd
):
    with monkeypatch.context() as patch:  # the server then ignores SIGXFSZ, as Python does
        patch.setattr(
            "subprocess.Popen", functools.partial(subprocess.Popen, restore_signals=False)
        )
        server = serve()
    desk = nudge.Operator(server.address)
    desk.start_session("stack", "pick-and-place")
    desk.stop_session("stack")
    with nudge.Robot(server.address, task="stack", policy=bundle) as robot:
        room = os.path.getsize(server.data / "nudge.db-wal")
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        correct(robot, 2000)
        eventually(lambda: "cannot store" in robot.status.problem)
        with pytest.raises(nudge.Error, match=r"cannot store.*records unsent"):
            robot.sync(1)
        assert not robot.status.connected
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        robot.sync()
        assert robot.status.lost_ticks == 0
        eventually(lambda: robot.status.problem == "")  # the server sends it once a second
    assert desk.status("stack").human_ticks == 2000
    assert capfd.readouterr().err.count("lost the server") == 1


def test_a_connection_that_goes_silent_is_reported_and_replaced(server, desk, bundle):
    with (
        Proxy(server.address) as proxy,
        nudge.Robot(proxy.address, task="stack", policy=bundle) as robot,
    ):
        proxy.pick(random.Random(0)).stalled_until = time.monotonic() + 300
        correct(robot, 20)
        eventually(lambda: "has not answered" in robot.status.problem)
        robot.sync(60)
        assert robot.status.problem == ""
    assert desk.status("stack").human_ticks == 20

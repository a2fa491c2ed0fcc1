"""Files, names and addresses as other editors, keyboards and systems write them."""

import json
import shutil
import socket
import subprocess

import numpy as np
import pytest
from safetensors.numpy import save_file

import nudge
from tests.support.commands import refusal, run
from tests.support.console import look, request
from tests.support.credentials import no_credentials  # noqa: F401
from tests.support.paths import DEMO_POLICY
from tests.support.proxy import Proxy

CAFE = "caf\u00e9"
SPELLINGS = [CAFE, "cafe\u0301", f"{CAFE} ", " cafe\u0301\u00a0"]


def save_as_notepad_does(file):
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))


@pytest.fixture
def access(tmp_path, monkeypatch):
    run("nudge-server", "access", "init", "--operator", "ada", "access", cwd=tmp_path)
    monkeypatch.setenv("NUDGE_CREDENTIALS", f"{tmp_path}/ada.credentials")
    return tmp_path / "access"


def test_a_byte_order_mark_and_crlf_change_nothing(serve, access, tmp_path):
    policy = shutil.copytree(DEMO_POLICY, tmp_path / "policy")
    settings = tmp_path / "nudge.toml"
    settings.write_text('access = "access"\nlog_level = "warn"\n')
    files = [file for file in access.rglob("*") if file.is_file()]
    for file in [*files, tmp_path / "ada.credentials", policy / "policy.json", settings]:
        save_as_notepad_does(file)
    server = serve(policy, "--config", settings)
    run("nudge-server", "access", "add", access, "--robot", "arm", cwd=tmp_path)
    server.nudge("session", "start", "stack", "--policy", "pick-and-place")
    with nudge.Robot(server.address, task="stack", policy=DEMO_POLICY) as robot:
        assert robot.status.connected


def test_utf16_is_refused_by_name(access):
    tokens = access / "tokens"
    tokens.write_text(tokens.read_text(), encoding="utf-16")
    assert "tokens is in UTF-16; save it as UTF-8" in refusal(
        "nudge-server", "access", "list", access
    )


def test_a_spool_is_sent_after_its_label_was_edited(serve, spool):
    server = serve()
    server.nudge("session", "start", "stack", "--policy", "pick-and-place")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        away = f"127.0.0.1:{closed.getsockname()[1]}"
        robot = nudge.Robot(
            away, task="stack", policy=DEMO_POLICY, connect_timeout=0, close_timeout=0
        )
        robot.begin_episode()
        robot.step([0] * 9, [0] * 4, human=True)
        with pytest.raises(nudge.Error, match="unsent"):
            robot.close()
        del robot
    (label,) = spool.glob("*/label")
    label.write_text(label.read_text().replace(away, f"{server.address} ").rstrip())
    save_as_notepad_does(label)
    with nudge.Robot(server.address, task="stack", policy=DEMO_POLICY) as robot:
        robot.sync()
    assert server.nudge("session", "status", "stack")["human_ticks"] == 1


def test_every_spelling_of_a_name_is_one_task_at_every_entry(serve, tmp_path):
    server = serve()
    desk = nudge.Operator(server.address)
    assert desk.start_session(SPELLINGS[-1], "pick-and-place").task == CAFE
    episodes = tmp_path / "episodes"
    tensors = {"state": np.zeros((3, 9), np.float32), "action": np.zeros((3, 4), np.float32)}
    save_file(tensors | {"episode": np.zeros(3, np.int64), "human": np.ones(3, np.uint8)}, episodes)
    for name in SPELLINGS:
        assert server.nudge("session", "stop", name)["task"] == CAFE
        assert request(server, "/api/start", {"task": name, "policy": "pick-and-place"})[0] == 200
        assert look(server, name)["status"]["task"] == CAFE
        desk.import_episodes(name, episodes)
        with nudge.Robot(server.address, task=name, policy=DEMO_POLICY, name="arm"):
            assert "arm" in desk.status(CAFE).robots
    assert [(status.task, status.episodes) for status in desk.list_sessions()] == [(CAFE, 1)]


def test_a_spool_is_sent_by_a_robot_that_spells_its_task_differently(serve, spool):
    server = serve()
    server.nudge("session", "start", CAFE, "--policy", "pick-and-place")
    with Proxy(server.address, kilobits=100_000) as link:
        robot = nudge.Robot(link.address, task=SPELLINGS[1], policy=DEMO_POLICY, close_timeout=0)
        link.dead.set()
        robot.begin_episode()
        robot.step([0] * 9, [0] * 4, human=True)
        with pytest.raises(nudge.Error, match="unsent"):
            robot.close()
        del robot
    (label,) = spool.glob("*/label")
    label.write_text(label.read_text().replace(link.address, server.address))
    with nudge.Robot(server.address, task=CAFE, policy=DEMO_POLICY) as robot:
        robot.sync()
    assert server.nudge("session", "status", CAFE)["human_ticks"] == 1


def test_a_servers_name_is_looked_up_by_the_system(serve, access, tmp_path, monkeypatch):
    """The library stands in for an mDNS module, which only the system's resolver would load."""
    source, library = tmp_path / "mdns.cc", tmp_path / "mdns.so"
    source.write_text("""
#include <dlfcn.h>
#include <netdb.h>
#include <string.h>
int getaddrinfo(const char* name, const char* port, const addrinfo* hints, addrinfo** found) {
  const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
  if (strcmp(name, "127.0.0.1") == 0 || hints->ai_flags & AI_NUMERICHOST) {
    return real(name, port, hints, found);
  }
  if (strcmp(name, "lab.local") != 0) return EAI_NONAME;
  const int failed = real("::1", port, hints, found);  // first, though nothing listens there
  return failed ? failed : real("127.0.0.1", port, hints, &(*found)->ai_next);
}
""")
    subprocess.run(["c++", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
    server = serve(DEMO_POLICY, "--access", access)
    address = server.address.replace("127.0.0.1", "lab.local")
    monkeypatch.setenv("LD_PRELOAD", str(library))
    run("nudge", "--server", address, "session", "start", "stack", "--policy", "pick-and-place")
    run("example-robot", address, "stack", DEMO_POLICY)
    status = run("nudge", "--server", address, "--json", "session", "status", "stack")
    assert json.loads(status)["episodes"] == 1
    unknown = address.replace("lab", "other")
    assert "cannot look up 'other.local'" in refusal(
        "nudge", "--server", unknown, "session", "list"
    )

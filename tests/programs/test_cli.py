import json
import shutil
import socket
import subprocess

import grpc
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests.support import readme
from tests.support.commands import refusal, run
from tests.support.paths import DEMO_POLICY, ROOT


@pytest.fixture
def server(serve):
    server = serve()
    server.nudge("session", "start", "stack", "--policy", "pick-and-place")
    return server


@pytest.fixture
def episodes(tmp_path):
    path = tmp_path / "episodes.safetensors"
    run("nudge-sim", "record", "--episodes", 2, "--output", path)
    return path


def test_import_learn_pull_and_apply(server, episodes, tmp_path):
    ticks = len(load_file(episodes)["state"])
    assert server.nudge("import", "stack", episodes)["new_ticks"] == ticks
    assert server.nudge("import", "stack", episodes)["new_ticks"] == 0
    status = server.nudge("session", "wait", "stack")
    assert (status["episodes"], status["targets"], status["pending"]) == (2, ticks, 0)

    actor, noise = tmp_path / "actor", tmp_path / "noise"
    untried = server.nudge("actor", "pull", "stack", "--output", actor)
    assert untried["version"] == 0
    assert "--latest" in untried["reason"]
    pulled = server.nudge("actor", "pull", "stack", "--latest", "--output", actor)
    assert pulled["version"] == status["latest_version"] > 0
    run("nudge", "actor", "apply", actor, "--input", episodes, "--output", noise)
    weights = load_file(actor)
    x = ((load_file(episodes)["state"] - weights["input.mean"]) * weights["input.gain"]).clip(
        -10, 10
    )
    for layer in range(3):
        x = x @ weights[f"layers.{layer}.weight"].T + weights[f"layers.{layer}.bias"]
        x = x.clip(0) if layer < 2 else x.clip(-8, 8)
    np.testing.assert_allclose(load_file(noise)["noise"], x.reshape(-1, 8, 4), atol=1e-4)


def test_numpys_default_types_import_as_the_same_episodes(server, episodes):
    server.nudge("import", "stack", episodes)
    types = {"state": float, "action": float, "human": bool, "episode": int, "success": bool}
    save_file({k: v.astype(types[k]) for k, v in load_file(episodes).items()}, episodes)
    assert server.nudge("import", "stack", episodes)["new_ticks"] == 0


def test_a_bad_file_is_refused_whole(server, episodes):
    tensors = load_file(episodes)
    command = ["nudge", "--server", server.address, "import", "stack", episodes]
    episodes.write_bytes(episodes.read_bytes()[:-9])
    assert "cut short" in refusal(*command)
    save_file({**tensors, "state": tensors["state"][:, :5].copy()}, episodes)
    assert "must be [any, 9]" in refusal(*command)
    tensors["action"][-1, 0] = np.inf
    save_file(tensors, episodes)
    assert "'action' holds inf" in refusal(*command)
    assert server.nudge("session", "status", "stack")["ticks"] == 0


def test_a_server_that_cannot_start_says_why(server, tmp_path):
    def start(data, listen, policy=DEMO_POLICY):
        return refusal("nudge-server", "--data", data, "--policy", policy, "--listen", listen)

    assert "Address already in use" in start(tmp_path / "other", server.address)
    assert "another nudge-server" in start(server.data, "127.0.0.1:0")
    assert "only loopback" in start(tmp_path / "other", "0.0.0.0:0")
    damaged = shutil.copytree(DEMO_POLICY, tmp_path / "damaged")
    (damaged / "weights.safetensors").write_bytes(b"version https://git-lfs")
    assert "weights.safetensors: not a safetensors" in start(tmp_path / "x", "127.0.0.1:0", damaged)
    (tmp_path / "other/nudge.db").write_text("no database " * 100)
    assert "not a database" in start(tmp_path / "other", "127.0.0.1:0")
    assert server.nudge("session", "list")[0]["phase"] == "collecting"


def test_any_name_is_just_text(server):
    name = '../Würfel "1"; DROP TABLE tasks; {0} %s'
    server.nudge("session", "start", name, "--policy", "pick-and-place")
    assert name in run("nudge", "--server", server.address, "session", "list")
    assert server.nudge("session", "stop", name)["task"] == name


def test_health_and_reflection_are_served(server):
    with grpc.insecure_channel(server.address) as channel:
        assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01"  # SERVING
        reflect = channel.stream_stream("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
        services = next(reflect(iter([b"\x3a\x00"])))  # list_services
    assert b"nudge.v1.OperatorService" in services
    assert b"nudge.v1.RobotService" in services


def test_the_example_and_the_simulated_robot_report_their_episodes(server):
    run("example-robot", server.address, "stack", DEMO_POLICY)
    assert server.nudge("session", "wait", "stack")["targets"] == 8
    robot = ["nudge-sim", "robot", "--server", server.address, "--task", "stack", "--fast"]
    run(*robot, "--episodes", 2, "--name", "sim")
    listed = server.nudge("episode", "list", "stack")
    assert [episode["robot"] for episode in listed[1:]] == ["sim", "sim"]
    relabelled = server.nudge("episode", "relabel", "stack", listed[0]["id"], "failure")
    assert relabelled["outcome"] == "failure"


def test_the_demo_fixes_the_policy(tmp_path):
    script, *words = readme.command("./run demo")
    result = json.loads(run(ROOT / script, *words, "--json", cwd=tmp_path))
    assert max(result["base"], result["zero_noise"]) <= 0.4
    assert result["final"] >= 0.8  # two robots race the learner, so runs differ
    assert result["human_ticks"] > 0
    assert "layers.2.weight" in load_file(result["actor"])


def test_a_typo_gets_a_suggestion(server):
    def typed(line):
        return refusal("nudge", "--server", server.address, *line.split())

    assert "did you mean 'session'?" in typed("sesion list")
    assert "did you mean 'status'?" in typed("session stauts stack")
    assert "did you mean 'session status'?" in typed("status stack")
    assert "did you mean 'stack'?" in typed("session status stak")
    assert "did you mean 'pick-and-place'?" in typed("session start new --policy pick_and_place")
    assert "did you mean" not in typed("session status fold")
    assert "one of the commands list, pull" in typed("actor")
    assert "see `nudge actor pull --help`" in typed("actor pull stack")
    assert "\n  nudge actor pin stack 12" in run("nudge", "actor", "pin", "--help")


def test_watch_prints_each_change_until_the_session_stops(server):
    command = ["nudge", "--server", server.address, "--json", "session", "watch", "stack"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as watch:
        assert json.loads(watch.stdout.readline())["phase"] == "collecting"
        server.nudge("session", "stop", "stack")
        assert [json.loads(line)["phase"] for line in watch.stdout] == ["stopped"]
    assert watch.returncode == 0


def test_a_command_waits_for_a_server_that_is_starting(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
    command = ["nudge", "--server", address, "session", "list"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as early:
        serve(DEMO_POLICY, "--listen", address)
        assert "no tasks yet" in early.communicate()[0]

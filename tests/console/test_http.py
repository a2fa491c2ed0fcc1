"""The console's listener: where it is, whom it lets in, and its metrics."""

import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from tests.support.commands import refusal, run
from tests.support.console import HOSTILE, connect, episode, look, request, start
from tests.support.paths import DEMO_POLICY, ROOT
from tests.support.server import Server


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def test_several_servers_each_get_a_console(tmp_path):
    with ExitStack() as stack:
        for name in ("one", "two"):
            server = Server(tmp_path / name, DEMO_POLICY, "--listen", free_address())
            stack.callback(server.close)
            start(server, name)
            assert look(server, name)["status"]["phase"] == "collecting"


def test_an_address_that_was_asked_for_is_used_or_refused(serve, tmp_path):
    address = free_address()
    assert serve(DEMO_POLICY, "--console", address).console == f"http://{address}"
    command = ["nudge-server", "--data", tmp_path / "second", "--policy", DEMO_POLICY]
    command += ["--listen", "127.0.0.1:0", "--console"]
    assert "another port with --console" in refusal(*command, address)
    assert "only loopback" in refusal(*command, "0.0.0.0:0")
    assert "write HOST:PORT" in refusal(*command, "7480")


def test_it_can_be_turned_off(serve):
    server = serve(DEMO_POLICY, "--console", "off")
    assert (server.console, server.nudge("session", "list")) == ("off", [])


def test_a_client_that_never_finishes_does_not_hold_up_a_stop(server):
    address = urlsplit(server.console)
    with socket.create_connection((address.hostname, address.port)) as slow:
        slow.sendall(b"GET / HTTP/1.1\r\n")
        assert request(server, "/healthz")[0] == 200
        server.process.terminate()
        with pytest.raises(ConnectionError):  # noqa: PT012
            for _ in range(60):
                slow.sendall(b"More: soon\r\n")
                time.sleep(0.5)
    assert server.process.wait() == 0


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.test"},
        {"Host": "127.0.0.1.evil.test:7480"},
        {"Host": "evil.test", "Origin": "http://evil.test"},
        {"Origin": "http://evil.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_can_neither_read_nor_drive_it(server, headers):
    for path in ("/api/tasks", "/api/task?task=stack", "/metrics"):
        assert request(server, path, headers=headers)[0] == 403
    assert request(server, "/api/start", {"task": "stack"}, headers)[0] == 403
    assert look(server)["status"]["phase"] == "stopped"


def test_a_tunnel_and_a_probe_are_let_in(server):
    for host in ("localhost:9000", "[::1]:9000", "LOCALHOST"):
        headers = {"Host": host, "Origin": f"http://{host}"}
        assert request(server, "/api/tasks", headers=headers)[0] == 200
    assert request(server, "/healthz", headers={"Host": "pod.test"})[::2] == (200, "ok\n")


def test_bad_input_is_refused_with_its_cause(server):
    for path, body, cause in [
        ("/api/pin", "{", "JSON object"),
        ("/api/pin", '{"task":' + "[" * 30_000 + "]" * 30_000 + "}", "JSON object"),
        ("/api/pin", {"task": "stack", "verison": 0}, "unknown field 'verison'"),
        ("/api/pin", {"task": "stack", "version": 0.5}, "'version' must be a whole number"),
        ("/api/pin", {"task": "stack", "version": 2**63}, "'version' must be a whole number"),
        ("/api/pin", {"task": "stack", "version": 9}, "has no version 9"),
        ("/api/pin", {"task": "stak"}, "did you mean 'stack'"),
        ("/api/stop", {"task": 1}, "'task' must be a string"),
        ("/api/stop", {"task": "stack"}, "no running session"),
        ("/api/start", {"task": "stack", "learn_from": "x"}, "corrections, reward or both"),
        ("/api/evaluate", {"task": "stack", "versions": [-1]}, "'versions' must be a list"),
        ("/api/label", {"task": "stack", "episode": "a"}, "either 'outcome' or 'discarded'"),
        ("/api/label", {"task": "stack", "episode": "a", "outcome": "x"}, "success, failure"),
        ("/api/task?task=stack&goal=nan", None, "'goal' must be"),
        ("/api/task?task=%ff", None, "not UTF-8"),
    ]:
        status, _, said = request(server, path, body)
        assert (status // 100, cause in said) == (4, True), said
    form = {"Content-Type": "text/plain"}
    assert request(server, "/api/start", {"task": "stack"}, form)[0] == 400
    assert request(server, "/api/start", " " * 100_000)[0] == 413


def test_each_token_opens_only_what_its_role_may(guarded, tmp_path):
    def statuses(token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        calls = [("/healthz", None), ("/", None), ("/metrics", None), ("/api/tasks", None)]
        calls.append(("/api/pull", {"task": "stack"}))
        certificate = tmp_path / "access/certificate.pem"
        return [request(guarded, *call, headers, certificate)[0] for call in calls]

    assert guarded.console.startswith("https://")
    assert statuses(guarded.tokens["ada"]) == [200, 200, 200, 200, 200]
    assert statuses(guarded.tokens["scraper"]) == [200, 200, 200, 403, 403]
    assert statuses(guarded.tokens["arm"]) == [200, 200, 403, 403, 403]
    assert statuses(None) == [200, 200, 401, 401, 401]
    run("nudge-server", "access", "revoke", tmp_path / "access", "ada")
    assert statuses(guarded.tokens["ada"]) == statuses(None)


def test_a_monitor_can_use_neither_grpc_nor_workers(guarded, tmp_path, monkeypatch):
    monkeypatch.setenv("NUDGE_CREDENTIALS", str(tmp_path / "scraper.credentials"))
    said = refusal("nudge", "--server", guarded.address, "session", "status", "stack")
    assert "monitor's token" in said
    assert "scraper" not in (tmp_path / "access/worker/tokens").read_text()


def test_metrics_count_what_is_stored_and_escape_names(server):
    start(server, HOSTILE)
    with connect(server, HOSTILE) as robot:
        for success in (True, False, False, False):
            episode(robot, success)
        text = request(server, "/metrics")[2]
    samples = dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))
    task = 'task="' + HOSTILE.replace("\\", "\\\\").replace('"', '\\"') + '"'
    assert samples["nudge_tasks"] == "2"
    assert samples[f"nudge_episodes_total{{{task}}}"] == "4"
    assert samples[f"nudge_robots{{{task}}}"] == "1"
    assert samples['nudge_session_running{task="stack"}'] == "0"
    assert text.count("# TYPE nudge_ticks_total counter\n") == 1
    manual = (ROOT / "docs/reference/commands.md").read_text()
    assert [name for name in samples if f"`{name.split('{')[0]}`" not in manual] == []

"""TLS and tokens through the programs. Every server here is reached only over loopback."""

import json
import select
import shutil
import socket
import ssl
import stat

import grpc
import pytest

import nudge
from tests.support.commands import refusal, run
from tests.support.credentials import no_credentials  # noqa: F401
from tests.support.paths import DEMO_POLICY
from tests.support.polling import eventually


@pytest.fixture
def access(tmp_path):
    holders = ["--operator", "ada", "--robot", "arm-1", "--robot", "arm-2"]
    run("nudge-server", "access", "init", *holders, "--host", "lab.test", "access", cwd=tmp_path)
    return tmp_path / "access"


@pytest.fixture
def become(tmp_path, monkeypatch):
    return lambda name: monkeypatch.setenv("NUDGE_CREDENTIALS", f"{tmp_path}/{name}.credentials")


@pytest.fixture
def server(serve, access, become):
    server = serve(DEMO_POLICY, "--access", access, "--listen", "0.0.0.0:0")
    server.address = server.address.replace("0.0.0.0", "127.0.0.1")
    become("ada")
    server.nudge("session", "start", "stack", "--policy", "pick-and-place")
    return server


def as_if_remote(address):
    """The kernel takes 0.0.0.0 for loopback, but a client does not."""
    return address.replace("127.0.0.1", "0.0.0.0")


def listing(address):
    return ["nudge", "--server", address, "session", "list"]


def test_no_other_address_is_served_without_tls_and_tokens(tmp_path):
    start = ["nudge-server", "--data", tmp_path / "data", "--policy", DEMO_POLICY, "--listen"]
    for address in ("0.0.0.0:0", "[::]:0"):
        assert "nudge-server access init" in refusal(*start, address)
    assert "nudge-server access init" in refusal(*start, "0.0.0.0:0", "--access", tmp_path)
    assert "only loopback" in refusal(*start, "0.0.0.0:0", "--access", "")


def test_a_robot_works_at_any_address_of_the_server_but_cannot_operate(server, become):
    become("arm-1")
    for host in ("localhost", "127.0.0.9", "0.0.0.0"):
        run("example-robot", server.address.replace("127.0.0.1", host), "stack", DEMO_POLICY)
    assert server.nudge("session", "status", "stack")["episodes"] == 3
    stopping = ["nudge", "--server", server.address, "session", "stop", "stack"]
    assert "'arm-1' has a robot's token" in refusal(*stopping)
    assert server.nudge("session", "status", "stack")["phase"] != "stopped"


def test_revoking_ends_that_robots_stream_and_no_other(server, access, become, tmp_path):
    desk = nudge.Operator(server.address)
    become("arm-2")
    with nudge.Robot(server.address, task="stack", policy=DEMO_POLICY, name="two") as kept:
        become("arm-1")
        robot = nudge.Robot(server.address, task="stack", policy=DEMO_POLICY, name="one")
        run("nudge-server", "access", "revoke", access, "arm-1")
        eventually(lambda: "revoked" in robot.status.problem)
        eventually(lambda: list(desk.status("stack").robots) == ["two"])
        kept.sync()
        with pytest.raises(nudge.Error, match="revoked"):
            robot.begin_episode()
        assert "arm-1" not in run("nudge-server", "access", "list", access)

        (tmp_path / "arm-1.credentials").unlink()
        run("nudge-server", "access", "add", access, "--robot", "arm-1", "--output", tmp_path)
        eventually(lambda: robot.status.connected)
        robot.close()


def test_a_damaged_list_of_tokens_is_an_outage_that_admits_nobody(server, access):
    with nudge.Robot(server.address, task="stack", policy=DEMO_POLICY) as robot:
        (access / "tokens").rename(access / "moved")
        eventually(lambda: "tokens cannot be read" in robot.status.problem)
        assert "tokens cannot be read" in refusal(*listing(server.address))
        robot.begin_episode()
        robot.end_episode(success=False)
        (access / "moved").rename(access / "tokens")
        robot.sync()


def test_each_failure_is_one_line_with_no_secret(server, become, tmp_path, monkeypatch, capfd):
    def said(address=server.address):
        line = refusal(*listing(address))
        assert "nudge-token" not in line
        return line

    run("nudge-server", "access", "init", tmp_path / "elsewhere", "--output", tmp_path)
    become("operator")
    assert "does not have the certificate" in said()
    with pytest.raises(nudge.Error, match="does not have the certificate"):
        nudge.Robot(server.address, task="stack", policy=DEMO_POLICY)
    become("absent")
    assert "absent.credentials: No such file" in said()

    become("ada")
    file = tmp_path / "ada.credentials"
    text = file.read_text()
    run("nudge-server", "access", "revoke", tmp_path / "access", "ada")
    assert "unknown or revoked" in said()
    file.write_text(text[:200])
    assert "not a whole credentials file" in said()
    file.chmod(0o644)
    assert "chmod 600" in said()
    monkeypatch.setenv("NUDGE_CREDENTIALS", text)
    assert "set it to the path" in said()

    monkeypatch.delenv("NUDGE_CREDENTIALS")
    assert "needs credentials" in said()
    with pytest.raises(nudge.Error, match="needs credentials"):
        nudge.Robot(server.address, task="stack", policy=DEMO_POLICY)
    assert "nudge-token" not in capfd.readouterr().err


def test_credentials_are_found_in_the_users_folder(server, tmp_path, monkeypatch):
    monkeypatch.delenv("NUDGE_CREDENTIALS")
    (tmp_path / "config/nudge").mkdir(parents=True)
    shutil.move(tmp_path / "ada.credentials", tmp_path / "config/nudge/credentials")
    assert "stack" in run(*listing(server.address))


def test_with_credentials_only_loopback_may_be_plain(serve, access, become):
    plain = serve()
    become("ada")
    assert plain.nudge("session", "list") == []
    assert "does not speak TLS" in refusal(*listing(as_if_remote(plain.address)))


def test_without_credentials_no_other_address_is_even_dialled():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = as_if_remote(f"127.0.0.1:{listener.getsockname()[1]}")
        assert "needs credentials" in refusal(*listing(address))
        assert select.select([listener], [], [], 0)[0] == []


def test_only_health_needs_no_token(server, access, tmp_path):
    def as_holder(name):
        token = json.loads((tmp_path / f"{name}.credentials").read_text())["token"]
        return [("authorization", f"Bearer {token}")]

    trust = grpc.ssl_channel_credentials((access / "certificate.pem").read_bytes())
    with grpc.secure_channel(server.address, trust) as channel:
        assert channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == b"\x08\x01"  # SERVING
        reflection = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"

        def code(method, metadata=None):
            call = channel.stream_unary(method)
            return call.future(iter([b"\x3a\x00"]), timeout=30, metadata=metadata).code()

        for method in ("OperatorService/GetSession", "RobotService/Connect", "LaterService/Move"):
            assert code(f"/nudge.v1.{method}") == grpc.StatusCode.UNAUTHENTICATED
        assert code(reflection) == grpc.StatusCode.UNAUTHENTICATED
        assert code(reflection, as_holder("arm-1")) == grpc.StatusCode.PERMISSION_DENIED
        assert code(reflection, as_holder("ada")) == grpc.StatusCode.OK


def test_the_certificate_has_the_names_that_a_browser_checks(server, access):
    context = ssl.create_default_context(cafile=access / "certificate.pem")
    context.set_alpn_protocols(["h2"])

    def shake_hands(name):
        with socket.create_connection(server.address.split(":")) as raw:
            context.wrap_socket(raw, server_hostname=name).close()

    for name in ("lab.test", "localhost", "127.0.0.1"):
        shake_hands(name)
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands("other.test")


def test_the_data_is_private_even_in_a_folder_that_is_not(serve, tmp_path):
    serve().close()
    data = tmp_path / "data"
    assert stat.S_IMODE(data.stat().st_mode) == 0o700
    data.chmod(0o755)
    (data / "nudge.db").chmod(0o644)
    serve().nudge("session", "start", "stack", "--policy", "pick-and-place")
    assert {stat.S_IMODE(file.stat().st_mode) for file in data.iterdir()} == {0o600}

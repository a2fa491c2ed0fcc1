"""Run by .ci/deploy. Each file of deploy/ is read by its own tool, and what comes out is run:
the same command lines, users and mounts, with the conda package in a sandbox.
"""

import base64
import configparser
import json
import os
import re
import shutil
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

import nudge
from nudge.worker import WorkerPolicy
from tests.packaging.api_server import api_server
from tests.packaging.sandbox import Sandbox
from tests.support.commands import refusal, run
from tests.support.paths import ROOT

DEPLOY = ROOT / "deploy"
CHECKPOINT = "camera_policy.py:CameraPolicy"
SIM_POLICY = Path(sys.prefix) / "share/nudge/pick-and-place"
USER = 1234  # one that the image does not know
SERVER, WORKER = "127.0.0.1:7470", "127.0.0.1:7471"


def users_folder(path):
    path.mkdir(exist_ok=True)
    os.chown(path, USER, USER)
    return path


def hosts_with(name, folder):
    """An /etc in which `name` has an address, as the engine's or the cluster's DNS would give."""
    (folder / "etc").mkdir()
    (folder / "etc/hosts").write_text(f"127.0.0.1 localhost\n127.0.0.2 {name}\n")
    return {"/etc": folder / "etc"}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """The folder in which `access init` leaves the operator's credentials."""
    monkeypatch.setenv("NUDGE_CREDENTIALS", str(tmp_path / "operator.credentials"))
    return tmp_path


@pytest.fixture
def slider(lab):
    """The bundle of a policy that needs a worker, beside its checkpoint in models/."""
    models = lab / "models"
    models.mkdir()
    shutil.copy(ROOT / "client/examples/camera_policy.py", models)
    run("nudge-worker", "bundle", models / CHECKPOINT, "--output", models / "bundle")
    run("chmod", "-R", "a+rX", models)
    return models / "bundle"


def learn_through_the_worker(bundle):
    desk = nudge.Operator(SERVER)
    desk.start_session("slide", "slider", instruction="slide to the blue square")
    seen = {"state": np.zeros(2), "top": np.zeros((48, 48, 3), np.uint8)}
    with nudge.Robot(SERVER, task="slide", policy=bundle) as robot:
        robot.begin_episode()
        chunk = WorkerPolicy(bundle, [WORKER]).plan(robot, seen).chunk
        for tick in range(20):
            robot.step(seen, chunk[0] + 0.01 * (tick % 2), human=tick > 0, capture_ns=tick * 10**8)
        robot.end_episode(success=True)
    status = desk.wait("slide", timeout=120)
    assert status.targets > 0
    assert status.latest_version > 0


def learn_in_the_simulator():
    run("nudge", "session", "start", "stack", "--policy", "pick-and-place")
    run("nudge-sim", "robot", "--task", "stack", "--episodes", "4", "--fast")
    assert nudge.Operator(SERVER).wait("stack", timeout=120).latest_version > 0


class Compose:
    """The services in `lab`, given these settings in its .env, after `access init`."""

    def __init__(self, lab, **settings):
        self.lab, self.etc = users_folder(lab), hosts_with("worker", lab)
        users_folder(lab / "data")
        users_folder(lab / "cache")
        for file in DEPLOY.glob("compose*.yaml"):
            shutil.copy(file, lab)
        settings["NUDGE_USER"] = f"{USER}:{USER}"
        (lab / ".env").write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        config = run("docker-compose", "--profile=*", "config", "--format=json", cwd=lab)
        self.services = json.loads(config)["services"]
        self.access("init", "access")

    def sandbox(self, name):
        service = self.services[name]
        box = Sandbox(int(service["user"].split(":")[0]), dict(self.etc))
        box.folder = service.get("working_dir", "/")
        for mount in service["tmpfs"]:
            box.writable[mount.split(":")[0]] = users_folder(self.lab / f"{name}-tmp")
        for mount in service["volumes"]:
            mounts = box.read_only if mount.get("read_only") else box.writable
            mounts[mount["target"]] = mount["source"]
        return box

    def serve(self, name):
        return self.sandbox(name).serve(self.services[name]["command"])

    def access(self, *arguments):
        run(*self.sandbox("access").wrap([*self.services["access"]["entrypoint"], *arguments]))


def test_compose_serves_a_session_and_a_revocation_needs_no_restart(lab):
    shutil.copytree(SIM_POLICY, lab / "models/bundle")
    compose = Compose(lab)
    health = compose.services["server"]["healthcheck"]["test"][1:]
    with compose.serve("server"):
        assert run(*compose.sandbox("server").wrap(health)).strip() == "ok"
        learn_in_the_simulator()
        compose.access("revoke", "access", "operator")
        assert "token" in refusal("nudge", "session", "list")


def test_compose_serves_a_session_through_its_worker(lab, slider):
    compose = Compose(lab, NUDGE_CHECKPOINT=CHECKPOINT)
    with compose.serve("server"), compose.serve("worker"):
        learn_through_the_worker(slider)


def test_compose_gives_its_worker_a_gpu(lab):
    compose = Compose(lab, NUDGE_VARIANT="cuda", COMPOSE_FILE="compose.yaml:compose.cuda.yaml")
    worker = compose.services["worker"]
    assert worker["image"] == "nudge:cuda"
    assert "--device=cuda" in worker["command"]
    assert worker["deploy"]["resources"]["reservations"]["devices"][0]["driver"] == "nvidia"


def test_kubernetes_admits_the_pods_and_they_serve_a_session(lab, slider, tmp_path_factory):
    run("nudge-server", "access", "init", "access", cwd=lab)
    with api_server(tmp_path_factory.mktemp("cluster")) as kubectl:

        def get(kind, name):
            return json.loads(run(*kubectl, "get", kind, name, "--output=json"))

        # A field that it does not know is an error, and so is a pod that is not "restricted".
        for variant in ("cuda", "base"):
            run(*kubectl, "apply", "--validate=strict", "-k", DEPLOY / "kubernetes" / variant)
        for name, source in (("nudge-access", "access"), ("nudge-worker-access", "access/worker")):
            run(*kubectl, "create", "secret", "generic", name, f"--from-file={lab / source}")
        server = get("statefulset", "nudge")["spec"]["template"]
        worker = get("deployment", "nudge-worker")["spec"]["template"]
        for name, pod in (("nudge", server), ("nudge-workers", worker)):
            selector = get("service", name)["spec"]["selector"].items()
            chosen = [p for p in (server, worker) if selector <= p["metadata"]["labels"].items()]
            assert chosen == [pod]
        assert get("service", "nudge-workers")["spec"]["clusterIP"] == "None"
        settings = worker["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"]
        variables = get("configmap", settings)["data"] | {"CHECKPOINT": CHECKPOINT}
        secrets = {n: get("secret", n)["data"] for n in ("nudge-access", "nudge-worker-access")}
    etc = hosts_with("nudge-workers", lab)

    def serve(pod):
        (container,) = pod["containers"]
        box = Sandbox(pod["securityContext"]["runAsUser"], dict(etc))
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        for mount in container["volumeMounts"]:
            source = tmp_path_factory.mktemp(mount["name"])
            os.chown(source, 0, pod["securityContext"]["fsGroup"])
            source.chmod(0o2770)
            match volumes.get(mount["name"]):
                case {"secret": {"secretName": name, "defaultMode": mode}}:
                    for key, value in secrets[name].items():
                        (source / key).write_bytes(base64.b64decode(value))
                        (source / key).chmod(mode)
                case {"persistentVolumeClaim": {"claimName": "nudge-models"}}:
                    source = lab / "models"
            (box.read_only if mount.get("readOnly") else box.writable)[mount["mountPath"]] = source
        command = [
            re.sub(r"\$\((\w+)\)", lambda m: variables[m[1]], a) for a in container["command"]
        ]
        return box.serve(command)

    def probe(container):
        ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        for kind in ("startupProbe", "readinessProbe", "livenessProbe"):
            if http := container[kind].get("httpGet"):
                url = f"{http['scheme']}://127.0.0.2:{ports[http['port']]}{http['path']}"
                run("curl", "--fail", "--insecure", url)  # the kubelet checks no certificate
            else:
                port = ports[container[kind]["tcpSocket"]["port"]]
                socket.create_connection(("127.0.0.2", port)).close()

    with serve(server["spec"]):
        probe(server["spec"]["containers"][0])  # ready with no worker
        with serve(worker["spec"]):
            probe(worker["spec"]["containers"][0])
            learn_through_the_worker(slider)


def test_the_systemd_unit_is_hardened_and_its_command_serves_a_session(tmp_path):
    unit = DEPLOY / "nudge.service"
    scratch = {f"/{name}": users_folder(tmp_path / name) for name in ("run", "tmp")}
    verify = ["/usr/bin/systemd-analyze", "verify", "--recursive-errors=no", "--man=no"]
    run(*Sandbox(USER, {"/deploy": DEPLOY}, scratch).wrap([*verify, f"/deploy/{unit.name}"]))
    run("systemd-analyze", "security", "--offline=yes", "--threshold=15", unit)

    parser = configparser.ConfigParser(strict=False)
    parser.read(unit)
    service = parser["Service"]
    settings = users_folder(tmp_path / "settings")
    shutil.copy(DEPLOY / "nudge.toml", settings)
    shutil.copytree(SIM_POLICY, settings / "policy")
    state = {f"/var/lib/{service['StateDirectory']}": users_folder(tmp_path / "state")}
    box = Sandbox(USER, {"/etc/nudge": settings}, scratch | state)
    with box.serve(service["ExecStart"].split()):
        learn_in_the_simulator()

"""Each CUDA path against the CPU. The server needs a CUDA build of LibTorch too."""

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

import nudge
from client.examples.camera_policy import CameraPolicy
from nudge.worker import WorkerPolicy, write_bundle
from tests.support.commands import run
from tests.support.export_guide import BEFORE
from tests.support.paths import DEMO_POLICY
from tests.support.threaded_worker import threaded_worker

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")


def test_the_learner_moves_between_devices_at_a_restart(serve, tmp_path):
    bundle, episodes = DEMO_POLICY, tmp_path / "episodes"
    run("nudge-sim", "record", "--episodes", 8, "--output", episodes)
    states, means = load_file(episodes)["state"], {}
    for device in ("cuda", "cpu"):
        server = serve(bundle, "--device", device)
        desk = nudge.Operator(server.address)
        desk.start_session(device, "pick-and-place", schedule="corrections")
        desk.import_episodes(device, episodes)
        version = desk.wait(device).latest_version
        means[device] = nudge.Actor.load(desk.pull(device, version).file).mean(states)
        desk.stop_session(device)
        server.close()
    assert (means["cuda"] - means["cpu"]).std() < 0.5 * means["cpu"].std()

    server = serve(bundle, "--device", "cuda")
    desk = nudge.Operator(server.address)
    desk.start_session("cpu")
    run("nudge-sim", "robot", "--server", server.address, "--task", "cpu", "--fast", "--seed", 1)
    assert desk.wait("cpu").problem == ""
    assert desk.list_versions("cpu")[-1].origin == "q-learning"


def test_the_server_inverts_a_network_exported_for_the_gpu(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = {}
    on_gpu = 'nudge.export(network.cuda(), "corners", **settings, device="cuda")'
    exec(BEFORE.replace('nudge.export(network, "corners", **settings)', on_gpu), guide)
    guide["network"].cpu().requires_grad_(False)
    state, noise = torch.rand(75, 2) - 0.5, torch.randn(75, 8, 2)
    actions = guide["sample"](state, noise).numpy()
    decoded = nudge.Policy("corners", device="cuda").decode(state, noise)
    np.testing.assert_allclose(decoded, actions, atol=1e-3)

    save_file({"state": state.numpy(), "actions": actions}, "given")
    files = ["--policy", "corners", "--input", "given", "--output", "found"]
    run("nudge-server", "invert", *files, "--device", "cuda")
    again = guide["sample"](state, torch.tensor(load_file("found")["noise"])).numpy()
    assert np.median(((again - actions) ** 2).mean((1, 2))) < 1e-3


def test_a_worker_on_the_gpu_serves_a_bundle_made_on_the_cpu(tmp_path):
    bundle = write_bundle(CameraPolicy(), tmp_path / "bundle")
    seen = {"state": [0.1, 0.2], "top": np.zeros((48, 48, 3), np.uint8)}
    chunks = []
    for device in ("cpu", "cuda"):
        with threaded_worker(CameraPolicy(device), bundle) as address:
            chunks.append(WorkerPolicy(bundle, address).decode(seen, np.ones((4, 4)), "blue"))
    np.testing.assert_allclose(*chunks, atol=1e-5)

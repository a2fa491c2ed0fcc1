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
from tests.support.threaded_worker import threaded_worker

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")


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

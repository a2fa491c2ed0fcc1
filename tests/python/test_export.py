"""Runs the guide's code, and tests the one export that it makes."""

import contextlib
import json
import re
import shutil
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

import nudge
from nudge import torch_network
from tests.support.commands import refusal, run
from tests.support.export_guide import AFTER, BEFORE
from tests.support.paths import DEMO_POLICY


@pytest.fixture(scope="module")
def guide(tmp_path_factory):
    folder, names = tmp_path_factory.mktemp("guide"), {}
    torch.set_num_threads(1)
    with contextlib.chdir(folder):
        exec(BEFORE, names)
    return SimpleNamespace(**names, names=names, bundle=folder / "corners")


@pytest.fixture
def copied(guide, tmp_path):
    return shutil.copytree(guide.bundle, tmp_path / "copy")


def test_corrections_raise_the_exported_transformers_success(guide, serve):
    names = dict(guide.names)
    with contextlib.chdir(guide.bundle.parent):
        exec(AFTER.replace("127.0.0.1:7470", serve(guide.bundle).address), names)
    assert names["before"] < 0.5
    assert names["after"] > 0.8
    assert (names["chunk"] > 0).all()


@pytest.mark.parametrize("count", [1, 2, 75])
def test_the_server_and_python_run_any_batch_size(guide, count, tmp_path):
    torch.manual_seed(count)
    state, noise = torch.rand(count, 2) - 0.5, torch.randn(count, 8, 2)
    actions = guide.sample(state, noise).detach().numpy()
    np.testing.assert_allclose(nudge.Policy(guide.bundle).decode(state, noise), actions, atol=1e-3)

    given, found = tmp_path / "given", tmp_path / "found"
    save_file({"state": state.numpy(), "actions": actions}, given)
    run("nudge-server", "invert", "--policy", guide.bundle, "--input", given, "--output", found)
    again = guide.sample(state, torch.tensor(load_file(found)["noise"])).detach().numpy()
    assert np.median(((again - actions) ** 2).mean((1, 2))) < 1e-3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"t_noise": 1, "t_action": 0}, "do not reproduce"),
        ({"steps": 9}, "do not reproduce"),
        ({"scaling": {"offset": np.zeros(2), "scale": torch.full((2,), 2.0)}}, "do not reproduce"),
        ({"execute": 9}, "'execute' must be"),
        ({"states": np.zeros((4, 3))}, "states has shape"),
        ({"sample": lambda state, noise: noise[:, :4]}, r"sample\(\) has shape"),
        ({"device": "cuda:99"}, "no device 'cuda:99'"),
    ],
)
def test_wrong_settings_are_refused_and_leave_nothing(guide, tmp_path, change, cause):
    with pytest.raises(nudge.Error, match=cause):
        nudge.export(guide.network, tmp_path / "wrong", **guide.settings | change)
    assert not any(tmp_path.iterdir())
    assert guide.network.training


def test_exporting_again_keeps_the_fingerprint_and_spares_another_policy(
    guide, copied, monkeypatch
):
    def compile_package(network, spec, states, package):
        shutil.copy(guide.bundle / package.name, package)

    monkeypatch.setattr(torch_network, "compile_package", compile_package)
    fingerprint = nudge.Bundle.read(copied).spec.fingerprint
    same = guide.settings | {"states": torch.zeros(1, 2)}
    assert nudge.export(guide.network, copied, **same).spec.fingerprint == fingerprint
    other = guide.settings | {"execute": 2}
    with pytest.raises(nudge.Error, match="overwrite=True"):
        nudge.export(guide.network, copied, **other)
    assert nudge.Bundle.read(copied).spec.fingerprint == fingerprint
    assert nudge.export(guide.network, copied, **other, overwrite=True).spec.execute == 2


def test_a_package_that_does_not_fit_is_refused(copied, tmp_path):
    def refused(cause):
        assert cause in refusal("nudge-server", "--data", tmp_path / "data", "--policy", copied)
        with pytest.raises(nudge.Error, match=r"run nudge\.export again"):
            nudge.Policy(copied)

    description, package = copied / "policy.json", copied / "velocity.pt2"
    text = description.read_text()
    description.write_text(text.replace('"horizon": 8', '"horizon": 6'))
    refused("compiled for the horizon")
    description.write_text(text)
    package.write_bytes(package.read_bytes()[:5000])
    refused("cannot load it")
    package.unlink()
    refused("no such file")


def test_both_runtimes_hold_a_package_to_this_processor(copied, tmp_path, serve):
    def edit_metadata(edit):
        with zipfile.ZipFile(copied / "velocity.pt2") as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(copied / "velocity.pt2", "w") as archive:
            for name, content in files.items():
                is_metadata = name.endswith("metadata.json")
                archive.writestr(
                    name, json.dumps(edit(json.loads(content))) if is_metadata else content
                )

    edit_metadata(lambda keys: keys | {"nudge.cpu": keys["nudge.cpu"] + " avx1024"})
    cause = "instructions that this one lacks (avx1024)"
    assert cause in refusal("nudge-server", "--data", tmp_path / "data", "--policy", copied)
    with pytest.raises(nudge.Error, match=re.escape(cause)):
        nudge.Policy(copied)

    # Version 0.1.0 recorded no extensions.
    edit_metadata(lambda keys: {key: keys[key] for key in keys if key != "nudge.cpu"})
    assert nudge.Policy(copied).spec.horizon == 8
    assert serve(copied).nudge("session", "list") == []


@pytest.mark.parametrize(("device", "cause"), [("cuda:99", "no device"), ("gpu", "must be cpu")])
def test_the_server_refuses_a_device_that_is_absent(tmp_path, device, cause):
    command = ["nudge-server", "--data", tmp_path, "--policy", DEMO_POLICY]
    assert cause in refusal(*command, "--device", device)

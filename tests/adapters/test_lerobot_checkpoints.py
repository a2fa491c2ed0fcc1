"""Checkpoints in the forms that users have them, and the ones that must be refused."""

import json
import shutil

import numpy as np
import pytest
from safetensors.torch import load_file, save_file

import nudge
from nudge.lerobot.checkpoint import Checkpoint, locate
from nudge.lerobot.datasets import joint_names
from nudge.worker import WorkerPolicy
from nudge.worker.cli import main
from tests.support.threaded_worker import threaded_worker

pytest.importorskip("lerobot", reason="LeRobot is absent; use `./run with lerobot`")
import huggingface_hub
from lerobot.utils import constants

from nudge.lerobot import loading
from nudge.lerobot.adapter import LeRobotAdapter
from tests.support import small_vla
from tests.support.small_policies import bundled, edit_json, keys_of, lerobots_own, write_lora

JOINTS, BACKWARDS = ",".join(small_vla.JOINTS), ",".join(reversed(small_vla.JOINTS))


@pytest.fixture
def refused(tmp_path, capsys):
    def refusal(checkpoint, *flags):
        assert main(["bundle", str(checkpoint), "--output", str(tmp_path / "refused"), *flags]) == 1
        assert not (tmp_path / "refused").exists()
        return capsys.readouterr().err

    return refusal


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setattr(loading, "load", lambda *arguments: pytest.fail("the model was loaded"))


def in_hub_cache(cache, kind, name, folder):
    """Lays `folder` out as the Hub's client would have downloaded it."""
    root, commit = cache / f"{kind}--{name.replace('/', '--')}", "0123456789" * 4
    shutil.copytree(folder, root / "snapshots" / commit)
    (root / "refs").mkdir()
    (root / "refs/main").write_text(commit)


def test_every_level_of_a_training_run_gives_its_last_checkpoint(tmp_path):
    steps = tmp_path / "checkpoints"
    for step in ("000900", "001000", "002000"):
        (steps / step / "pretrained_model").mkdir(parents=True)
        (steps / step / "pretrained_model/config.json").touch()
    assert locate(tmp_path) == locate(steps) == steps / "002000/pretrained_model"
    (steps / "last").symlink_to("001000")
    for folder in (tmp_path, steps, steps / "last", steps / "last/pretrained_model"):
        assert locate(folder) == steps / "001000/pretrained_model"
    assert locate(steps / "000900") == steps / "000900/pretrained_model"


def test_a_fine_tune_and_its_dataset_are_found_by_their_ids(trained, tmp_path, monkeypatch):
    copy = shutil.copytree(trained("smolvla"), tmp_path / "copy")
    inputs = json.loads((copy / "config.json").read_text())["input_features"]
    unused = {"observation.images.camera3": inputs[small_vla.CAMERA]}  # of its base model
    edit_json(copy / "config.json", input_features=inputs | unused)
    edit_json(copy / "train_config.json", dataset={"repo_id": "lab/reach", "root": "/elsewhere"})
    in_hub_cache(tmp_path / "models", "models", "lab/tuned", copy)
    in_hub_cache(tmp_path / "hub", "datasets", "lab/reach", trained("smolvla").parent / "dataset")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "models"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_LEROBOT_HUB_CACHE", tmp_path / "hub")
    spec = bundled("lab/tuned", tmp_path / "bundle").spec
    assert (spec.cameras, spec.state_names, spec.control_hz) == (["top"], small_vla.JOINTS, 30)


def test_a_lora_adapter_decodes_as_in_lerobot(trained, tmp_path, refused):
    base = shutil.copytree(trained("smolvla"), tmp_path / "base")
    lora = write_lora(base, tmp_path / "lora")
    bundle, observations = bundled(lora, tmp_path / "bundle"), small_vla.observations(2)
    noise = np.random.default_rng(0).standard_normal((2, 50, 32), np.float32)
    with threaded_worker(LeRobotAdapter(Checkpoint.open(lora)), bundle) as address:
        ours = WorkerPolicy(bundle, address).decode(observations, noise, small_vla.INSTRUCTION)
    assert np.allclose(ours, lerobots_own(lora, bundle)(observations, noise), atol=1e-2)
    assert not np.allclose(ours, lerobots_own(base, bundle)(observations, noise), atol=1)

    weights = load_file(lora / "adapter_model.safetensors")
    save_file({k: v.clone() for k, v in list(weights.items())[1:]}, lora / "partial")
    (lora / "partial").replace(lora / "adapter_model.safetensors")
    assert "missing adapter keys" in refused(lora)
    base.rename(tmp_path / "moved")
    assert "correct base_model_name_or_path" in refused(lora)


@pytest.mark.parametrize(
    "names", [["a", "b"], {"motors": ["a", "b"]}, {"b": 1, "a": 0}, {"motors": {"a": 0, "b": 1}}]
)
def test_joints_are_named_in_each_of_lerobots_ways(names):
    assert joint_names({"names": names}) == ["a", "b"]


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"type": "act"}, "nothing to steer"),
        ({"type": "xvla"}, "mixes the first noise"),
        ({"type": "wall_x"}, "adapters only for smolvla"),
        ({"adapt_to_pi_aloha": True}, "not linear"),
        (
            {"type": "multi_task_dit", "objective": "flow_matching", "integration_method": "rk4"},
            "Euler",
        ),
        ({"input_features": {"observation.environment_state": {"type": "ENV"}}}, "also reads"),
    ],
)
def test_a_policy_that_cannot_be_steered_is_refused_with_the_reason(
    tmp_path, refused, settings, says
):
    (tmp_path / "config.json").write_text(json.dumps({"type": "smolvla", **settings}))
    assert says in refused(tmp_path)


def test_a_mistake_is_found_before_the_model_loads(trained, tmp_path, refused, no_model):
    copy = shutil.copytree(trained("pi0"), tmp_path / "copy")
    assert "action_names differ" in refused(copy, "--action-names", BACKWARDS)
    assert "no camera 'wrist'" in refused(copy, "--cameras", "wrist")
    assert "needs 7 entries, or one" in refused(copy, "--action-kinds", "position,delta")
    assert "'execute' must be" in refused(copy, "--execute", "51")
    assert "cannot take 0 steps" in refused(copy, "--steps", "0")
    assert "cannot be used" in refused(copy, "--device", "abacus")
    assert "no LeRobot checkpoint" in refused(copy.parent)
    (copy / "train_config.json").unlink()
    assert "--state-names" in refused(copy)
    assert "--control-hz" in refused(copy, "--state-names", JOINTS)
    assert "relative to state" in refused(copy, "--state-names", BACKWARDS, "--control-hz", "30")

    (statistics,) = copy.glob("policy_postprocessor*.safetensors")
    save_file({f"so100.{key}": v.clone() for key, v in load_file(statistics).items()}, statistics)
    assert "no statistics" in refused(copy)


def test_weights_that_do_not_all_load_are_refused(trained, tmp_path, refused):
    copy = shutil.copytree(trained("pi0"), tmp_path / "copy")
    weights = load_file(copy / "model.safetensors")
    del weights["model.action_out_proj.bias"]
    save_file(weights, copy / "partial")
    (copy / "partial").replace(copy / "model.safetensors")
    assert "action_out_proj.bias" in refused(copy)


def test_a_camera_has_the_name_from_which_the_checkpoint_renames_it(trained, tmp_path):
    copy = shutil.copytree(trained("smolvla"), tmp_path / "copy")
    pipeline = json.loads((copy / "policy_preprocessor.json").read_text())
    pipeline["steps"][0]["config"]["rename_map"] = {"observation.images.front": small_vla.CAMERA}
    (copy / "policy_preprocessor.json").write_text(json.dumps(pipeline))
    bundle = bundled(copy, tmp_path / "bundle", "--cameras=front", "--action-kinds=position")
    assert bundle.spec.cameras == ["front"]
    assert nudge._native.position_actions(bundle) == small_vla.JOINTS


def test_a_worker_with_other_weights_does_not_start(trained, tmp_path):
    bundle = bundled(trained("pi0"), tmp_path / "bundle")
    with pytest.raises(nudge.Error, match=r"is not the checkpoint.*where its own sampler gave"):
        LeRobotAdapter.for_bundle(Checkpoint.open(trained("pi05")), bundle, "cpu")


@pytest.mark.parametrize("kind", ["smolvla", "pi0"])
def test_bfloat16_is_used_only_where_it_is_fast_or_asked_for(trained, tmp_path, monkeypatch, kind):
    copy = shutil.copytree(trained(kind), tmp_path / "copy")
    small_vla.use_bfloat16(copy)
    bundle = bundled(copy, tmp_path / "bundle", "--dtype=float32")
    assert keys_of(bundle)["tolerance"] == 0.05  # so that a worker in either precision serves it
    for fast, asked, used in [
        (False, "auto", "float32"),
        (True, "auto", "bfloat16"),
        (False, "bfloat16", "bfloat16"),
        (True, "float32", "float32"),
    ]:
        monkeypatch.setattr(loading, "has_bfloat16", lambda device, fast=fast: fast)
        adapter = LeRobotAdapter.for_bundle(Checkpoint.open(copy), bundle, "cpu", asked)
        types = {str(weights.dtype) for weights in adapter.policy.parameters()}
        assert ("torch.bfloat16" in types) == (used == "bfloat16")

    # Where the two differ by more than the check allows, the bundle's precision is kept.
    edit_json(bundle.folder / "policy.json", tolerance=1e-5)
    strict = nudge.Bundle.read(bundle.folder)
    assert LeRobotAdapter.for_bundle(Checkpoint.open(copy), strict, "cpu").loaded.dtype == "float32"

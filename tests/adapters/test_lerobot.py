"""LeRobot's real classes at a small size. Run with `./run with lerobot python -m pytest`."""

import importlib.util
import json
import os
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import nudge
from nudge.worker import WorkerPolicy
from nudge.worker.cli import main
from tests.support.threaded_worker import threaded_worker

os.environ["HF_HUB_OFFLINE"] = "1"
if importlib.util.find_spec("lerobot") is None:
    pytestmark = pytest.mark.skip("LeRobot is absent; use `./run with lerobot`")
else:
    from lerobot.configs import PreTrainedConfig
    from lerobot.policies.factory import get_policy_class, make_pre_post_processors

    from nudge.worker.lerobot_adapter import LeRobotAdapter
    from tests.support import small_vla

UPDATES = 600
PADDING = (2**0.5 * np.sin(np.arange(50 * 32) ** 2)).reshape(50, 32)[:, 7:]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Gives a policy's checkpoint. That of π0 has relative actions."""
    small_vla.shrink_gemma()
    torch.set_num_threads(1)
    root = tmp_path_factory.mktemp("trained")

    def checkpoint(kind):
        if not (root / kind).exists():
            losses = small_vla.train(kind, root / kind, UPDATES, relative=kind == "pi0")
            assert np.mean(losses[-20:]) < 0.5 * np.mean(losses[:5])
        return root / kind / "checkpoint"

    return checkpoint


def bundled(checkpoint, folder, *flags):
    assert main(["bundle", str(checkpoint), "--output", str(folder), "--traceback", *flags]) == 0
    return nudge.Bundle.read(folder)


def lerobots_own(checkpoint):
    """From observations and noise to chunks, with nothing of nudge's adapter."""
    config = PreTrainedConfig.from_pretrained(checkpoint)
    policy = get_policy_class(config.type).from_pretrained(checkpoint)
    before, after = make_pre_post_processors(config, checkpoint)

    def predict(observations, noise):
        pixels = np.stack([nudge.decode_jpeg(seen["top"]) for seen in observations])
        batch = {
            "observation.state": torch.stack([seen["state"] for seen in observations]),
            small_vla.CAMERA: torch.tensor(pixels).permute(0, 3, 1, 2) / 255,
            "task": [small_vla.INSTRUCTION] * len(noise),
        }
        return after(policy.predict_action_chunk(before(batch), noise=torch.tensor(noise))).numpy()

    return predict


@pytest.mark.parametrize("half", [False, True], ids=["float32", "bfloat16"])
@pytest.mark.parametrize("kind", ["smolvla", "pi0", "pi05"])
def test_decodes_as_lerobot_does_and_inverts_a_shifted_chunk(trained, tmp_path, kind, half):
    checkpoint = shutil.copytree(trained(kind), tmp_path / "copy")
    if half:
        small_vla.use_bfloat16(checkpoint)
    bundle = bundled(checkpoint, tmp_path / "bundle")
    keys = json.loads((bundle.folder / "policy.json").read_text())
    assert (keys["horizon"], keys["noise_width"], keys["execute"]) == (50, 32, 50)
    assert (keys["action_names"], keys["control_hz"]) == (small_vla.JOINTS, 30)
    assert list(keys.get("relative", [])) == (small_vla.JOINTS[:6] if kind == "pi0" else [])
    assert ("tolerance" in keys) == half
    ranges = keys["training_range"]
    assert list(ranges) == (["state"] if kind == "pi0" else ["state", "action"])
    assert all(np.less(ends["low"], ends["high"]).all() for ends in ranges.values())

    scale, predict = np.array(keys["scaling"]["scale"]), lerobots_own(checkpoint)
    observations = small_vla.observations(4)
    noise = np.random.default_rng(0).standard_normal((4, 50, 32), np.float32)
    chunks = predict(observations, noise)
    shifted = chunks + 0.2 * scale
    with threaded_worker(LeRobotAdapter(str(checkpoint)), bundle) as address:
        policy = WorkerPolicy(bundle, address)
        ours = policy.decode(observations, noise, small_vla.INSTRUCTION)
        assert np.abs((ours - chunks) / scale).max() < (0.05 if half else 1e-4)
        for rows in (10, 50):
            found = policy.invert(observations, shifted[:, :rows], small_vla.INSTRUCTION)
            assert np.allclose(found.noise[..., 7:], PADDING, atol=1e-6)
            missed = (predict(observations, found.noise) - shifted)[:, :rows] / scale
            assert np.square(missed).mean((1, 2)).max() < 2e-3

    # The field is not trivial: both the noise and the image move the chunk.
    swapped = [seen | {"top": observations[i - 1]["top"]} for i, seen in enumerate(observations)]
    for other in (predict(observations, -noise), predict(swapped, noise)):
        assert np.square((other - chunks) / scale).mean() > 5e-3


def near(scene, random):
    """A new observation of a scene, with the arm moved a little and fresh sensor noise."""
    pixels = random.normal(nudge.decode_jpeg(scene["top"]), 4).clip(0, 255).astype(np.uint8)
    state = random.normal(scene["state"], 0.05 * small_vla.UNITS)
    return {"state": state, "top": nudge.encode_jpeg(pixels)}


def run_then_correct(robot, policy, observe, correction):
    """An episode of 50 policy ticks and then 50 corrected ones. Returns the number of replans."""
    robot.begin_episode()
    executor, replans = nudge.ChunkExecutor(policy.bundle), 0
    for tick in range(50):
        seen = observe()
        if (request := executor.begin_tick("policy")) is not None:
            executor.accept(request, policy.plan(robot, seen).chunk)
            replans += 1
        robot.step(seen, executor.next_action(), capture_ns=tick * 10**9 // 30)
    for tick in range(50, 100):
        robot.step(observe(), correction, human=True, capture_ns=tick * 10**9 // 30)
    robot.end_episode(success=True)
    robot.sync()
    return replans


@pytest.mark.parametrize("execute", [10, 50])
def test_opposite_corrections_in_two_scenes_carry_over_to_new_observations(
    trained, serve, tmp_path, execute
):
    checkpoint = trained("smolvla")
    bundle = bundled(checkpoint, tmp_path / "bundle", "--execute", str(execute))
    scale = np.array(json.loads((bundle.folder / "policy.json").read_text())["scaling"]["scale"])
    scenes, random = small_vla.observations(2), np.random.default_rng(0)
    held_out = [near(scene, random) for scene in scenes]
    with threaded_worker(LeRobotAdapter(str(checkpoint)), bundle) as address:
        server = serve(bundle.folder, "--worker", address)
        desk, policy = nudge.Operator(server.address), WorkerPolicy(bundle, address)
        desk.start_session(
            "reach", "smolvla", instruction=small_vla.INSTRUCTION, schedule="corrections"
        )
        usual = policy.decode(scenes, np.zeros((2, 50, 32)), small_vla.INSTRUCTION)
        wanted = usual.mean(1) + np.outer([0.5, -0.5], scale)

        def errors(noise):
            chunks = policy.decode(held_out, np.stack(noise), small_vla.INSTRUCTION)
            return np.square((chunks[:, :execute] - wanted[:, None]) / scale).mean((1, 2))

        def drawn():
            robot.begin_episode()
            noise = [policy.plan(robot, seen).noise for seen in held_out]
            robot.end_episode(outcome="aborted")
            return noise

        with nudge.Robot(server.address, task="reach", policy=bundle, seed=1) as robot:
            before = errors(drawn())
            for scene, action in zip(scenes, wanted, strict=True):
                replans = run_then_correct(robot, policy, lambda s=scene: near(s, random), action)
                assert replans == 50 // execute
            status = desk.wait("reach")
            desk.pin("reach", status.latest_version)
            robot.sync()
            noise = drawn()
        after = errors(noise)
        constants = [errors([one, one]) for one in (*noise, np.mean(noise, 0))]

    print(f"MSE to the corrections: {before} before, {after} after, {constants} if constant")
    assert (status.targets, status.unreachable, status.problem) == (100, 0, "")
    assert np.allclose(np.stack(noise)[..., 7:], PADDING, atol=1e-6)
    assert (after < 0.25 * before).all()
    assert not any((constant < 0.25 * before).all() for constant in constants)


def test_names_are_matched_and_nothing_missing_is_guessed(trained, tmp_path, capsys):
    def refused(checkpoint, *flags):
        assert main(["bundle", str(checkpoint), "--output", str(tmp_path / "bundle"), *flags]) == 1
        return capsys.readouterr().err

    joints, backwards = ",".join(small_vla.JOINTS), ",".join(reversed(small_vla.JOINTS))
    copy = shutil.copytree(trained("pi0"), tmp_path / "copy")
    assert "action_names differ" in refused(copy, "--action-names", backwards)
    assert "no camera 'wrist'" in refused(copy, "--cameras", "wrist")
    (copy / "train_config.json").unlink()
    assert "--state-names" in refused(copy)
    assert "--control-hz" in refused(copy, "--state-names", joints)
    assert "relative to state" in refused(copy, "--state-names", backwards, "--control-hz", "30")

    weights = load_file(copy / "model.safetensors")
    del weights["model.action_out_proj.bias"]
    save_file(weights, copy / "partial")
    (copy / "partial").replace(copy / "model.safetensors")
    assert "action_out_proj.bias" in refused(copy)

    (statistics,) = copy.glob("policy_postprocessor*.safetensors")
    save_file({f"so100.{key}": v.clone() for key, v in load_file(statistics).items()}, statistics)
    assert "no statistics" in refused(copy)


def test_a_camera_has_the_name_from_which_the_checkpoint_renames_it(trained, tmp_path):
    copy = shutil.copytree(trained("smolvla"), tmp_path / "copy")
    pipeline = json.loads((copy / "policy_preprocessor.json").read_text())
    pipeline["steps"][0]["config"]["rename_map"] = {"observation.images.front": small_vla.CAMERA}
    (copy / "policy_preprocessor.json").write_text(json.dumps(pipeline))
    assert bundled(copy, tmp_path / "bundle", "--cameras", "front").spec.cameras == ["front"]


def test_a_worker_with_other_weights_does_not_start(trained, tmp_path):
    bundle = bundled(trained("pi0"), tmp_path / "bundle")
    with (
        pytest.raises(nudge.Error, match="where its own sampler gave"),
        threaded_worker(LeRobotAdapter(str(trained("pi05"))), bundle),
    ):
        pass

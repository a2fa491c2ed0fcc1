"""LeRobot's real classes at a small size. Run with `./run with lerobot python -m pytest`."""

import shutil

import numpy as np
import pytest
import torch

import nudge
from nudge.worker import Seen, WorkerPolicy
from tests.support.threaded_worker import threaded_worker

pytest.importorskip("lerobot", reason="LeRobot is absent; use `./run with lerobot`")
from nudge.lerobot.adapter import LeRobotAdapter
from nudge.lerobot.checkpoint import Checkpoint
from tests.support import small_policies, small_vla
from tests.support.small_policies import bundled, keys_of, lerobots_own

PADDING = (2**0.5 * np.sin(np.arange(50 * 32) ** 2)).reshape(50, 32)[:, 7:]


def worker_for(checkpoint, bundle, dtype="auto"):
    adapter = LeRobotAdapter.for_bundle(Checkpoint.open(checkpoint), bundle, "auto", dtype)
    return threaded_worker(adapter, bundle)


def decodes_and_inverts(checkpoint, bundle, observations, half=False):
    """Holds a worker to LeRobot's own sampler, and gives the noise of the last inversion."""
    spec, predict = bundle.spec, lerobots_own(checkpoint, bundle)
    scale = np.array(keys_of(bundle)["scaling"]["scale"])
    shape = (len(observations), spec.horizon, spec.noise_width)
    noise = np.random.default_rng(0).standard_normal(shape, np.float32)
    chunks = predict(observations, noise)
    shifted = chunks + 0.2 * scale
    if spec.name not in small_vla.KINDS:  # it clips to its range, so each joint moves inwards
        middle = np.array(keys_of(bundle)["scaling"]["offset"]) + np.zeros_like(chunks)
        for i, seen in enumerate(observations if "relative" in keys_of(bundle) else ()):
            middle[i, :, :6] += seen["state"][:6].numpy()
        shifted = chunks + 0.2 * scale * np.sign((middle - chunks).mean(1, keepdims=True))
    with worker_for(checkpoint, bundle, "bfloat16" if half else "auto") as address:
        policy = WorkerPolicy(bundle, address)
        ours = policy.decode(observations, noise, small_vla.INSTRUCTION)
        difference = np.abs((ours - chunks) / scale).max()
        assert difference < (0.05 if half else 1e-4)
        for rows in (10, spec.chunk_rows):
            found = policy.invert(observations, shifted[:, :rows], small_vla.INSTRUCTION)
            missed = ((predict(observations, found.noise) - shifted) / scale)[:, :rows]
            worst = np.square(missed).mean((1, 2)).max()
            print(f"{rows} rows: decode {difference:.1e}, MSE {worst:.1e}, calls {found.calls}")
            assert worst < 2e-3
    # The field is not trivial: the noise moves the chunk by more than that.
    assert np.square((predict(observations, -noise) - chunks) / scale).mean() > 5e-3
    return found.noise


@pytest.mark.parametrize("half", [False, True], ids=["float32", "bfloat16"])
@pytest.mark.parametrize("kind", small_vla.KINDS)
def test_decodes_as_lerobot_does_and_inverts_a_shifted_chunk(trained, tmp_path, kind, half):
    checkpoint = shutil.copytree(trained(kind), tmp_path / "copy")
    if half:
        small_vla.use_bfloat16(checkpoint)
    bundle = bundled(checkpoint, tmp_path / "bundle", *["--dtype=bfloat16"] * half)
    keys = keys_of(bundle)
    assert (keys["horizon"], keys["noise_width"], keys["execute"]) == (50, 32, 50)
    assert (keys["action_names"], keys["control_hz"]) == (small_vla.JOINTS, 30)
    assert list(keys.get("relative", [])) == (small_vla.JOINTS[:6] if kind == "pi0" else [])
    assert ("tolerance" in keys) == half
    ranges = keys["training_range"]
    assert list(ranges) == (["state"] if kind == "pi0" else ["state", "action"])
    assert all(np.less(ends["low"], ends["high"]).all() for ends in ranges.values())

    observations = small_vla.observations(4)
    noise = decodes_and_inverts(checkpoint, bundle, observations, half)
    assert np.allclose(noise[..., 7:], PADDING, atol=1e-6)

    predict, scale = lerobots_own(checkpoint, bundle), np.array(keys["scaling"]["scale"])
    swapped = [seen | {"top": observations[i - 1]["top"]} for i, seen in enumerate(observations)]
    change = (predict(swapped, noise) - predict(observations, noise)) / scale
    assert np.square(change).mean() > 5e-3


@pytest.mark.parametrize("kind", ["diffusion", "dit_diffusion", "dit_flow"])
def test_a_policy_with_history_runs_from_its_second_row(trained, tmp_path, kind, capsys):
    bundle = bundled(trained(kind), tmp_path / "bundle")
    spec, told = bundle.spec, "runs as DDIM with 10 steps" in capsys.readouterr().err
    assert (spec.history, spec.first_row, spec.horizon, spec.execute) == (1, 1, 16, 8)
    assert (told, bundle.steps) == ((False, 20) if kind == "dit_flow" else (True, 10))
    observations = small_policies.observations_with_history(4)
    noise = decodes_and_inverts(trained(kind), bundle, observations)

    predict = lerobots_own(trained(kind), bundle)
    forgetful = [nudge.Observation(seen.state, seen.images) for seen in observations]
    assert not np.allclose(predict(forgetful, noise), predict(observations, noise), atol=0.01)


@pytest.mark.parametrize("kind", ["groot", "groot_relative"])
def test_groot_is_clipped_and_scaled_as_its_processors_say(trained, tmp_path, kind):
    bundle = bundled(trained(kind), tmp_path / "bundle")
    keys, relative = keys_of(bundle), kind == "groot_relative"
    assert (keys["horizon"], keys["noise_width"], keys["scaling"]["clip"]) == (40, 132, 1)
    assert bundle.spec.chunk_rows == bundle.spec.execute == (16 if relative else 40)
    assert np.shape(keys["scaling"]["scale"]) == ((16, 7) if relative else (7,))
    assert list(keys.get("relative", [])) == (small_vla.JOINTS[:6] if relative else [])
    decodes_and_inverts(trained(kind), bundle, small_vla.observations(4))


def test_groot_runs_under_autocast_as_it_does_by_default(trained, tmp_path):
    checkpoint = shutil.copytree(trained("groot"), tmp_path / "copy")
    small_policies.edit_json(checkpoint / "config.json", use_bf16=True)
    bundle = bundled(checkpoint, tmp_path / "bundle", "--dtype=bfloat16")
    decodes_and_inverts(checkpoint, bundle, small_vla.observations(2), half=True)


def test_the_features_are_those_of_the_first_release(trained):
    """The state, and the mean over the unmasked tokens of the last layer's cached values."""
    adapter = LeRobotAdapter(Checkpoint.open(trained("smolvla")))
    (observation,) = small_vla.observations(1)
    images = {"top": nudge.decode_jpeg(observation["top"])}
    with torch.no_grad():
        context, features = adapter.encode(Seen(observation["state"].numpy(), images, "pose"))
    values = context["past_key_values"].layers[-1].values[0]
    pooled = values[:, context["prefix_pad_masks"][0]].mean(1).flatten()
    assert torch.equal(features, torch.cat([observation["state"], pooled]))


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
    scale = np.array(keys_of(bundle)["scaling"]["scale"])
    scenes, random = small_vla.observations(2), np.random.default_rng(0)
    held_out = [near(scene, random) for scene in scenes]
    with worker_for(checkpoint, bundle) as address:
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

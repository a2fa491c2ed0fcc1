"""`nudge-lerobot package`, and its folder in a user's own loop."""

import shutil

import numpy as np
import pytest
import torch

import nudge
from nudge.lerobot.checkpoint import Checkpoint
from nudge.rig.cli import main
from nudge.worker import WorkerPolicy
from tests.support.threaded_worker import threaded_worker

pytest.importorskip("lerobot", reason="LeRobot is absent; use `./run with lerobot`")
from lerobot.configs import PreTrainedConfig
from lerobot.policies import get_policy_class, make_pre_post_processors
from lerobot.utils.import_utils import register_third_party_plugins

from nudge.lerobot.adapter import LeRobotAdapter
from tests.support import small_vla
from tests.support.small_policies import bundled, keys_of, write_lora
from tests.support.small_vla import CAMERA, INSTRUCTION


def frames(count, seed):
    """Observations with raw pixels, which JPEG does not leave as they are."""
    random = np.random.default_rng(seed)
    for seen in small_vla.observations(count):
        pixels = random.normal(nudge.decode_jpeg(seen["top"]), 20).clip(0, 255).astype(np.uint8)
        yield {"state": seen["state"].numpy(), "top": pixels}


def as_batch(*observations):
    images = torch.tensor(np.stack([seen["top"] for seen in observations])).permute(0, 3, 1, 2)
    states = torch.tensor(np.stack([seen["state"] for seen in observations]))
    return {"observation.state": states, CAMERA: images / 255}


def package(actor, checkpoint, folder, *flags):
    return main(
        ["package", f"--actor={actor}", f"--checkpoint={checkpoint}", f"--output={folder}", *flags]
    )


def load(folder, *overrides):
    """As the manual says."""
    register_third_party_plugins()
    config = PreTrainedConfig.from_pretrained(folder, cli_overrides=list(overrides))
    policy = get_policy_class(config.type).from_pretrained(folder, config=config)
    return policy, *make_pre_post_processors(config, folder)


@pytest.mark.parametrize("kind", ["pi0", "diffusion", "dit_flow", "groot_relative", "lora"])
def test_a_package_acts_as_the_live_robot_did(trained, serve, tmp_path, kind):
    checkpoint = shutil.copytree(trained(kind.replace("lora", "smolvla")), tmp_path / "base")
    if kind == "lora":
        checkpoint = write_lora(checkpoint, tmp_path / "lora")
    bundle, actor = bundled(checkpoint, tmp_path / "bundle", "--execute=4"), tmp_path / "actor"
    ticks, live, noises = list(frames(10, seed=1)), [], []
    adapter = LeRobotAdapter.for_bundle(Checkpoint.open(checkpoint), bundle, "cpu")
    with threaded_worker(adapter, bundle) as address:
        server = serve(bundle.folder, "--worker", address)
        desk, remote = nudge.Operator(server.address), WorkerPolicy(bundle, address)
        desk.start_session("t", bundle.spec.name, instruction=INSTRUCTION, schedule="corrections")
        with nudge.Robot(server.address, task="t", policy=bundle) as robot:
            robot.begin_episode()
            for tick, seen in enumerate(frames(8, seed=0)):
                robot.step(seen, seen["state"] + 0.1, human=True, capture_ns=tick * 10**9 // 30)
            robot.end_episode(success=True)
            robot.sync()
            desk.pin("t", desk.wait("t").latest_version)
            desk.pull("t", output=actor, latest=True)
            robot.sync()
            robot.begin_episode()
            means = []
            for tick, seen in enumerate(ticks):
                if tick % 4 == 0:
                    plan = remote.plan(robot, seen)
                    mean = nudge.Actor.load(actor).mean(plan.features)
                    means.extend(remote.decode(robot.with_history(seen), mean, INSTRUCTION)[:4])
                noises.append(torch.tensor(plan.noise)[None])
                live.append(plan.chunk[tick % 4])
                robot.step(seen, live[-1], capture_ns=tick * 10**9 // 30)

    assert package(actor, checkpoint, tmp_path / "out", f"--instruction={INSTRUCTION}") == 0
    for folder in ("base", "lora", "bundle"):  # the package needs none of them
        shutil.rmtree(tmp_path / folder, ignore_errors=True)
    policy, before, after = load(tmp_path / "out", "--deterministic=true")
    scale = np.array(keys_of(nudge.Bundle.read(tmp_path / "out/bundle"))["scaling"]["scale"])
    allowed = 1e-3 * np.atleast_2d(scale).max(0)

    def run(noises, *others):
        policy.reset()
        words = {"task": ["square"] * (1 + len(others))}  # not those that it learned under
        batches = [before(as_batch(seen, *others) | words) for seen in ticks]
        rows = [policy.select_action(b, noise=z) for b, z in zip(batches, noises, strict=True)]
        return np.stack([after(row)[0] for row in rows])

    assert (np.abs(run(noises) - live) < allowed).all()
    assert (np.abs(run([None] * 10) - means[:10]) < allowed).all()
    assert (np.abs(run([None] * 10, ticks[3]) - means[:10]) < 10 * allowed).all()
    assert nudge.Actor.load(actor).version > 0


def test_it_encodes_once_and_refuses_what_does_not_belong(trained, serve, tmp_path, capsys):
    bundle, actor = bundled(trained("pi0"), tmp_path / "elsewhere"), tmp_path / "actor"
    server = serve(bundle.folder, "--worker", "127.0.0.1:1")
    desk = nudge.Operator(server.address)
    desk.start_session("t", "pi0", instruction=INSTRUCTION)
    desk.pull("t", 0, actor)
    out, flag = tmp_path / "out", f"--bundle={bundle.folder}"
    other = bundled(trained("pi05"), tmp_path / "other").folder
    for checkpoint, flags, says in [
        ("pi0", [], "--bundle"),
        ("pi05", [flag], "is not the checkpoint"),
        ("pi05", [f"--bundle={other}"], "policy"),
    ]:
        capsys.readouterr()
        assert package(actor, trained(checkpoint), out, *flags) == 1
        assert says in capsys.readouterr().err
        assert not out.exists()
    assert package(actor, trained("pi0"), out, flag) == 0
    assert package(actor, trained("pi0"), out, flag) == 1
    assert package(actor, out, tmp_path / "twice", flag) == 1

    policy, before, _ = load(out)
    batch, encodings = as_batch(*frames(1, seed=0)), []
    with pytest.raises(nudge.Error, match="needs an instruction"):
        policy.select_action(before(batch))
    vision = policy.base.model.paligemma_with_expert.paligemma.model.vision_tower
    vision.register_forward_hook(lambda *call: encodings.append(1))
    for _ in range(51):
        policy.select_action(before(batch | {"task": INSTRUCTION}))
    assert len(encodings) == 2

    write_lora(trained("pi0"), tmp_path / "tuned")
    shutil.rmtree(out / "checkpoint")
    (tmp_path / "tuned").rename(out / "checkpoint")
    with pytest.raises(nudge.Error, match="is not the checkpoint"):
        load(out)

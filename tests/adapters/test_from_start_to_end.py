"""The commands of the README and the LeRobot guide, from training to a rollout and a fork.

By default SmolVLA has a tiny random backbone. With NUDGE_FULL_TESTS=1 it also runs with the
pretrained SmolVLM2, which is downloaded, and Diffusion Policy runs with its ResNet-18.
"""

import json
import os
import re
import shlex
import shutil
import time
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from nudge import Operator, task_folders
from nudge.rig.cli import main
from tests.support import readme
from tests.support.commands import run
from tests.support.paths import ROOT
from tests.support.sim_arm import JOINTS, Foot

pytest.importorskip("lerobot", reason="LeRobot is absent; use `./run with lerobot`")
from nudge.rig import session
from tests.adapters.camera_rig import world
from tests.adapters.lerobot_arm import made
from tests.support import small_vla

PLUGINS = "discover_packages_path=tests.adapters.camera_rig"
SMOLVLA = "type=smolvla chunk_size=16 n_action_steps=8 scheduler_warmup_steps=30 optimizer_lr=2e-3"
POLICIES = {
    "short": (
        400,
        f"{SMOLVLA} vlm_model_name={{backbone}} num_vlm_layers=2 expert_width_multiplier=1.0"
        " resize_imgs_with_padding=[32,32] train_expert_only=false",
    ),
    "smolvla": (
        400,
        f"{SMOLVLA} vlm_model_name=HuggingFaceTB/SmolVLM2-256M-Video-Instruct load_vlm_weights=true"
        " num_vlm_layers=4 expert_width_multiplier=0.25 resize_imgs_with_padding=[64,64]",
    ),
    "diffusion": (
        500,
        "type=diffusion horizon=16 n_action_steps=8 down_dims=[32,64] kernel_size=3"
        " pretrained_backbone_weights=null use_group_norm=true scheduler_warmup_steps=30"
        " optimizer_lr=1e-3",
    ),
}
full = pytest.mark.skipif(not os.environ.get("NUDGE_FULL_TESTS"), reason="set NUDGE_FULL_TESTS=1")


def command(*words):
    """In a process of its own, which finds nudge's plugin as a user's would."""
    path = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    return run(*words, env=os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"}, timeout=1800)


def train(form, folder):
    world.record_demonstrations(folder / "dataset", episodes=24)
    small_vla.write_backbone(folder / "backbone")
    steps, settings = POLICIES[form]
    policy = [word.format(backbone=folder / "backbone") for word in settings.split()]
    command(
        "lerobot-train",
        "--trackio.enable=false",
        *(f"--policy.{word}" for word in (*policy, "push_to_hub=false", "device=cpu")),
        *("--dataset.repo_id=lab/pose", f"--dataset.root={folder / 'dataset'}"),
        *(
            f"--output_dir={folder / 'run'}",
            f"--steps={steps}",
            "--batch_size=16",
            "--num_workers=0",
        ),
    )
    return folder / "run"


def fine_tune(checkpoint, folder):
    """No server is running, so the export starts its own."""
    flags = ["--corrections", "--after", str(folder / "dataset")]
    assert main(["export", "pose", str(folder / "corrections"), *flags]) == 0
    assert json.loads((folder / "corrections/meta/info.json").read_text())["total_episodes"] == 36
    command(
        "lerobot-train",
        f"--policy.path={checkpoint / 'checkpoints/last/pretrained_model'}",
        *("--trackio.enable=false", "--policy.push_to_hub=false"),
        *("--dataset.repo_id=local/corrections", f"--dataset.root={folder / 'corrections'}"),
        *(f"--output_dir={folder / 'tuned'}", "--steps=10", "--batch_size=16", "--num_workers=0"),
    )
    return folder / "tuned"


def evaluate(policy, folder):
    """The mean distance from the wanted pose in each kind of scene, none of which was corrected."""
    flags = ["--env.type=pose", f"--env.{PLUGINS}", "--eval.use_async_envs=false"]
    flags += ["--eval.n_episodes=16", "--eval.batch_size=16", f"--output_dir={folder}"]
    command("lerobot-eval", f"--policy.path={policy}", *flags)
    (task,) = json.loads((folder / "eval_info.json").read_text())["per_task"]
    return -np.reshape(task["metrics"]["sum_rewards"], (-1, 2)).mean(0)


def steer(foot, goal, ticks):
    arm, leader = made["camera_arm"], made["sim_leader"]
    foot.key("takeover", 1)
    yield 1
    for _ in range(ticks):
        for joint, move in zip(JOINTS, world.towards(goal, arm.pose), strict=True):
            leader.position[joint] += move
        yield 1
    foot.key("takeover", 0)
    yield 2


def children():
    return set(Path(f"/proc/self/task/{os.getpid()}/children").read_text().split())


@pytest.mark.parametrize(
    "form", ["short", *(pytest.param(f, marks=full) for f in list(POLICIES)[1:])]
)
def test_a_trained_policy_is_corrected_packaged_and_evaluated(form, tmp_path, monkeypatch, capsys):
    checkpoint, actor = train(form, tmp_path), tmp_path / "actor.safetensors"
    foot, said = Foot(tmp_path / "pedal"), []
    monkeypatch.setattr(session, "Pace", lambda hz: foot)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")

    def operator():
        said.append(capsys.readouterr().out)
        server, console = re.search(r"server at (\S+), console at (\S+)", said[0]).groups()
        assert b"nudge" in urllib.request.urlopen(console, timeout=60).read()
        arm, random = made["camera_arm"], np.random.default_rng(1)
        for episode in range(12):
            arm.image, goal, start = world.scene(random, 1 - 2 * (episode % 2))
            yield from steer(foot, start, 30)
            first = len(arm.asked)
            foot.tap("next")
            while len({tuple(action) for action in arm.asked[first:]}) < 4:  # the policy drives
                time.sleep(0.01)
                yield 1
            yield from steer(foot, goal, 16)
            foot.tap("success")
            yield 2
        nudge = ("nudge", "--server", server)
        while json.loads(run(*nudge, "--json", "episode", "list", "pose"))[-1]["outcome"] == "open":
            yield 1
        status = json.loads(run(*nudge, "--json", "session", "wait", "pose"))
        print("RESULT", {key: status[key] for key in ("targets", "unreachable", "problem")})
        assert status["problem"] == ""
        run(*nudge, "actor", "pull", "pose", "--latest", "--output", actor)
        foot.tap("quit")

    foot.script, others = operator(), children()
    arm = ["--robot.type=camera_arm", f"--robot.calibration_dir={tmp_path}", f"--robot.{PLUGINS}"]
    rig = [*arm, "--teleop.type=sim_leader", f"--teleop.calibration_dir={tmp_path}"]
    rig += [f"--pedal.device={foot.path}", "--listen=127.0.0.1:0", "--console=127.0.0.1:0"]
    packaged = tmp_path / "packaged"
    own = {"CHECKPOINT": checkpoint, "stack": "pose", "ACTOR_FILE": actor, "stack-policy": packaged}
    assert main([*readme.command("nudge-lerobot --", own)[1:], *rig]) == 0
    assert children() == others
    assert ("runs as DDIM" in said[0]) == (form == "diffusion")
    ending = capsys.readouterr().out
    assert Path(shlex.split(ending.splitlines()[-1])[3]).is_file()  # the actor that it saved

    assert main(readme.command("nudge-lerobot package", own)[1:]) == 0
    before = evaluate(checkpoint / "checkpoints/last/pretrained_model", tmp_path / "before")
    after = evaluate(packaged, tmp_path / "after")
    flags = ["--fps=10", "--duration=4", "--play_sounds=false"]
    rollout = command(*readme.command("lerobot-rollout", own), *arm, *flags)
    print(
        *re.findall("RESULT.*", ending),
        f"RESULT degrees off: {before} before, {after} after",
        rollout,
        sep="\n",
    )
    assert (after < 0.8 * before).all()
    assert int(re.search(r"poses sent: (\d+)", rollout)[1]) > 1

    tuned = fine_tune(checkpoint, tmp_path)

    def newcomer():
        server = re.search(r"server at (\S+),", capsys.readouterr().out)[1]
        said.extend(Operator(server).status(task) for task in ("pose", "pose-2"))
        foot.tap("quit")
        yield 1

    foot.script = newcomer()
    assert main([f"--policy.path={tuned}", "--task=pose-2", "--fork=pose", *rig]) == 0
    old, new = said[-2:]
    assert (new.episodes, new.targets, new.pending) == (12, old.targets, 0)
    assert (new.instruction, new.problem) == (old.instruction, "")
    assert new.latest_version > 0
    shutil.rmtree(task_folders.folder_of("pose"))  # a fork needs nothing of its source
    assert main(["export", "pose-2", str(tmp_path / "again"), "--no-video"]) == 0
    assert "wrote 12 episodes" in capsys.readouterr().out

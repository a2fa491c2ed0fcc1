"""On published policies and recordings, which are not part of this repository."""

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file

from tests.support.commands import run
from tests.support.torch_policy import TorchMlpPolicy


def errors(bundle, corrections, noise):
    recorded = load_file(corrections)
    decoded = TorchMlpPolicy(bundle).decode(torch.tensor(recorded["state"]), torch.tensor(noise))
    return ((decoded.numpy() - recorded["actions"]) ** 2).mean(axis=(1, 2))


def test_an_imported_recording_teaches_its_corrections(serve, outside_data, tmp_path):
    bundle = outside_data / "franka-lift-1001"
    server = serve(bundle)
    server.nudge("session", "start", "lift", "--policy", bundle.name)
    server.nudge("import", "lift", bundle / "episodes.safetensors")
    status = server.nudge("session", "wait", "lift")
    assert status["targets"] == status["human_ticks"]
    assert status["recovered"] >= (status["ticks"] - status["human_ticks"]) / 8

    actor, output = tmp_path / "actor", tmp_path / "noise"
    corrections = bundle / "corrections.safetensors"
    server.nudge("actor", "pull", "lift", "--version", status["latest_version"], "--output", actor)
    run("nudge", "actor", "apply", actor, "--input", corrections, "--output", output)
    noise = load_file(output)["noise"]
    ours, zero = (np.median(errors(bundle, corrections, z)) for z in (noise, 0 * noise))
    assert ours < 0.7 * zero


def test_the_actor_beats_zero_noise_on_recordings_it_has_not_seen(serve, outside_data, tmp_path):
    bundle = outside_data / "franka-lift-1001"
    recorded = load_file(bundle / "episodes.safetensors")
    episode, human = recorded["episode"], recorded["human"]
    shown = episode < 16
    part = {name: recorded[name][shown] for name in ("state", "action", "human", "episode")}
    save_file(part | {"success": recorded["success"][:16]}, tmp_path / "shown")
    rows = np.flatnonzero(~shown)[:-7, None] + np.arange(8)
    rows = rows[human[rows].all(1) & (episode[rows[:, 0]] == episode[rows[:, -1]])]
    unseen, actor = tmp_path / "unseen", tmp_path / "actor"
    save_file({"state": recorded["state"][rows[:, 0]], "actions": recorded["action"][rows]}, unseen)

    server = serve(bundle)
    server.nudge("session", "start", "lift", "--policy", bundle.name)
    server.nudge("import", "lift", tmp_path / "shown")
    latest = server.nudge("session", "wait", "lift")["latest_version"]
    server.nudge("actor", "pull", "lift", "--version", latest, "--output", actor)
    run("nudge", "actor", "apply", actor, "--input", unseen, "--output", tmp_path / "noise")
    noise = load_file(tmp_path / "noise")["noise"]
    assert len(noise) > 100
    ours, zero = (errors(bundle, unseen, z) for z in (noise, 0 * noise))
    assert (ours < zero).mean() > 2 / 3
    # This policy diverges in a few states even on ordinary noise, so a mean would say nothing.
    assert (ours > 0.3).mean() < 0.01


@pytest.mark.parametrize("name", ["franka-lift-1001", "franka-lift-1002"])
def test_invert_reports_true_errors_at_a_fraction_of_the_papers_calls(outside_data, tmp_path, name):
    bundle, output = outside_data / name, tmp_path / "noise"
    corrections = bundle / "corrections.safetensors"
    command = ["nudge-server", "invert", "--policy", bundle, "--input", corrections]
    run(*command, "--output", output, "--solver", "paper")
    paper = load_file(output)
    run(*command, "--output", output)
    ours = load_file(output)
    measured = errors(bundle, corrections, ours["noise"])
    np.testing.assert_allclose(ours["error"], measured, rtol=0.05, atol=1e-6)
    assert (paper["calls"] == 320).all()
    assert ours["calls"].mean() <= 80
    assert (measured < 1e-3).mean() > (paper["error"] < 1e-3).mean()

"""No label or command is silently ignored or misread."""

import numpy as np
import pytest
from safetensors.numpy import save_file

import nudge
from tests.support.commands import refusal, run
from tests.support.database import sql
from tests.support.linear_policy import play


def episodes_file(path, metadata=None, **changes):
    """Two episodes of two ticks. A tensor that is changed to None is left out."""
    rows = np.arange(8).reshape(4, 2) / 10
    tensors = {"state": rows, "action": rows, "episode": [0, 0, 1, 1], "human": [0, 1, 0, 1]}
    tensors |= {"success": [1, 0]} | changes
    save_file({k: np.array(v) for k, v in tensors.items() if v is not None}, path, metadata)
    return path


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"success": None, "sucess": [1, 0]}, "\"sucess\" (did you mean 'success'?)"),
        ({"weight": [0, 1, 0, 0]}, 'unknown tensor "weight"'),
        ({"metadata": {"control_Hz": "30"}}, "(did you mean 'control_hz'?)"),
        ({"metadata": {"success": "[1, 1]"}}, "'success' must be a tensor"),
        ({"outcome": [1, 1]}, "'success' and 'outcome' disagree in row 1"),
        ({"control": [0, 1, 1, 1]}, "'human' and 'control' disagree in row 2"),
        ({"state": np.ones((4, 2)), "action": np.ones((4, 2))}, "episodes 0 and 1 have the same"),
    ],
)
def test_a_label_that_cannot_be_applied_is_refused_by_name(lab, tmp_path, changes, says):
    lab = lab()
    file = episodes_file(tmp_path / "episodes", **changes)
    assert says in refusal("nudge", "--server", lab.server.address, "import", "reach", file)
    assert lab.desk.status("reach").ticks == 0


def test_new_outcomes_of_stored_episodes_are_applied_and_old_ones_undo_nothing(lab, tmp_path):
    desk = lab().desk

    def outcomes(**changes):
        file = episodes_file(tmp_path / "episodes", {"format": "np"}, **changes)
        relabelled = desk.import_episodes("reach", file).relabelled
        return relabelled, [episode.outcome for episode in desk.list_episodes("reach")]

    assert outcomes(success=None) == (0, ["aborted", "aborted"])
    assert outcomes() == (2, ["success", "failure"])
    assert outcomes(success=None) == (0, ["success", "failure"])
    desk.relabel("reach", 2, "timeout")
    assert outcomes() == (0, ["success", "timeout"])
    assert outcomes(success=[1, 1]) == (1, ["success", "success"])


def test_an_episode_has_one_number_at_the_robot_and_in_every_command(lab):
    lab = lab()
    lab.desk.start_session("other", "linear")
    with nudge.Robot(lab.server.address, task="other", policy=lab.robot.bundle) as stranger:
        for number in range(1, 14):
            play(stranger, "p")
            play(lab.robot, "p")
            assert lab.robot.status.episode_number == number
    lookalike = "UPDATE episodes SET uid = ? WHERE task = 1 AND number = 2"
    sql(lab.server.data / "nudge.db", lookalike, "13579246" + "a" * 24)

    command = ["nudge", "--server", lab.server.address, "episode"]
    assert run(*command, "relabel", "reach", 13, "failure").splitlines()[1].startswith("13 ")
    assert [e.number for e in lab.desk.list_episodes("reach") if e.outcome == "failure"] == [13]
    assert "has no episode 135" in refusal(*command, "discard", "reach", 135)
    assert lab.desk.discard("reach", "13579246").number == 2


def test_an_evaluation_does_not_drop_the_versions_that_come_with_tickets(lab):
    with pytest.raises(nudge.Error, match="either versions or constant noises"):
        lab().desk.evaluate("reach", 0, tickets=2)

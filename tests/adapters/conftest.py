import os

import numpy as np
import pytest

# Only the full form of test_from_start_to_end.py downloads a model.
if not os.environ.get("NUDGE_FULL_TESTS"):
    os.environ["HF_HUB_OFFLINE"] = "1"


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Gives a small policy's checkpoint. That of π0 has relative actions."""
    import torch

    from tests.support import small_policies, small_vla

    small_vla.shrink_gemma()
    torch.set_num_threads(1)
    root = tmp_path_factory.mktemp("trained")

    def checkpoint(kind):
        if not (root / kind).exists():
            if kind in small_vla.KINDS:
                losses = small_vla.train(kind, root / kind, 600, relative=kind == "pi0")
            else:
                losses = small_policies.train(kind, root / kind, 400)
            assert np.mean(losses[-20:]) < 0.5 * np.mean(losses[:5])
        return root / kind / "checkpoint"

    return checkpoint


@pytest.fixture(autouse=True)
def state_folder(tmp_path_factory, monkeypatch):
    """Where `nudge-lerobot` keeps its tasks, in place of the user's own."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.delenv("NUDGE_SERVER", raising=False)

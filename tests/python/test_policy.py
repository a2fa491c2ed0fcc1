import numpy as np
import pytest
import torch

import nudge
from tests.support.torch_policy import TorchMlpPolicy


@pytest.fixture
def batch():
    random = np.random.default_rng(0)
    return random.normal(0, 0.1, (5, 9)), random.normal(size=(5, 8, 4))


def test_decoding_equals_pytorch(bundle, batch):
    states, noise = batch
    wanted = TorchMlpPolicy(bundle.folder).decode(*(torch.tensor(a).float() for a in batch))
    policy = nudge.Policy(bundle.folder)
    np.testing.assert_allclose(policy.decode(states, noise), wanted, atol=1e-4)
    np.testing.assert_allclose(policy.decode(states[1], noise[1]), wanted[1], atol=1e-4)
    with pytest.raises(nudge.Error, match=r"shape \[4, 8\]"):
        policy.decode(states[0], noise[0].T)


def test_inverted_noise_decodes_to_the_actions(bundle, batch):
    states, noise = batch
    policy = nudge.Policy(bundle)
    actions = policy.decode(states, noise)
    found = policy.invert(states, actions)
    error = ((policy.decode(states, found.noise) - actions) ** 2).mean((1, 2))
    assert error.max() < 1e-3
    np.testing.assert_allclose(found.error, error, atol=1e-6)
    assert (policy.invert(states, actions, solver="paper").calls == 160).all()
    assert (policy.invert(states, actions, plain_iterations=2).calls == 20).all()
    assert policy.invert(states[:2], [actions[0, :3], actions[1]]).noise.shape == (2, 8, 4)
    with pytest.raises(nudge.Error, match="5 observations but 4 windows"):
        policy.invert(states, actions[:4])


def test_the_executor_runs_its_rows_and_drops_a_stale_plan(bundle):
    executor = nudge.ChunkExecutor(bundle)
    chunk = np.arange(32).reshape(8, 4)
    assert executor.accept(executor.begin_tick(), chunk)
    for row in range(4):
        assert executor.begin_tick() is None
        assert (executor.next_action() == chunk[row]).all()
    stale = executor.begin_tick()
    assert executor.begin_tick(human=True) is None
    assert not executor.accept(stale, chunk)
    assert executor.next_action() is None


def test_a_jpeg_keeps_its_picture_and_damage_is_refused():
    rows, columns = np.mgrid[:48, :64]
    frame = np.stack([rows * 5, columns * 3, rows * 0 + 40], -1).astype(np.uint8)
    jpeg = nudge.encode_jpeg(frame)
    assert len(jpeg) < frame.size / 4
    assert np.abs(nudge.decode_jpeg(jpeg).astype(int) - frame).mean() < 2
    padded = jpeg[:-2] + bytes(32) + jpeg[-2:]
    assert (nudge.decode_jpeg(padded) == nudge.decode_jpeg(jpeg)).all()
    for damaged in (b"", b"not a picture", jpeg[: len(jpeg) - 40]):
        with pytest.raises(nudge.Error, match="cannot decode"):
            nudge.decode_jpeg(damaged)
    with pytest.raises(nudge.Error, match="sides"):
        nudge.encode_jpeg(frame[:0])


def test_a_frame_of_static_still_fits_a_tick():
    static = np.random.default_rng(0).integers(256, size=(1600, 1600, 3), dtype=np.uint8)
    assert len(nudge.encode_jpeg(static)) <= 2 << 20

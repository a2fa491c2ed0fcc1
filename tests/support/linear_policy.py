"""A policy with a closed form, and a scripted robot for it."""

import numpy as np

from nudge.bundle_files import write_bundle_files

GAIN = 0.5
CONTROLS = {"p": "policy", "h": "human", "u": "human", "n": "neither"}


def write_bundle(folder, horizon=4, execute=2, hz=10, mean=0.0, scale=(1, 1), **keys):
    """Two actions, which in scaled units are `mean` + GAIN * noise."""
    size = 2 * horizon
    mean = np.broadcast_to(np.float32(mean), (horizon, 2))
    weight = np.float32(GAIN - 1) * np.eye(size, size + 3, dtype=np.float32)
    weights = {"layers.0.weight": weight, "layers.0.bias": mean.flatten()}
    noise = np.linspace(-1, 1, size, dtype=np.float32).reshape(1, horizon, 2)
    actions = (mean + GAIN * noise) * np.float32(scale)
    check = {"state": np.zeros((1, 2), np.float32), "noise": noise, "actions": actions}
    description = {
        "name": folder.name,
        "runtime": "mlp",
        "horizon": horizon,
        "execute": execute,
        "control_hz": hz,
        "state_names": ["x", "y"],
        "action_names": ["ax", "ay"],
        "scaling": {"offset": [0, 0], "scale": list(scale)},
        "sampler": {"method": "euler", "steps": 1, "t_noise": 0, "t_action": 1},
        "mlp": {"weights": "weights.safetensors", "activation": "relu"},
    }
    return write_bundle_files(folder, description | keys, check=check, weights=weights)


def play(robot, script, action=(0.5, 0.5), outcome="success", seconds=None, state=None):
    """One episode with a tick for each letter of CONTROLS; "u" is an unusable takeover tick.

    `action`, `state` and `seconds` may be functions of the tick.
    """
    robot.begin_episode()
    for tick, letter in enumerate(script):
        observation = state(tick) if state else [0, 0]
        if letter == "p":
            robot.noise(np.zeros(robot.spec.feature_size))
        robot.step(
            observation,
            action(tick) if callable(action) else action,
            control=CONTROLS[letter],
            unusable=letter == "u",
            capture_ns=round(1e9 * (seconds(tick) if seconds else tick / robot.spec.control_hz)),
        )
    robot.end_episode(outcome=outcome)
    robot.sync()

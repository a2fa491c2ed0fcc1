"""Run by .ci/package and .ci/conda in a new environment.

Arguments: ADDRESS BUNDLE FIRST_IMPORT [--self-contained]
"""

import importlib
import importlib.metadata
import importlib.util
import re
import sys
from pathlib import Path

address, bundle, first = sys.argv[1:4]
importlib.import_module(first)
nudge, grpc, np = map(importlib.import_module, ["nudge", "grpc", "numpy"])

assert Path(nudge.__file__).is_relative_to(sys.prefix)
assert Path(nudge.__file__).with_name("py.typed").exists()
assert nudge.__version__ == importlib.metadata.version("nudge-robot")
assert importlib.util.find_spec("torch") is None
# LeRobot finds its plugins by the names of distributions.
assert "lerobot_policy_nudge" in {found.name for found in importlib.metadata.distributions()}
assert importlib.util.find_spec("lerobot_policy_nudge") is not None

desk, policy = nudge.Operator(address), nudge.Policy(bundle)
before = desk.start_session("installed", policy.spec.name)
state = np.zeros(policy.spec.state_size)
with nudge.Robot(address, task="installed", policy=bundle) as robot:
    health = grpc.insecure_channel(address).unary_unary("/grpc.health.v1.Health/Check")
    assert health(b"", timeout=60) == b"\x08\x01"
    robot.begin_episode()
    for tick, action in enumerate(policy.decode(state, robot.noise(state))):
        robot.step(state, action, human=tick >= 4, capture_ns=tick * 100_000_000)
    robot.end_episode(success=True)
assert desk.stop_session("installed").ticks == before.ticks + policy.spec.horizon
assert nudge.decode_jpeg(nudge.encode_jpeg(np.zeros((8, 16, 3), np.uint8))).shape == (8, 16, 3)

if "--self-contained" in sys.argv:
    ours = r"/\S*/lib(?:grpc|gpr|absl|protobuf|jpeg)\S*"
    loaded = set(re.findall(ours, Path("/proc/self/maps").read_text()))
    assert loaded
    assert all(path.startswith(sys.prefix) for path in loaded), loaded

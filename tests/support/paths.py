"""Where the tests and the benchmarks find their input."""

import os
from pathlib import Path

ROOT = Path(__file__).parents[2]
DEMO_POLICY = ROOT / "sim/policy"
OUTSIDE_DATA = Path(os.environ.get("NUDGE_DATA", ROOT.parent / "shared/data"))

"""`./run bench NAME`: runs bench/NAME, inside its extra packages if it has any."""

import os
import runpy
import sys
from pathlib import Path

# Each benchmark, with the file in extras/ that it needs.
BENCHMARKS = {
    "async": "async",
    "choice": None,
    "client": None,
    "commands": None,
    "exits": None,
    "faults": None,
    "fleet": None,
    "hesitation": None,
    "inversion": None,
    "large": "lerobot",
    "latency": None,
    "learner": None,
    "learning": "metaworld",
    "package": "lerobot",
    "wide_noise": "lerobot",
    "worker": "lerobot",
}

if len(sys.argv) < 2 or sys.argv[1] not in BENCHMARKS:
    sys.exit(f"usage: ./run bench {'|'.join(BENCHMARKS)} [--json] [--help]")
name = sys.argv.pop(1)
module = "bench.delay" if name == "async" else f"bench.{name}"  # `async` cannot be imported
if extra := BENCHMARKS[name]:
    run = str(Path(__file__).parents[1] / "run")
    os.execv(run, [run, "with", extra, "python", "-P", "-m", module, *sys.argv[1:]])
runpy.run_module(module, run_name="__main__", alter_sys=True)

"""Compares ways to fill the padding columns of a LeRobot policy's noise, on small trained models.

Every method inverts the same shifted chunks. The noise that an actor would output is then decoded
by LeRobot's own `predict_action_chunk`. The error is measured on the real action columns, in the
policy's scaled units.
"""

import argparse
import contextlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

import nudge
from bench import paper_solver
from nudge.lerobot.adapter import LeRobotAdapter
from nudge.lerobot.checkpoint import Checkpoint
from nudge.lerobot.description import describe, training_dataset
from nudge.worker import Seen, WorkerPolicy, write_bundle
from tests.support import small_vla
from tests.support.threaded_worker import threaded_worker

REAL, STEPS = len(small_vla.JOINTS), 10


def measure(checkpoint: Path, windows: int, shift: float, folder: Path) -> dict[str, Any]:
    opened = Checkpoint.open(checkpoint)
    dtype = "bfloat16" if "bfloat16" in folder.name else "float32"
    adapter = LeRobotAdapter(
        opened, dtype=dtype, keys=describe(opened, training_dataset(opened), {})
    )
    bundle = write_bundle(adapter, folder)
    scale = adapter.describe()["scaling"]["scale"]
    observations = small_vla.observations(windows)
    seen = [
        Seen(o["state"].numpy(), {"top": nudge.decode_jpeg(o["top"])}, small_vla.INSTRUCTION)
        for o in observations
    ]
    contexts = [adapter.encode(one)[0] for one in seen]

    def own(noise: Tensor) -> Tensor:
        return torch.stack([adapter.sample(*pair) for pair in zip(seen, noise, strict=True)])

    def flow(x: Tensor) -> Tensor:
        for step in range(STEPS):
            x = x - adapter.velocity(contexts, x, 1 - step / STEPS) / STEPS
        return x

    def reverse(y: Tensor) -> Tensor:
        return paper_solver.reverse(adapter, contexts, y, STEPS)

    def padded(real: Tensor, padding: Tensor) -> Tensor:
        return torch.cat([real[..., :REAL], padding[..., REAL:]], -1)

    def errors(noise: Tensor, wanted: Tensor) -> dict[str, float]:
        each = ((own(noise) - wanted) / scale).square().mean((1, 2))
        return {"median": float(each.median()), "worst": float(each.max())}

    drawn, fresh = torch.randn(2, windows, small_vla.HORIZON, 32)
    usual = own(drawn)
    wanted, coded = usual + shift * scale, flow(drawn) + shift
    with threaded_worker(adapter, bundle) as address:
        policy = WorkerPolicy(bundle, address)
        found = policy.invert(observations, wanted.numpy(), small_vla.INSTRUCTION)
    fixed, zeros = torch.tensor(found.noise), torch.zeros_like(drawn)
    aimed_at_zero = reverse(padded(coded, zeros))
    aimed_at_draft = reverse(padded(coded, flow(padded(zeros, fixed))))
    return {
        "aimed at zero, run with zeros": errors(padded(aimed_at_zero, zeros), wanted),
        "aimed at zero, run with a draw": errors(padded(aimed_at_zero, fresh), wanted),
        "aimed at a draft, run with the pattern": errors(padded(aimed_at_draft, fixed), wanted),
        "held on its path, run with the pattern": errors(fixed, wanted)
        | {"calls": float(np.mean(found.calls))},
        "change from zeros in the padding": errors(padded(drawn, zeros), usual),
        "change from the pattern in the padding": errors(padded(drawn, fixed), usual),
        "change from another draw in the padding": errors(padded(drawn, fresh), usual),
        "change from another draw in the real columns": errors(padded(fresh, drawn), usual),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--updates", type=int, default=600)
    parser.add_argument("--windows", type=int, default=16)
    parser.add_argument("--shift", type=float, default=0.2, help="in the policy's scaled units")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    small_vla.shrink_gemma()
    results = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        for kind in small_vla.KINDS:
            folder = Path(scratch) / kind
            small_vla.train(kind, folder, arguments.updates, relative=kind == "pi0")
            for name in (kind, f"{kind} in bfloat16"):
                if name != kind:
                    small_vla.use_bfloat16(folder / "checkpoint")
                with torch.no_grad():
                    results[name] = measure(
                        folder / "checkpoint", arguments.windows, arguments.shift, folder / name
                    )
    print(json.dumps(results, indent=None if arguments.json else 2))


if __name__ == "__main__":
    main()

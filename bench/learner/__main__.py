"""The actor's updates a second beside eager float32 PyTorch, on one thread each."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

BATCH = 128
NOISE = 32
ROWS = 2048
SIZES = {"small": (256, 20, 1000), "large": (1024, 2048, 60)}  # width, inputs, updates
REPEATS = 3


def network(inputs: int, width: int, outputs: int) -> nn.Sequential:
    last = nn.Linear(width, outputs)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    hidden = [nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
    return nn.Sequential(*hidden, last)


def regress(actor: nn.Module, features: Tensor, noise: Tensor, updates: int) -> None:
    """With the same batches, loss and schedule as actor/learning/regression.h."""
    optimiser = torch.optim.Adam(actor.parameters(), betas=(0.9, 0.99))
    for update in range(updates):
        optimiser.param_groups[0]["lr"] = 2e-3 * (1 - update / updates)
        rows = slice(first := update * BATCH % ROWS, first + BATCH)
        optimiser.zero_grad()
        nn.functional.huber_loss(actor(features[rows]), noise[rows]).backward()  # type: ignore[no-untyped-call]
        optimiser.step()


def compare(width: int, inputs: int, updates: int, folder: Path) -> dict[str, float]:
    torch.manual_seed(0)
    hidden = torch.randn(2 * ROWS, 8)
    features = hidden @ torch.randn(8, inputs)
    features = (features - features[:ROWS].mean(0)) / features[:ROWS].std(0)
    noise = 2 * (hidden @ torch.randn(8, NOISE) / 3).sin()
    data = {"features": features[:ROWS], "noise": noise[:ROWS]}
    save_file(data | {"test_features": features[ROWS:].clone()}, folder / "data")
    command = ["bench-learner", folder / "data", width, updates, folder / "mean"]
    ours, theirs = [], []
    for _ in range(REPEATS):
        ours.append(float(subprocess.check_output(list(map(str, command)))))
        actor = network(inputs, width, NOISE)
        start = time.process_time()
        regress(actor, features[:ROWS], noise[:ROWS], updates)
        theirs.append(time.process_time() - start)
    our_mean, their_mean = load_file(folder / "mean")["mean"], actor(features[ROWS:]).detach()
    return {
        "sft_per_second": updates / min(ours),
        "torch_sft_per_second": updates / min(theirs),
        "sft_speedup": min(theirs) / min(ours),
        "test_error": float((our_mean - noise[ROWS:]).square().mean()),
        "torch_test_error": float((their_mean - noise[ROWS:]).square().mean()),
    }


def main() -> None:
    parser = argparse.ArgumentParser("./run bench learner", description=__doc__)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        results = {name: compare(*size, Path(folder)) for name, size in SIZES.items()}
    for name, result in results.items():
        print(name, *(f"{key} {value:.4g}" for key, value in result.items()), sep="\n  ")
    least = min(result["sft_speedup"] for result in results.values())
    print(json.dumps({"min_speedup": least, **results}) if arguments.json else f"least {least:.2f}")


if __name__ == "__main__":
    main()

"""The learner's updates a second beside eager float32 PyTorch, on one thread each."""

import argparse
import copy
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
REWARD = (torch.arange(ROWS) == ROWS - 1).float()[:, None]
SIZES = {"small": (256, 20, 1000), "large": (1024, 2048, 60)}  # width, inputs, updates
REPEATS = 3


def network(inputs: int, width: int, outputs: int) -> nn.Sequential:
    last = nn.Linear(width, outputs)
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    hidden = [nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()]
    return nn.Sequential(*hidden, last)


def descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()  # type: ignore[no-untyped-call]
    optimiser.step()


class EagerLearner:
    """The same networks, batches, losses and schedules as actor/learning."""

    def __init__(self, features: Tensor, noise: Tensor, width: int) -> None:
        self.features, self.noise = features, noise
        self.actor = network(features.shape[1], width, NOISE)
        self.critics = nn.ModuleList(network(features.shape[1] + NOISE, width, 1) for _ in range(2))
        self.targets = copy.deepcopy(self.critics).requires_grad_(False)

    def imitate(self, updates: int) -> None:
        optimiser = torch.optim.Adam(self.actor.parameters(), betas=(0.9, 0.99))
        for update in range(updates):
            optimiser.param_groups[0]["lr"] = 2e-3 * (1 - update / updates)
            rows = slice(first := update * BATCH % ROWS, first + BATCH)
            mean = self.actor(self.features[rows])
            descend(optimiser, nn.functional.huber_loss(mean, self.noise[rows]))

    def reinforce(self, updates: int) -> None:
        optimiser = torch.optim.Adam(self.critics.parameters(), betas=(0.9, 0.99))
        for _ in range(updates):
            rows = torch.randint(ROWS, (BATCH,))
            with torch.no_grad():
                after = self.features[(rows + 1) % ROWS]
                after = torch.cat([after, self.actor(after) + 0.3 * torch.randn(BATCH, NOISE)], 1)
                value = torch.minimum(self.targets[0](after), self.targets[1](after))
                wanted = (REWARD[rows] + 0.99 * (1 - REWARD[rows]) * value).clamp(0, 1)
            taken = torch.cat([self.features[rows], self.noise[rows]], 1)
            errors = torch.cat([critic(taken) - wanted for critic in self.critics])
            descend(optimiser, errors.square().mean())
            with torch.no_grad():
                pairs = zip(self.targets.parameters(), self.critics.parameters(), strict=True)
                for target, critic in pairs:
                    target.lerp_(critic, 0.05)
        self.imitate(updates)


def compare(width: int, inputs: int, updates: int, folder: Path) -> dict[str, float]:
    torch.manual_seed(0)
    hidden = torch.randn(2 * ROWS, 8)
    features = hidden @ torch.randn(8, inputs)
    features = (features - features[:ROWS].mean(0)) / features[:ROWS].std(0)
    noise = 2 * (hidden @ torch.randn(8, NOISE) / 3).sin()
    data = {"features": features[:ROWS], "noise": noise[:ROWS], "reward": REWARD}
    save_file(data | {"test_features": features[ROWS:].clone()}, folder / "data")
    command = ["bench-learner", folder / "data", width, BATCH, updates, folder / "mean"]
    ours, theirs = [], []
    for _ in range(REPEATS):
        ours.append([float(s) for s in subprocess.check_output(list(map(str, command))).split()])
        eager = EagerLearner(features[:ROWS], noise[:ROWS], width)
        start = time.process_time()
        eager.imitate(updates)
        sft = time.process_time() - start
        their_mean = eager.actor(features[ROWS:]).detach()
        start = time.process_time()
        eager.reinforce(updates)
        theirs.append([sft, time.process_time() - start])
    our_rates, their_rates = (updates / torch.tensor(times).amin(0) for times in (ours, theirs))
    our_mean = load_file(folder / "mean")["mean"]
    result = {}
    for kind, our_rate, their_rate in zip(("sft", "q"), our_rates, their_rates, strict=True):
        result[f"{kind}_per_second"] = float(our_rate)
        result[f"torch_{kind}_per_second"] = float(their_rate)
        result[f"{kind}_speedup"] = float(our_rate / their_rate)
    result["test_error"] = float((our_mean - noise[ROWS:]).square().mean())
    result["torch_test_error"] = float((their_mean - noise[ROWS:]).square().mean())
    return result


def main() -> None:
    parser = argparse.ArgumentParser("./run bench learner", description=__doc__)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        results = {name: compare(*size, Path(folder)) for name, size in SIZES.items()}
    for name, result in results.items():
        print(name, *(f"{key} {value:.4g}" for key, value in result.items()), sep="\n  ")
    least = min(r[f"{kind}_speedup"] for r in results.values() for kind in ("sft", "q"))
    print(json.dumps({"min_speedup": least, **results}) if arguments.json else f"least {least:.2f}")


if __name__ == "__main__":
    main()

"""Times one round of the learner against UniSteer's updates in eager PyTorch, on one thread."""

import argparse
import json

from bench.learner.rounds import SIZES, compare
from bench.processor import vector_instructions


def main() -> None:
    parser = argparse.ArgumentParser("./run bench learner", description=__doc__)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    results = {name: compare(size) for name, size in SIZES.items()}
    for name, result in results.items():
        print(name, *(f"{key} {value:.4g}" for key, value in result.items()), sep="\n  ")
    least = {
        "min_speedup": min(result["speedup"] for result in results.values()),
        "instructions": vector_instructions(),
    }
    print(json.dumps(least | results) if arguments.json else least)


if __name__ == "__main__":
    main()

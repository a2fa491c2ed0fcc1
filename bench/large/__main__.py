"""Measures inversion, learning, update latency and memory at the size of a real policy."""

import argparse
import contextlib
import json
import sys
import tempfile
from pathlib import Path

import torch

from bench.large import inversion, server
from bench.learner.rounds import SIZES, compare
from bench.processor import vector_instructions

PARTS = ("inversion", "server")


def main() -> None:
    parser = argparse.ArgumentParser("./run bench large", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--batches", type=int, default=4, help="batches of four windows to invert")
    parser.add_argument("--takeovers", type=int, default=20)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    results: dict[str, dict[str, float]] = {}
    headline: dict[str, object] = {"instructions": vector_instructions()}
    if "server" in arguments.parts:
        results |= server.measure(arguments.takeovers) | {"round": compare(SIZES["large"])}
        loop = results["loop"]
        headline |= {
            "round_speedup": results["round"]["torch_seconds"] / loop["learning_median"],
            "p95_seconds": loop["p95_seconds"],
        }
    if "inversion" in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
            results["inversion"] = inversion.measure(arguments.batches, Path(scratch))
        headline |= {key: results["inversion"][key] for key in ("calls", "inversion_speedup")}
    for name, result in results.items():
        print(name, *(f"{key} {value:.4g}" for key, value in result.items()), sep="\n  ")
    print(json.dumps(headline | results) if arguments.json else headline)


if __name__ == "__main__":
    main()

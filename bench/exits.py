"""Runs many short programs over TLS at once, and counts those that do not exit cleanly."""

import argparse
import json
import sys

from tests.support.exiting_programs import measure


def main() -> None:
    parser = argparse.ArgumentParser("./run bench exits", description=__doc__)
    parser.add_argument("--commands", type=int, default=5000)
    parser.add_argument("--robots", type=int, default=500)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    results = measure(arguments.commands, arguments.robots)
    for kind, endings in results.items():
        print(f"{kind:36}", ", ".join(f"{count} {ending}" for ending, count in endings.items()))
    if arguments.json:
        print(json.dumps(results))
    sys.exit(any(set(endings) != {"clean"} for endings in results.values()))


if __name__ == "__main__":
    main()

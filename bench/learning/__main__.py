"""Success against the operator's time, beside fine-tuning and the published ways to steer."""

import argparse
import json
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

# MuJoCo and the renderer read these when they are loaded.
os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("LP_NUM_THREADS", "0")

from bench.learning.cases import REPORTING, SUITES, TUNING, Case
from bench.learning.operators import OPERATORS
from bench.learning.runs import CHECKPOINTS, METHODS
from bench.learning.studies import OVERALL, Report, Studies

STUDIES = ("effort", "harm", "unattended", "ablations")


def setting(text: str) -> tuple[str, str, object]:
    name, _, value = text.partition("=")
    method, _, attribute = name.partition(".")
    if not hasattr(METHODS.get(method), attribute):
        raise argparse.ArgumentTypeError(f"there is no setting {name!r}")
    return method, attribute, type(getattr(METHODS[method], attribute))(value)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./run bench learning", description=__doc__)
    add = parser.add_argument
    add("--suites", nargs="+", choices=SUITES, help="all; franka only if there is --data")
    add("--data", type=Path, help="the folder that holds the two Franka bundles")
    add("--tuning", action="store_true", help="run the tuning cases, not the reporting ones")
    add("--cases", nargs="+", type=Case.parse, metavar="SUITE:TASK:CAUSE", help="or these")
    add("--studies", nargs="+", choices=STUDIES, default=STUDIES[:3])
    add("--methods", nargs="+", choices=METHODS, default=[m for m in METHODS if m != "frozen"])
    add("--operator", choices=OPERATORS, default="on-error")
    add("--seeds", nargs="+", type=int, default=[1, 2, 3])
    add("--episodes", type=int, default=CHECKPOINTS[-1], help="that are supervised")
    add("--set", nargs="+", type=setting, default=[], metavar="METHOD.NAME=VALUE")
    add("--jobs", type=int, default=2)
    add("--plot", type=Path, default=Path("build/learning.png"))
    add("--json", action="store_true")
    arguments = parser.parse_args()
    suites = arguments.suites or [s for s in SUITES if s != "franka" or arguments.data]
    listed = TUNING if arguments.tuning else REPORTING
    arguments.cases = arguments.cases or [case for case in listed if case.suite in suites]
    if not arguments.cases:
        parser.error("those suites have no tuning case")
    return arguments


def show(report: Report, indent: str = "") -> None:
    for key, value in report.items():
        if isinstance(value, dict) and any(
            isinstance(v, dict | list | tuple) for v in value.values()
        ):
            print(f"{indent}{key}")
            show(value, indent + "  ")
        else:
            print(f"{indent}{key}: {value}")


def main() -> None:
    arguments = parse_arguments()
    settings: dict[str, dict[str, object]] = {}
    for method, attribute, value in arguments.set:
        settings.setdefault(method, {})[attribute] = value
    last = arguments.episodes
    reports: dict[str, Report] = {}
    with ProcessPoolExecutor(arguments.jobs, get_context("spawn")) as pool:
        studies = Studies(
            arguments.cases,
            arguments.seeds,
            arguments.methods,
            arguments.operator,
            (*(checkpoint for checkpoint in CHECKPOINTS if checkpoint < last), last),
            settings,
            arguments.data or Path(),
            pool,
        )
        for name in arguments.studies:
            answer = (
                studies.effort(arguments.plot) if name == "effort" else getattr(studies, name)()
            )
            for suite, report in answer.items():
                reports.setdefault(suite, {}).update(report)
    print("A pair of numbers is a mean and half of its 95% confidence interval.")
    show(reports)
    if arguments.json:
        print(json.dumps(reports.pop(OVERALL) | {"suites": reports}))


if __name__ == "__main__":
    main()

"""Runs many short programs over TLS at once, and counts those that do not exit cleanly."""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.support.paths import DEMO_POLICY
from tests.support.server import served

TASK = "exits"
STATUS = 7  # of a Python robot, to show that its own status survives the exit handlers
PARALLEL = 4

# hashlib starts OpenSSL before nudge is loaded, as torch and many other packages do.
ROBOT = f"""
import hashlib, sys, threading, nudge
address, policy = sys.argv[1:]
robot = nudge.Robot(address, task="{TASK}", policy=policy, connect_timeout=60)
robot.begin_episode()
robot.step([0] * 9, [0] * 4, control="neither")

def repeat(call):
    def loop():
        while True:
            call()
            started.set()
    started = threading.Event()
    threading.Thread(target=loop, daemon=True).start()
    started.wait()
"""

# The ways in which a Python robot ends, which are taken in turn.
ENDINGS = {
    "closed": "robot.close()",
    "left open": "",
    "daemon thread in the robot": "repeat(robot.sync)",
    "daemon thread connecting": f"repeat(lambda: nudge.Operator(address).status('{TASK}'))",
    "daemon thread in a callback": (
        "runner = nudge.Runner(robot, nudge.Policy(policy))\n"
        "repeat(lambda: (runner.drop(), runner.act([0] * 9)))"
    ),
}


def measure(commands: int, robots: int) -> dict[str, Counter[str]]:
    """For each kind of program, how many runs were "clean", and how the others ended."""
    with tempfile.TemporaryDirectory() as folder:
        init = ["nudge-server", "access", "init", "--operator", "bench", "access"]
        subprocess.run(init, cwd=folder, check=True, capture_output=True)
        environment = {"NUDGE_CREDENTIALS": f"{folder}/bench.credentials"}

        def ending_of(command: list[str], expected: int) -> str:
            try:
                done = subprocess.run(
                    command, env=os.environ | environment, capture_output=True, timeout=120
                )
            except subprocess.TimeoutExpired:
                return "hung"
            if done.returncode == expected:
                return "clean"
            return f"status {done.returncode}: {done.stderr.decode(errors='replace')[-200:]}"

        with served(DEMO_POLICY, f"--access={folder}/access") as server:
            cli = ["nudge", "--server", server.address, "session"]
            runs = [("nudge", [*cli, "status", TASK], 0)] * commands
            for index in range(robots):
                name, ending = list(ENDINGS.items())[index % len(ENDINGS)]
                script = f"{ROBOT}\n{ending}\nsys.exit({STATUS})"
                python = [sys.executable, "-c", script, server.address, str(DEMO_POLICY)]
                runs.append((f"Python, {name}", python, STATUS))
            start = ending_of([*cli, "start", TASK, "--policy", "pick-and-place"], 0)
            if start != "clean":
                sys.exit(f"the session did not start: {start}")
            results: dict[str, Counter[str]] = {name: Counter() for name, _, _ in runs}
            with ThreadPoolExecutor(PARALLEL) as pool:
                for kind, ended in pool.map(lambda run: (run[0], ending_of(*run[1:])), runs):
                    results[kind][ended] += 1
            return results

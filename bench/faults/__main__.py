"""Kills the server, robots and a worker at random, and cuts and stalls their connections.

Six robots of one name share a spool folder while the server inverts and learns. At the end every
tick whose `step` returned is looked up in the database. One that is missing or altered is `lost`,
unless it is `unwritten`: its robot was killed within a second, had not yet said that the tick was
on disk, and has no later tick stored.
"""

import argparse
import json
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import nudge
from bench.faults.processes import PATIENCE, Fleet, Server, Service, Worker
from client.examples.camera_policy import CameraPolicy
from nudge.worker import write_bundle
from tests.support.audited_robot import Job, audit
from tests.support.paths import DEMO_POLICY
from tests.support.server import private_spool

VICTIMS = {"robot": 5, "server": 3.5, "worker": 1.5}
MEAN_PAUSE = 0.4  # seconds between kills
LONGEST_STALL = 3.0
KILLED_WHILE_STARTING = 0.15  # the share of the server's and the worker's kills that do not wait


def make_trouble(
    chance: random.Random, kills: int, services: dict[str, Service], fleet: Fleet
) -> Counter[str]:
    done: Counter[str] = Counter()
    victims = [*VICTIMS, *chance.choices(list(VICTIMS), list(VICTIMS.values()), k=kills)][:kills]
    chance.shuffle(victims)
    for victim in victims:
        service = services.get(victim)
        if service and chance.random() > KILLED_WHILE_STARTING:
            service.wait_until_listening()
        for fault in chance.sample(["cuts", "stalls"], 2):
            time.sleep(chance.expovariate(3 / MEAN_PAUSE))
            link = services["server" if chance.random() < 0.8 else "worker"]
            pipe, stall = link.proxy.pick(chance), chance.uniform(0, LONGEST_STALL)
            if pipe is None:
                continue
            done[fault] += 1
            if fault == "cuts":
                pipe.cut()
            else:
                pipe.stalled_until = time.monotonic() + stall
        time.sleep(chance.expovariate(3 / MEAN_PAUSE))
        if service:
            service.kill()
            service.start()
        else:
            fleet.replace_one(chance)
        done[f"{victim}_kills"] += 1
    return done


def run(folder: Path, kills: int, seed: int) -> dict[str, Any]:
    cameras = write_bundle(CameraPolicy(), folder / "slider").folder
    plain, pictured = Job("stack", DEMO_POLICY, 200, 5), Job("slide", cameras, 30, 3)
    with ExitStack() as stack:
        spools = stack.enter_context(private_spool())
        worker = Worker(cameras)
        policies = [f"--policy={job.bundle}" for job in (plain, pictured)]
        server = Server(folder, *policies, f"--worker={worker.proxy.address}")
        services: dict[str, Service] = {"worker": worker, "server": server}
        for service in services.values():
            service.start()
            stack.callback(service.close)
            service.wait_until_listening()
        address = server.proxy.address
        for job in (plain, pictured):
            name = nudge.Bundle.read(job.bundle).spec.name
            nudge.Operator(address).start_session(job.task, name, instruction="move the block")
        fleet = stack.enter_context(closing(Fleet(folder, address, [plain] * 4 + [pictured] * 2)))

        done = make_trouble(random.Random(seed), kills, services, fleet)

        for service in services.values():
            service.wait_until_listening()
        fleet.stop()
        for job in (plain, pictured):  # the next robot of each task sends what the last ones left
            with nudge.Robot(
                address, task=job.task, policy=job.bundle, connect_timeout=PATIENCE
            ) as robot:
                robot.sync(PATIENCE)
        statuses = nudge.Operator(address).list_sessions()
        spools_left = len({file.parent for file in spools.glob("*/*.records")})
    return {
        "kills": kills,
        "seed": seed,
        **dict(sorted(done.items())),
        **audit(folder / "data/nudge.db", fleet.lives),
        "crashes": server.crashes + worker.crashes + fleet.crashes,
        "spools_left": spools_left,
        "targets": {status.task: status.targets for status in statuses},
        "versions": {status.task: status.latest_version for status in statuses},
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench faults", description=__doc__)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument(
        "--seed", type=int, default=1, help="seed for the choice of faults; timing still varies"
    )
    parser.add_argument("--keep", type=Path, help="a new folder for the database and the logs")
    options = parser.parse_args()
    if options.kills < 1:
        parser.error("--kills must be at least 1")
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="nudge-faults-") as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        result = run(folder, options.kills, options.seed)
    result["seconds"] = round(time.monotonic() - start)
    lines = [f"{key:22} {value}" for key, value in result.items()]
    print(json.dumps(result) if options.json else "\n".join(lines))
    faults = ("lost", "duplicated", "wrong_outcomes", "crashes")
    sys.exit(result["integrity"] != "ok" or any(result[key] for key in faults))


if __name__ == "__main__":
    main()

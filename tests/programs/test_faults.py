"""The short form of `./run bench faults`."""

import json
import os
import sqlite3
import sys
from contextlib import closing

import numpy as np

import nudge
from tests.support.audited_robot import Job, Life, action_of, audit
from tests.support.commands import run
from tests.support.paths import DEMO_POLICY, ROOT


def test_random_kills_cuts_and_stalls_lose_and_duplicate_nothing():
    environment = os.environ | {"PYTHONPATH": f"{ROOT}:{os.environ['PYTHONPATH']}"}
    output = run(sys.executable, "-m", "bench", "faults", "--kills=10", "--json", env=environment)
    result = json.loads(output.splitlines()[-1])
    assert (result["lost"], result["duplicated"], result["integrity"]) == (0, 0, "ok")
    assert result["wrong_outcomes"] == result["crashes"] == result["spools_left"] == 0
    assert min(result[f"{victim}_kills"] for victim in ("robot", "server", "worker")) > 0
    assert result["ticks"] > 200


def test_the_audit_sees_what_is_lost_altered_doubled_or_unwritten(serve, tmp_path):
    server, job = serve(), Job("stack", DEMO_POLICY, 200, 0)
    nudge.Operator(server.address).start_session("stack", "pick-and-place")
    with nudge.Robot(server.address, task="stack", policy=job.bundle) as robot:
        for _ in range(2):
            robot.begin_episode()
            for serial in range(4):
                robot.step([0, serial] + [0] * 7, np.full(4, action_of(serial)))
    server.close()
    with closing(sqlite3.connect(server.data / "nudge.db")) as sql, sql:
        sql.execute("DELETE FROM ticks WHERE tick = 1")
        sql.execute("UPDATE ticks SET control = 1 WHERE tick = 2")
    life = Life(0, job, tmp_path / "diary", killed_ns=100)
    life.open_diary(new=True)[:7] = [5, 1, 2, 3, 4, 5, 6]  # six made, of which five were on disk
    found = audit(server.data / "nudge.db", [life])
    assert (found["lost"], found["duplicated"], found["unwritten"]) == (3, 2, 1)

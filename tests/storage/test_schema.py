"""schema1.tar.xz is a data folder that release 0.1 wrote, with its policy and what it reported.

Only the critics' weights were changed afterwards, to zeros, so that it compresses.
"""

import json
import tarfile
from pathlib import Path

import pytest

from tests.storage.conftest import connect, play, sql

TABLES = ["ticks", "replans", "targets", "labels", "versions"]


@pytest.fixture
def released(tmp_path):
    with tarfile.open(Path(__file__).with_name("schema1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


def test_a_database_of_schema_1_opens_whole(released, serve):
    database = released / "data/nudge.db"
    assert sql(database, "PRAGMA user_version") == [(1,)]
    rows = {table: sql(database, f"SELECT * FROM {table}") for table in TABLES}
    server = serve(released / "policy")
    for task, reports in json.loads((released / "reports.json").read_text()).items():
        for command, before in reports.items():
            after = server.nudge(*command.split(), task)
            pairs = [(before, after)] if "status" in command else zip(before, after, strict=True)
            for old, new in pairs:
                assert {key: new[key] for key in old} == pytest.approx(old)
    server.nudge("export", "reach", released / "again")
    assert (released / "again").read_bytes() == (released / "reach.safetensors").read_bytes()
    assert {table: sql(database, f"SELECT * FROM {table}") for table in TABLES} == rows
    assert sql(database, "PRAGMA integrity_check") == [("ok",)]


def test_learning_carries_on_from_schema_1(released, serve):
    server = serve(released / "policy")
    with connect(server, "reach", released / "policy") as robot:
        play(robot, "hhh")
    assert server.nudge("session", "wait", "reach")["problem"] == ""
    assert server.nudge("actor", "list", "reach")[2]["parent"] == 1
    server.nudge("session", "start", "push")
    status = server.nudge("session", "wait", "push")
    assert status["targets"] == status["human_ticks"] == 5

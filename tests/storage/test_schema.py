"""Each schemaN.tar.xz is a data folder that a release wrote, with its policy and what it reported.

Only the critics' weights were changed afterwards, to zeros, so that it compresses.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.support.database import sql
from tests.support.demo_robot import connect, play

TABLES = ["ticks", "replans", "targets", "labels", "versions"]


def unpack(schema, folder):
    with tarfile.open(Path(__file__).with_name(f"schema{schema}.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("schema", [1, 2])
def test_a_released_database_opens_whole(schema, tmp_path, serve):
    released = unpack(schema, tmp_path)
    database = released / "data/nudge.db"
    assert sql(database, "PRAGMA user_version") == [(schema,)]
    rows = {table: sql(database, f"SELECT * FROM {table}") for table in TABLES}
    server = serve(released / "policy")
    for task, reports in json.loads((released / "reports.json").read_text()).items():
        for command, before in reports.items():
            after = server.nudge(*command.split(), task)
            pairs = [(before, after)] if "status" in command else zip(before, after, strict=True)
            for old, new in pairs:
                assert {key: new[key] for key in old} == pytest.approx(old)
    server.nudge("export", "reach", released / "again")
    again = load_file(released / "again")
    for name, tensor in load_file(released / "reach.safetensors").items():
        np.testing.assert_array_equal(again[name], tensor, strict=True)
    assert {table: sql(database, f"SELECT * FROM {table}") for table in TABLES} == rows
    assert sql(database, "PRAGMA integrity_check") == [("ok",)]


def test_learning_carries_on_from_schema_1(tmp_path, serve):
    released = unpack(1, tmp_path)
    server = serve(released / "policy")
    with connect(server, "reach", released / "policy") as robot:
        play(robot, "hhh")
    assert server.nudge("session", "wait", "reach")["problem"] == ""
    assert server.nudge("actor", "list", "reach")[2]["parent"] == 1
    server.nudge("session", "start", "push")
    status = server.nudge("session", "wait", "push")
    assert status["targets"] == status["human_ticks"] == 5


def test_schema_2_gets_numbers_and_its_corrections_are_inverted_again(tmp_path, serve):
    server = serve(unpack(2, tmp_path) / "policy")
    assert [episode["number"] for episode in server.nudge("episode", "list", "push")] == [1, 2]
    counts = server.nudge("session", "status", "reach")["pedal"]
    assert (counts["taught"], counts["discarded"], sum(counts.values())) == (14, 12, 26)

    def last_rows():
        query = "SELECT noise FROM targets WHERE rows = 1 AND tick = 15"
        return np.frombuffer(sql(server.data / "nudge.db", query)[0][0], np.float32)[2:]

    before = last_rows()
    server.nudge("session", "start", "reach")
    status = server.nudge("session", "wait", "reach")
    assert (status["targets"], status["pedal"], status["problem"]) == (26, counts, "")
    assert sql(server.data / "nudge.db", "SELECT min(id) FROM targets")[0][0] > 26
    np.testing.assert_allclose(last_rows(), before, atol=0.05)  # this policy holds still by itself

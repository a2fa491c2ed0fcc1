"""Requests to a server's console, and the robots and histories that it shows."""

import json
import sqlite3
import ssl
import uuid
from contextlib import closing
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlencode, urlsplit

import numpy as np

from tests.support import demo_robot

HOSTILE = '<img src=x onerror=alert(1)> "a\\b" \'&#?%2F+/../\u202e}é'


def request(server, path, body=None, headers=(), certificate=None):
    """The status, the headers and the body. With a `body` it is a POST."""
    address = urlsplit(server.console).netloc
    if certificate:
        connection = HTTPSConnection(
            address, context=ssl.create_default_context(cafile=certificate)
        )
    else:
        connection = HTTPConnection(address)
    if isinstance(body, dict):
        body = json.dumps(body)
    headers = {"Content-Type": "application/json", **dict(headers)}
    with closing(connection):
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode(errors="replace")


def look(server, task="stack", **query):
    status, _, body = request(server, "/api/task?" + urlencode({"task": task, **query}))
    assert status == 200, body
    return json.loads(body)


def start(server, task="stack"):
    server.nudge("session", "start", task, "--policy", "pick-and-place")


def connect(server, task="stack", name="arm"):
    return demo_robot.connect(server, task, name=name)


def step(robot, tick, human=False):
    state = np.zeros(robot.spec.state_size)
    if not human:
        robot.noise(state)
    capture_ns = int(tick * 1e9 / robot.spec.control_hz)
    robot.step(state, np.zeros(robot.spec.action_size), human=human, capture_ns=capture_ns)


def episode(robot, success):
    robot.begin_episode()
    step(robot, 0)
    robot.end_episode(success)
    robot.sync()


def write_history(server, results, task="stack"):
    """Stores an episode for each (version, succeeded), and learned versions up to the highest.

    One that did not succeed unaided has 10 takeover ticks in its 50.
    """
    with closing(sqlite3.connect(server.data / "nudge.db", timeout=60)) as sql, sql:
        (task,) = sql.execute("SELECT id FROM tasks WHERE name = ?", [task]).fetchone()
        sql.executemany(
            "INSERT OR IGNORE INTO versions (task, number, checksum, origin, parent, targets_seen,"
            " episodes_seen, file) SELECT task, :n, checksum || :n, 'sft', :n - 1, 0, 0, file"
            " FROM versions WHERE task = :task AND number = 0",
            ({"task": task, "n": n} for n in range(1, max(results)[0] + 1)),
        )
        checksums = dict(sql.execute("SELECT number, checksum FROM versions WHERE task=?", [task]))
        sql.executemany(
            "INSERT INTO episodes (uid, task, robot, version, reward) VALUES (?, ?, 'arm', ?, ?)",
            ((uuid.uuid4().hex, task, checksums[version], won) for version, won in results),
        )
        sql.execute(
            "UPDATE episodes SET outcome = 1, length = 50, ticks = 50, settled = 0,"
            " human_ticks = iif(reward, 0, 10) WHERE task = ? AND ticks = 0",
            [task],
        )

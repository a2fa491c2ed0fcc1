"""The robots of the faults benchmark, their logs, and the audit of the database against those."""

import itertools
import os
import signal
import sqlite3
import struct
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import nudge

EPISODE_TICKS = 50
MAX_TICKS = 1 << 20
WINDOW_NS = 10**9  # no tick older than this is excused as unwritten
SUCCESS, ABORTED = 1, 4  # as stored


@dataclass(frozen=True)
class Job:
    task: str
    bundle: Path
    hz: float
    human_ticks: int  # at the end of each episode

    def is_human(self, serial: int) -> bool:
        return serial % EPISODE_TICKS >= EPISODE_TICKS - self.human_ticks


@dataclass
class Life:
    """One robot process. Each tick's state starts with `number` and the tick's serial number.

    Its diary is shared memory, so a SIGKILL cannot lose an entry: first how many ticks the client
    has said are on disk, then the time at which each `step` returned.
    """

    number: int
    job: Job
    diary: Path
    killed_ns: int | None = None

    def open_diary(self, *, new: bool = False) -> NDArray[np.int64]:
        return np.memmap(self.diary, np.int64, "w+" if new else "r+", shape=1 + MAX_TICKS)


def action_of(serial: int) -> float:
    return (serial % 64 - 32) / 1024


def live(life: Life, address: str, log: Path) -> None:
    """Reports ticks until it is killed, or closes in good order at SIGTERM."""
    stopping: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stopping.append(number))
    os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND | os.O_CREAT), 2)
    job, diary = life.job, life.open_diary()
    image = np.full((48, 48, 3), life.number % 256, np.uint8)
    with nudge.Robot(
        address, task=job.task, policy=job.bundle, name="arm", connect_timeout=0, close_timeout=120
    ) as robot:
        spec = robot.spec
        state, features = np.zeros(spec.state_size), np.zeros(spec.feature_size)
        for serial in itertools.takewhile(lambda _: not stopping, range(MAX_TICKS)):
            index = serial % EPISODE_TICKS
            if index == 0:
                robot.begin_episode()
            if index % spec.execute == 0:
                robot.noise(features)
            state[:2] = life.number, serial
            robot.step(
                {"state": state} | dict.fromkeys(spec.cameras, image),
                np.full(spec.action_size, action_of(serial)),
                human=job.is_human(serial),
                capture_ns=round(index * 1e9 / spec.control_hz),
            )
            diary[1 + serial] = time.monotonic_ns()
            if index == EPISODE_TICKS - 1:
                robot.end_episode(success=True)
            time.sleep(1 / job.hz)
            diary[0] = max(diary[0], serial + 1 - robot.spool.unwritten)


def audit(database: Path, lives: list[Life]) -> dict[str, Any]:
    """Compares the diaries with the database, which it reads without any of nudge's code."""
    copies: dict[int, Counter[int]] = {life.number: Counter() for life in lives}
    episodes: dict[tuple[int, int], int] = {}
    with closing(sqlite3.connect(database)) as sql:
        integrity = sql.execute("PRAGMA integrity_check").fetchone()[0]
        dangling = sql.execute("PRAGMA foreign_key_check").fetchall()
        for state, action, control, tick, outcome in sql.execute(
            "SELECT state, action, control, tick, outcome FROM ticks JOIN episodes ON id = episode"
        ):
            number, serial = map(int, struct.unpack_from("<2f", state))
            sent = (action_of(serial), lives[number].job.is_human(serial), serial % EPISODE_TICKS)
            if (struct.unpack_from("<f", action)[0], control, tick) == sent:
                copies[number][serial] += 1
            episodes[number, serial // EPISODE_TICKS] = outcome

    made = lost = unwritten = window_ns = wrong_outcomes = 0
    for life in lives:
        diary, stored = life.open_diary(), copies[life.number]
        count, last = int(np.count_nonzero(diary[1:])), max(stored, default=-1)
        made += count
        for serial in set(range(count)) - stored.keys():
            age = WINDOW_NS if life.killed_ns is None else life.killed_ns - int(diary[1 + serial])
            if serial > last and serial >= diary[0] and age < WINDOW_NS:
                unwritten, window_ns = unwritten + 1, max(window_ns, age)
            else:
                lost += 1
        for episode in range(last // EPISODE_TICKS + 1):
            end = (episode + 1) * EPISODE_TICKS - 1
            right = {SUCCESS} if last > end else {ABORTED} if last < end else {SUCCESS, ABORTED}
            wrong_outcomes += episodes.get((life.number, episode)) not in right
    return {
        "ticks": made,
        "lost": lost,
        "duplicated": sum(stored.total() - len(stored) for stored in copies.values()),
        "integrity": "a foreign key dangles" if dangling else integrity,
        "unwritten": unwritten,
        "unwritten_window_ms": round(window_ns / 1e6, 1),
        "episodes": len(episodes),
        "aborted": sum(outcome == ABORTED for outcome in episodes.values()),
        "wrong_outcomes": wrong_outcomes,
    }

"""What the console makes of a history."""

import json
import sqlite3
from contextlib import closing

import pytest

from tests.support.console import connect, episode, look, start, step, write_history


def ran(version, wins, losses):
    return [(version, False)] * losses + [(version, True)] * wins


def learning(first, wins, losses):
    """A new version for each episode."""
    return [(first + i, won) for i, (_, won) in enumerate(ran(0, wins, losses))]


@pytest.mark.parametrize(
    ("history", "trend", "stop"),
    [
        (ran(0, 1, 5), "unclear", "no"),
        (ran(0, 0, 2) + learning(1, 3, 0), "unclear", "no"),  # by chance once in 10
        (ran(0, 0, 1) + learning(1, 30, 0), "unclear", "evaluate"),  # once in 31
        (ran(0, 0, 2) + learning(1, 30, 0), "better", "evaluate"),  # once in 496
        (ran(0, 3, 27) + learning(1, 15, 15), "better", "no"),
        (ran(0, 20, 10) + learning(1, 5, 25), "worse", "no"),
        (ran(0, 0, 30) + learning(1, 30, 0) + learning(31, 15, 15), "slipping", "no"),
        (ran(0, 0, 9) + ran(1, 19, 0), "better", "no"),
        (ran(0, 0, 9) + ran(1, 29, 1), "better", "evaluate"),
        (ran(0, 0, 9) + ran(1, 21, 0), "better", "yes"),
        (ran(0, 0, 9) + ran(1, 30, 0) + learning(2, 5, 25), "slipping", "evaluate"),
        (ran(0, 30, 0), "unclear", "yes"),
    ],
)
def test_the_verdict_claims_only_what_the_episodes_show(server, history, trend, stop):
    write_history(server, history)
    view = look(server)
    assert (view["trend"]["state"], view["stop"]["state"]) == (trend, stop)


def test_the_verdict_follows_the_goal_the_pin_and_labels(server):
    write_history(server, ran(0, 0, 9) + ran(1, 30, 0))
    assert look(server)["stop"]["headline"] == "Yes"
    assert look(server, goal=0.9)["stop"]["state"] == "evaluate"
    server.nudge("actor", "pin", "stack", 0)
    assert look(server)["stop"]["headline"] == "Yes, with version 1"

    newest = look(server)["episodes"][0]["id"]
    server.nudge("episode", "relabel", "stack", newest, "failure")
    server.nudge("session", "wait", "stack")  # a label retrains in the background
    view = look(server)
    assert (view["recent"]["successes"], view["stop"]["state"]) == (29, "evaluate")
    server.nudge("episode", "discard", "stack", newest)
    server.nudge("session", "wait", "stack")
    listed = server.nudge("actor", "list", "stack")
    assert look(server)["versions"][::-1] == listed
    assert look(server)["recent"]["low"] == listed[1]["success_low"]


def test_a_long_history_is_all_counted_in_a_small_answer(server):
    start(server, "other")
    write_history(server, ran(0, 1, 1), "other")
    history = [(i // 30, i % 4 > 0) for i in range(100_000)]
    write_history(server, history[:-7])
    look(server)
    write_history(server, ran(0, 1, 1), "other")
    write_history(server, history[-7:])

    view = look(server, episode=50_000, version=2000)
    assert len(json.dumps(view)) < 30_000
    rates = [part[kind] for part in view["curve"]["stretches"] for kind in ("learned", "other")]
    assert sum(rate["episodes"] for rate in rates) == 100_000
    assert sum(rate["successes"] for rate in rates) == 75_000
    assert sum(rate["human_ticks"] for rate in rates) == view["status"]["human_ticks"]
    assert [row["number"] for row in view["episodes"]] == list(range(50_000, 49_990, -1))
    assert [row["number"] for row in view["versions"]] == list(range(2000, 1990, -1))
    assert look(server, "other")["frozen"]["episodes"] == 4


def test_ticks_that_come_after_their_episode_ended_are_counted(server):
    write_history(server, ran(0, 1, 0))
    assert look(server)["frozen"]["successes"] == 1
    with closing(sqlite3.connect(server.data / "nudge.db", timeout=60)) as sql, sql:
        sql.execute("UPDATE episodes SET ticks = ticks + 1, human_ticks = 1")
    assert look(server)["frozen"]["successes"] == 0


def test_a_task_made_anew_has_none_of_its_namesakes_history(server):
    write_history(server, ran(0, 30, 0))
    assert look(server)["stop"]["state"] == "yes"
    server.nudge("task", "delete", "stack", "--yes")
    start(server)
    view = look(server)
    assert (view["stop"]["state"], view["episodes"]) == ("no", [])


def test_robots_show_who_has_control(server):
    def controls():
        return sorted(robot["control"] for robot in look(server)["robots"])

    with connect(server) as one, connect(server) as namesake:
        episode(namesake, True)
        one.begin_episode()
        for tick, control in enumerate(["policy", "human"]):
            step(one, tick, human=control == "human")
            one.sync()
            assert controls() == sorted(["idle", control])
        one.end_episode(True)
        one.sync()
        assert controls() == ["idle", "idle"]
        frozen = look(server)["frozen"]
        assert (frozen["successes"], frozen["episodes"]) == (1, 2)

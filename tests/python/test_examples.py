"""The client's servo example, and the short form of `./run bench client`."""

import json
import re
import sys

from tests.support.commands import run
from tests.support.paths import ROOT


def test_the_servo_example_reports_the_rows_that_it_hands_over(server, desk, bundle):
    said = run("example-servo-robot", server.address, "stack", bundle.folder)
    assert 0 < int(re.search(r"took (\d+) rows", said)[1]) <= 16
    [episode] = desk.list_episodes("stack")
    assert (episode.ticks, episode.human_ticks, episode.outcome) == (16, 6, "success")


def test_the_clients_noise_is_pytorchs_and_versions_arrive_during_a_run():
    """The benchmark itself fails unless the noise has the mean that PyTorch computes."""
    command = [sys.executable, "-m", "bench", "client", "--json", "--ticks", 100]
    result = json.loads(run(*command, cwd=ROOT))
    for row in ("cpp_state", "cpp_images", "python_state", "python_images"):
        assert result[row]["versions_received"] > 0

"""The client's servo example, and the short form of `./run bench client`."""

import json
import re
import sys

from tests.support.commands import run
from tests.support.paths import ROOT

PERIOD_US = 10_000  # of the benchmark's ticks


def test_the_servo_example_reports_the_rows_that_it_hands_over(server, desk, bundle):
    said = run("example-servo-robot", server.address, "stack", bundle.folder)
    assert 0 < int(re.search(r"took (\d+) rows", said)[1]) <= 16
    [episode] = desk.list_episodes("stack")
    assert (episode.ticks, episode.human_ticks, episode.outcome) == (16, 6, "success")


def test_noise_beats_eager_pytorch_and_a_tick_takes_a_fraction_of_its_period():
    """The benchmark itself fails unless the noise has the mean that PyTorch computes."""
    command = [sys.executable, "-m", "bench", "client", "--json", "--ticks", 20]
    result = json.loads(run(*command, cwd=ROOT))
    assert result["noise_speedup"] > 1.5
    for language in ("cpp", "python"):
        state, images = result[f"{language}_state"], result[f"{language}_images"]
        assert state["noise_p50_us"] + state["step_p50_us"] < PERIOD_US / 10
        # Two camera frames are copied, and compressed on another thread.
        assert state["step_p50_us"] < images["step_p50_us"] < PERIOD_US / 4

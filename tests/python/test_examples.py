"""The client's example programs and its benchmark still run."""

import json
import re
import sys

from tests.conftest import ROOT, run


def test_the_servo_example_reports_the_rows_that_it_hands_over(server, desk, bundle):
    said = run("example-servo-robot", server.address, "stack", bundle.folder)
    assert 0 < int(re.search(r"took (\d+) rows", said)[1]) <= 16
    [episode] = desk.list_episodes("stack")
    assert (episode.ticks, episode.human_ticks, episode.outcome) == (16, 6, "success")


def test_the_benchmark_gives_every_figure():
    result = json.loads(run(sys.executable, "-m", "bench.client", "--json", "--ticks", 5, cwd=ROOT))
    assert result["noise_speedup"] > 0
    for row in ("cpp_state", "cpp_images", "python_state", "python_images"):
        assert result[row]["step_p99_us"] >= result[row]["step_p50_us"] > 0

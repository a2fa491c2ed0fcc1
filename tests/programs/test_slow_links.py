"""Transfers of 2.4 MB at 1 Mbit/s, which outlast a robot's timeouts and both ends' keepalives.

Each takes 20 s of waiting, so they all start at once, each on a link of its own.
"""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import save_file

import nudge
from nudge.bundle_files import write_bundle_files
from tests.support.polling import eventually
from tests.support.proxy import Proxy
from tests.support.server import Server

KILOBITS = float(os.environ.get("NUDGE_TEST_KILOBITS", "1000"))
BYTES = 2_400_000
JPEG = b"\xff\xd8" + bytes(BYTES // 2)


def write_bundle(folder, **keys):
    """Its policy runs in a worker, which these tests never need."""
    description = {
        "name": folder.name,
        "runtime": "worker",
        "state_names": ["x"],
        "action_names": ["x"],
        "control_hz": 10,
        "horizon": 4,
        "execute": 4,
        "sampler": {"method": "euler", "steps": 1, "t_noise": 0, "t_action": 1},
    }
    return write_bundle_files(folder, description | keys, check={})


def connect(lab, link, task, bundle, **options):
    return nudge.Robot(link.address, task=task, policy=lab.folder / bundle, **options)


def a_new_robot_gets_its_version(lab):
    with Proxy(lab.address, KILOBITS) as link, connect(lab, link, "wide", "wide") as robot:
        assert robot.status.connected
        assert link.connections == 1


def a_robot_closes_after_its_images_are_stored(lab):
    with Proxy(lab.address, KILOBITS) as link:
        with connect(lab, link, "cameras", "cameras", close_timeout=10) as robot:
            robot.begin_episode()
            robot.step({"state": [0], "top": JPEG, "wrist": JPEG}, [0], human=True)
        assert link.connections == 1
    assert lab.desk.status("cameras").human_ticks == 1


def an_operator_pulls(lab):
    with Proxy(lab.address, KILOBITS) as link:
        nudge.Operator(link.address).pull("wide", 0, lab.folder / "actor")
    assert (lab.folder / "actor").stat().st_size > BYTES


def an_operator_imports(lab):
    with Proxy(lab.address, KILOBITS) as link:
        report = nudge.Operator(link.address).import_episodes("long", lab.folder / "episodes")
    assert report.new_ticks == 10


def an_operator_backs_up(lab):
    with Proxy(lab.backed_up, KILOBITS) as link:
        size = nudge.Operator(link.address).backup(lab.folder / "backup")
    assert (lab.folder / "backup").stat().st_size == size > BYTES


def a_robot_gives_up_when_the_link_dies(lab):
    with Proxy(lab.address, KILOBITS, dies_after=50_000) as link:
        with pytest.raises(nudge.Error, match="no acknowledgement"):
            connect(lab, link, "wide", "wide")
        assert link.dead.is_set()


def an_operator_gives_up_when_the_link_dies(lab):
    with Proxy(lab.address, KILOBITS, dies_after=50_000) as link:
        with pytest.raises(nudge.Error, match="cannot reach"):
            nudge.Operator(link.address).pull("wide", 0)
        assert link.dead.is_set()


def both_ends_notice_a_link_that_dies_during_an_upload(lab):
    with Proxy(lab.address, KILOBITS, dies_after=50_000) as link:
        robot = connect(lab, link, "cut", "cameras", close_timeout=0)
        robot.begin_episode()
        robot.step({"state": [0], "top": JPEG, "wrist": JPEG}, [0], human=True)
        eventually(
            lambda: not (robot.status.connected or lab.desk.status("cut").robots),
            timeout=120,
            interval=0.2,
        )
        with pytest.raises(nudge.Error, match="records unsent"):
            robot.close()


CASES = [
    a_new_robot_gets_its_version,
    a_robot_closes_after_its_images_are_stored,
    an_operator_pulls,
    an_operator_imports,
    an_operator_backs_up,
    a_robot_gives_up_when_the_link_dies,
    an_operator_gives_up_when_the_link_dies,
    both_ends_notice_a_link_that_dies_during_an_upload,
]


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    wide = write_bundle(folder / "wide", horizon=600, noise_width=1000)
    cameras = write_bundle(folder / "cameras", cameras=["top", "wrist"])
    long = write_bundle(folder / "long", state_names=[f"x{i}" for i in range(60_000)])
    episode = {
        "episode": np.zeros(10, np.int64),
        "state": np.ones((10, 60_000), np.float32),
        "action": np.ones((10, 1), np.float32),
        "human": np.ones(10, np.uint8),
    }
    save_file(episode, folder / "episodes")
    with socket.socket() as no_worker, pytest.MonkeyPatch.context() as patch:
        patch.setenv("NUDGE_SPOOL", str(folder / "spool"))
        patch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
        patch.delenv("NUDGE_CREDENTIALS", raising=False)
        no_worker.bind(("127.0.0.1", 0))
        worker = f"--worker=127.0.0.1:{no_worker.getsockname()[1]}"
        server = Server(folder / "data", wide, "--policy", cameras, "--policy", long, worker)
        small = Server(folder / "small", wide, worker)
        try:
            desk = nudge.Operator(server.address)
            for task in ("wide", "cameras", "long"):
                desk.start_session(task, task)
            desk.start_session("cut", "cameras")
            nudge.Operator(small.address).start_session("wide", "wide")
            lab = SimpleNamespace(
                folder=folder, address=server.address, backed_up=small.address, desk=desk
            )
            with ThreadPoolExecutor(len(CASES)) as pool:
                yield {case: pool.submit(case, lab) for case in CASES}
        finally:
            server.close()
            small.close()


@pytest.mark.parametrize("case", CASES)
def test_on_a_slow_link(outcomes, case):
    outcomes[case].result()

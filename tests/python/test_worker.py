import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import nudge
from client.examples.camera_policy import CameraPolicy
from nudge.worker import WorkerPolicy, write_bundle
from tests.support.commands import refusal, run
from tests.support.paths import ROOT
from tests.support.polling import eventually
from tests.support.threaded_worker import threaded_worker

CUSTOM = f"{ROOT}/client/examples/camera_policy.py:CameraPolicy"
WORDS = "slide to the blue square"


class Table:
    """A point, a blue square to reach and a red one to ignore, seen only by the camera.

    With `supervised`, a scripted operator takes over for good once the policy heads wrong.
    """

    def __init__(self, supervised=False):
        self.supervised = supervised

    def reset(self, *, seed=None):
        random = np.random.default_rng(seed)
        self.point, self.taken, self.ticks = random.uniform(-0.8, 0.8, 2), False, 0
        self.image = np.zeros((48, 48, 3), np.uint8)
        for channel in (0, 2):
            x, y = random.integers(10, 34, 2)
            self.image[y : y + 4, x : x + 4, channel] = 255
        self.square = (np.array([x, y]) + 1.5) / 47 * 2 - 1
        return self.seen(), {}

    def seen(self):
        return {"state": self.point, "top": self.image}

    def step(self, action):
        right = 0.2 * np.tanh(self.square - self.point)
        self.taken |= self.supervised and self.ticks >= 2 and np.abs(action - right).max() > 0.03
        self.point = self.point + (right if self.taken else action)
        self.ticks += 1
        info = {"success": np.linalg.norm(self.square - self.point) < 0.08}
        info |= {"intervene_action": right} if self.taken else {}
        return self.seen(), 0, False, self.ticks >= 30, info


@pytest.fixture(scope="module")
def slider(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slider") / "bundle"
    assert "'slider'" in run("nudge-worker", "bundle", CUSTOM, "--output", folder)
    return nudge.Bundle.read(folder)


@pytest.fixture
def start_worker(slider):
    with ExitStack() as stack:

        def start(listen="127.0.0.1:0", *more):
            arguments = ["serve", CUSTOM, "--policy", slider.folder, "--listen", listen, *more]
            process = stack.enter_context(
                subprocess.Popen(["nudge-worker", *arguments], stdout=subprocess.PIPE, text=True)
            )
            stack.callback(process.kill)
            return process, process.stdout.readline().split()[-1]

        yield start


@pytest.fixture
def worker(slider):
    with threaded_worker(CameraPolicy(), slider) as address:
        yield address


def session(serve, slider, worker):
    server = serve(slider.folder, "--worker", worker)
    desk = nudge.Operator(server.address)
    desk.start_session("slide", "slider", instruction=WORDS)
    return (
        server,
        desk,
        nudge.Robot(server.address, task="slide", policy=slider, name="arm", seed=1),
    )


def play(robot, policy, seed, supervised=False, distort=lambda seen: seen):
    return nudge.run_episode(
        Table(supervised), robot, lambda seen: policy.plan(robot, distort(seen)).chunk, seed=seed
    )


def correct(robot, ticks, image=None):
    seen = Table().reset(seed=0)[0]
    robot.begin_episode()
    for tick in range(ticks):
        frame = {"top": image} if image and tick == 0 else {}
        robot.step(seen | frame, [0.05, 0], human=True, capture_ns=tick * 10**8)
    robot.end_episode(success=True)
    robot.sync()


def test_success_rises_from_corrections_with_images(serve, slider, start_worker):
    _, worker = start_worker()
    _, desk, robot = session(serve, slider, worker)
    policy = WorkerPolicy(slider, worker)

    def successes():
        return sum(play(robot, policy, 1000 + seed).unaided_success for seed in range(20))

    with robot:
        desk.pin("slide", 0)
        before = successes()
        desk.unpin("slide")
        for seed in range(10):
            play(robot, policy, seed, supervised=True)
            robot.sync()
            status = desk.wait("slide")
        desk.pin("slide", status.latest_version)
        robot.sync()
        after = successes()
    print(f"{before} of 20 before, {after} after {status.human_ticks} corrected ticks")
    assert before <= 8
    assert after >= 14
    assert (status.targets, status.unreachable, status.problem) == (status.human_ticks, 0, "")


@pytest.mark.parametrize("background", [False, True])
def test_a_runner_plans_ahead_through_a_worker_and_its_images_are_kept(
    serve, slider, worker, background
):
    server, desk, robot = session(serve, slider, worker)
    seen, tick = Table().reset(seed=0)[0], 0
    with (
        robot,
        nudge.Runner(robot, WorkerPolicy(slider, worker), delay=1, background=background) as runner,
    ):
        robot.begin_episode()
        while runner.status.chunks < 4:
            action = runner.act(seen)
            sent, control = ([0, 0], "neither") if action is None else (action, "policy")
            robot.step(seen, sent, control=control, capture_ns=tick * 10**8)
            tick += 1
        robot.end_episode(success=True)
    assert (runner.status.fallbacks, desk.wait("slide").problem) == (0, "")
    with closing(sqlite3.connect(f"file:{server.data}/nudge.db?mode=ro", uri=True)) as database:
        observed = set(database.execute("SELECT observation_tick FROM replans"))
        assert len(observed) >= 3
        assert observed <= set(database.execute("SELECT tick FROM images"))


def test_a_long_takeover_is_inverted_coarsely_and_a_shorter_one_finer(serve, slider, worker):
    _, desk, robot = session(serve, slider, worker)
    with robot:
        correct(robot, 300)
        # Every fourth, as the horizon is 4, and some held out.
        assert desk.wait("slide").targets == 75 + 5
        correct(robot, 100)
        assert desk.wait("slide").targets == 80 + 50 + 2


def test_a_dead_worker_delays_work_and_a_frozen_one_does_not_hold_the_server(
    serve, slider, start_worker
):
    process, worker = start_worker()
    process.terminate()
    assert process.wait() == 0
    server, desk, robot = session(serve, slider, worker)
    with robot:
        correct(robot, 40)
        eventually(lambda: "no worker can be used" in desk.status("slide").problem)
        with pytest.raises(nudge.Error, match="nudge-worker serve") as raised:
            WorkerPolicy(slider, worker).features(Table().reset()[0], WORDS)
        assert raised.value.code == "UNAVAILABLE"

        process, _ = start_worker(worker)
        assert desk.wait("slide").targets == 40
        process.send_signal(signal.SIGSTOP)
        correct(robot, 30)
    server.process.terminate()
    assert server.process.wait() == 0

    desk = nudge.Operator(serve(slider.folder, "--worker", worker).address)
    eventually(lambda: "does not answer" in desk.status("slide").problem)
    process.send_signal(signal.SIGCONT)
    assert desk.wait("slide").targets == 70


def test_a_server_uses_loses_and_regains_workers_over_tls(
    serve, slider, start_worker, tmp_path, monkeypatch, capfd
):
    access = tmp_path / "access"
    run("nudge-server", "access", "init", access, "--output", tmp_path)
    monkeypatch.setenv("NUDGE_CREDENTIALS", str(tmp_path / "operator.credentials"))
    secured = ("--access", access / "worker")
    first, one = start_worker("127.0.0.2:0", *secured)
    two = one.replace("127.0.0.2", "127.0.0.3")  # not up yet
    server = serve(slider.folder, "--access", access, "--worker", one, "--worker", two)
    desk = nudge.Operator(server.address)
    desk.start_session("slide", "slider", instruction=WORDS)
    monkeypatch.setenv("NUDGE_CREDENTIALS", str(tmp_path / "robot.credentials"))

    def work_until(line):
        log = ""
        for _ in range(60):
            before = desk.status("slide").targets
            correct(robot, 5)
            robot.sync()
            assert desk.wait("slide").targets > before
            if line in (log := log + capfd.readouterr().err):
                return
        pytest.fail(f"the server never said {line!r}:\n{log}")

    with nudge.Robot(server.address, task="slide", policy=slider) as robot:
        assert len(WorkerPolicy(slider, one).features(Table().reset()[0], WORDS)) == 4
        work_until(f"worker {one} is in use")
        start_worker(two, *secured)
        work_until(f"worker {two} is in use")
        first.kill()
        work_until(f"worker {one} is not used")
        start_worker(one, *secured)
        work_until(f"worker {one} is in use")


def test_the_operator_is_told_while_a_robots_features_differ(serve, slider, worker):
    _, desk, robot = session(serve, slider, worker)
    policy = WorkerPolicy(slider, worker)
    with robot:
        play(robot, policy, 0, distort=lambda seen: seen | {"top": seen["top"][..., ::-1]})
        robot.sync()
        assert "features of robot 'arm' are not the server's" in desk.wait("slide").problem
        play(robot, policy, 0)
        robot.sync()
        assert desk.wait("slide").problem == ""


def test_a_damaged_image_costs_only_its_own_window(serve, slider, worker):
    _, desk, robot = session(serve, slider, worker)
    with robot:
        correct(robot, 5, image=b"\xff\xd8 and no more")
    assert desk.wait("slide").targets == 4


def test_a_missing_instruction_or_camera_is_an_error(slider, worker):
    policy, seen = WorkerPolicy(slider, worker), Table().reset(seed=0)[0]
    with pytest.raises(nudge.Error, match="needs an instruction"):
        policy.features(seen)
    with pytest.raises(nudge.Error, match="camera 'top' must give one image"):
        policy.features(seen["state"], WORDS)
    with pytest.raises(nudge.Error, match="no camera 'wrist'"):
        policy.features(seen | {"wrist": seen["top"]}, WORDS)


def test_an_exception_in_the_adapter_fails_one_call(slider):
    class Fussy(CameraPolicy):
        def encode(self, seen):
            if seen.instruction == "juggle":
                raise ValueError("cannot juggle")
            return super().encode(seen)

    table = Table()
    seen = table.reset(seed=0)[0]
    with threaded_worker(Fussy(), slider) as worker:
        policy = WorkerPolicy(slider, worker)
        with pytest.raises(nudge.Error, match=r"raised ValueError.*cannot juggle"):
            policy.features(seen, "juggle")
        assert policy.features(seen, WORDS)[2:] == pytest.approx(table.square, abs=0.06)


def test_the_server_inverts_a_file_with_images(slider, worker, tmp_path):
    check, found = slider.folder / "check.safetensors", tmp_path / "found"
    command = ["nudge-server", "invert", "--policy", slider.folder, "--output", found]
    run(*command, "--worker", worker, "--input", check)
    tensors = load_file(check)
    assert load_file(found)["noise"][..., :2] == pytest.approx(tensors["noise"][..., :2], abs=0.1)
    save_file(tensors, tmp_path / "wordless")
    assert "instruction" in refusal(*command, "--worker", worker, "--input", tmp_path / "wordless")
    assert "--worker" in refusal(*command, "--input", check)


def test_no_bundle_is_written_that_is_wrong_or_over_another(slider, tmp_path):
    backwards = {"method": "euler", "steps": 10, "t_noise": 1, "t_action": 0}
    with pytest.raises(nudge.Error, match="where its own sampler gave"):
        write_bundle(CameraPolicy(), tmp_path / "new", sampler=backwards)
    with pytest.raises(nudge.Error, match="'execute' must be a whole number from 1 to 4"):
        write_bundle(CameraPolicy(), tmp_path / "new", execute=5)
    with pytest.raises(nudge.Error, match="not empty"):
        write_bundle(CameraPolicy(), slider.folder)
    assert not list(tmp_path.iterdir())


def test_the_command_names_what_is_wrong(slider, worker):
    serving = ["nudge-worker", "serve", "--policy", slider.folder]
    assert "only loopback" in refusal(*serving, CUSTOM, "--listen", "0.0.0.0:0")
    assert "already in use" in refusal(*serving, CUSTOM, "--listen", worker)
    assert "not a subclass" in refusal(*serving, "json:JSONDecoder")
    assert "not a folder" in refusal(*serving, "./absent")
    assert "no file" in refusal(*serving, "absent.py:Policy")


def test_a_robot_needs_no_torch():
    run(sys.executable, "-c", "import sys, nudge.worker; assert 'torch' not in sys.modules")

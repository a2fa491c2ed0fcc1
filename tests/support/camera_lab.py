"""A server with the example camera policy in a worker, and a scripted robot for it."""

from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np

import nudge
from client.examples.camera_policy import CameraPolicy
from nudge.worker import WorkerPolicy, write_bundle
from tests.support.threaded_worker import threaded_worker

WORDS = "slide to the blue square"
CORRECTION = (-0.05, 0.1)


class FineTuned(CameraPolicy):
    """The same joints and camera, with another scale for its actions."""

    def describe(self):
        scaling = {"offset": [0, 0], "scale": [0.3, 0.3]}
        return super().describe() | {"name": "fine-tuned", "scaling": scaling}

    def sample(self, seen, noise):
        return 1.5 * super().sample(seen, noise)


def picture(tick):
    """A blue square, on a green that tells the tick."""
    image = np.full((48, 48, 3), (0, 8 * tick % 256, 0), np.uint8)
    image[20:24, 30:34, 2] = 255
    return image


@contextmanager
def camera_lab(serve, folder, *flags, adapter=CameraPolicy):
    bundle = write_bundle(adapter(), folder / adapter.__name__)
    with threaded_worker(adapter(), bundle) as worker:
        server = serve(bundle.folder, "--worker", worker, *flags)
        desk, policy = nudge.Operator(server.address), WorkerPolicy(bundle, worker)
        yield SimpleNamespace(server=server, desk=desk, bundle=bundle, policy=policy)


def record(lab, task, script, outcome="success", view="", **options):
    """One tick for each letter: 'R' a replan, 'p' a policy tick, 'h' a takeover tick, and 'u' a
    takeover tick whose camera failed."""
    with nudge.Robot(lab.server.address, task=task, policy=lab.bundle, **options) as robot:
        robot.begin_episode()
        for tick, letter in enumerate(script):
            seen = {"state": [tick / 100, 0], "top": picture(tick)}
            if letter == "R":
                planned = lab.policy.plan(robot, seen).chunk[0]
            robot.step(
                seen,
                CORRECTION if letter in "hu" else planned,
                human=letter in "hu",
                unusable=letter == "u",
                capture_ns=tick * 10**8,
                views={view: picture(0)} if view else None,
            )
        robot.end_episode(outcome=outcome)

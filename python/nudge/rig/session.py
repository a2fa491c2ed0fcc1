"""`nudge-lerobot` at a rig: the order in which things are checked, opened and closed."""

import contextlib
import importlib
import signal
import sys
from collections.abc import Callable

from lerobot.robots import make_robot_from_config

from nudge import _native, task_folders
from nudge.actor import Actor
from nudge.error import Error
from nudge.operator import Operator
from nudge.policy import Policy
from nudge.rig.arms import Follower, Leader
from nudge.rig.faults import explain
from nudge.rig.flags import Flags
from nudge.rig.loop import Loop, Pace
from nudge.rig.planner import Planner
from nudge.rig.progress import progress_bar
from nudge.rig.services import Services, provided
from nudge.rig.status_line import StatusLine
from nudge.rig.teleoperation import make_teleoperator, uses_keyboard
from nudge.robot import Robot
from nudge.worker.remote import WorkerPolicy


def register_devices() -> None:
    """Makes every type known that LeRobot's own commands know, plugins included."""
    importlib.import_module("lerobot.scripts.lerobot_teleoperate").register_third_party_plugins()


class Rig:
    """The devices, not yet connected. `fit` checks them against a bundle, and may be repeated."""

    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._robot = make_robot_from_config(flags.robot)
        self._teleop = None
        if flags.teleop is not None:
            self._teleop = make_teleoperator(
                flags.teleop, self._robot, lambda: self.follower.latest, flags.teleop_processor
            )
        self.pedal = None
        if flags.pedal.device != "terminal":
            self.pedal = _native.Pedal(flags.pedal.device, flags.pedal.keys, flags.pedal.toggle)

    def fit(self, bundle: _native.Bundle) -> None:
        flags = self._flags
        if flags.action_kinds:
            bundle.set_action_kinds(flags.action_kinds.split(","))
        self.supervision = _native.Supervision(
            bundle.spec.control_hz, flags.episode_time_s, flags.reset_time_s, flags.num_episodes
        )
        _native.Handover.check(bundle, flags.handover_speed)
        self.follower: Follower = Follower(self._robot, bundle, flags.rename_map)
        self.leader = None
        if self._teleop is not None:
            self.leader = Leader(self._teleop[0], bundle, flags.rename_map, self._teleop[1])


def run(flags: Flags) -> None:
    """All that can be checked is checked before a model is loaded or a motor connected."""
    if bool(flags.task) == bool(flags.actor):
        raise Error("give either --task to learn with a server, or --actor to run without one")
    if flags.fork and flags.task in ("", flags.fork):
        raise Error("--fork needs a new name as --task")
    if flags.task and flags.teleop is None:
        raise Error("corrections need a teleoperator; give --teleop.type")
    rig = Rig(flags)
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP):  # end as Ctrl-C does, and send what is left
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        services = stack.enter_context(provided(flags, rig.fit))
        rig.fit(services.bundle)
        _drive(flags, rig, services)


def _drive(flags: Flags, rig: Rig, services: Services) -> None:
    bundle, follower, leader, pedal = services.bundle, rig.follower, rig.leader, rig.pedal
    policy: Policy
    if bundle.runtime == "worker":
        policy = WorkerPolicy(bundle, services.worker)
    else:
        policy = Policy(bundle, device=flags.device or "cpu")

    # The arms disconnect first on exit, since the rest may wait for a replan or for the server.
    with contextlib.ExitStack() as stack:
        source: Robot | Actor
        if flags.actor:
            instruction = flags.instruction or services.default_instruction
            _native.check_instruction(bundle, instruction)
            source = Actor.load(flags.actor, policy=bundle)
        else:
            source = stack.enter_context(_join_task(flags, services))
            instruction = source.status.instruction
            if services.data:
                task_folders.save_instruction(services.data, instruction)
        planner = Planner(policy, source, instruction, flags.background)
        stack.callback(planner.close)
        if leader:
            leader.teleop.connect()
            stack.callback(leader.teleop.disconnect)
            stack.callback(leader.go_limp)
        loop: Loop | None = None
        follower.robot.connect()
        stack.callback(lambda: follower.disconnect(motors_off=not loop or loop.motors_may_go_off))
        try:
            handover = _native.Handover(bundle, follower.pose(), flags.handover_speed)
        except Exception as error:
            raise Error(explain("the robot gave no starting pose", error)) from error
        if leader and flags.teleop_processor:
            try:
                leader.read()
            except Exception as error:
                raise Error(explain("the teleoperator's processor failed", error)) from error
        status = StatusLine(sys.stdout)
        stack.callback(status.close)
        terminal = _native.Terminal(0)  # only now, since connecting may ask about calibration
        stack.callback(terminal.restore)
        print("keys: Enter start, s success, f failure, d discard, q quit", end="")
        print("" if pedal else ", space take over or hand back")
        loop = Loop(
            follower,
            leader,
            _reader(pedal, terminal, typing=bool(leader and uses_keyboard(leader.teleop))),
            rig.supervision,
            handover,
            planner,
            source,
            Pace(bundle.spec.control_hz),
            status,
            follower.can_stay_on,
        )
        loop.run()


def _reader(
    pedal: _native.Pedal | None, terminal: _native.Terminal, typing: bool
) -> Callable[[int], _native.PedalReading]:
    """Merges the pedal and the terminal's keys.

    `typing` means that a keyboard steers the robot, so keys typed in a takeover are not commands.
    """

    def read(now_ns: int) -> _native.PedalReading:
        reading = terminal.read() if pedal is None else pedal.read(now_ns)
        steering = typing and reading.control is _native.Control.human
        if pedal is None:
            if steering:
                reading.clear_marks()
            return reading
        beside = terminal.read_beside(reading)
        return reading if steering else beside

    return read


def _join_task(flags: Flags, services: Services) -> Robot:
    admin, bundle = Operator(services.server), services.bundle
    try:
        stored = admin.status(flags.task).instruction
    except Error as error:
        if error.code != "NOT_FOUND":
            raise
        if flags.fork:
            print(f"learning from the corrections of {flags.fork!r}", flush=True)
            with progress_bar() as progress:
                instruction = admin.fork(
                    flags.fork,
                    flags.task,
                    bundle.spec.name,
                    instruction=flags.instruction,
                    progress=progress,
                ).instruction
        else:
            instruction = flags.instruction or services.default_instruction
            admin.start_session(flags.task, bundle.spec.name, instruction=instruction)
        told = f", with the instruction {instruction!r}" if instruction else ""
        print(f"made the task {flags.task!r} and started its session{told}")
    else:
        if flags.instruction not in ("", stored):
            raise Error(f"task {flags.task!r} has the instruction {stored!r}; use another task")
    return Robot(services.server, task=flags.task, policy=bundle)

"""`nudge-lerobot` at a rig: its flags, and the order in which things are opened and closed."""

import contextlib
import importlib
import os
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from lerobot.robots import RobotConfig, make_robot_from_config
from lerobot.teleoperators import TeleoperatorConfig, make_teleoperator_from_config

from nudge import _native
from nudge.actor import Actor
from nudge.error import Error
from nudge.operator import Operator
from nudge.policy import Policy
from nudge.rig.arms import Follower, Leader
from nudge.rig.faults import explain
from nudge.rig.loop import Loop, Pace
from nudge.rig.planner import Planner
from nudge.rig.status_line import StatusLine
from nudge.robot import Robot
from nudge.worker.remote import WorkerPolicy


@dataclass
class PedalFlags:
    # A device's path, or "terminal"; by default the foot switch that is plugged in
    device: str = ""
    # Changes to the key map, such as takeover=f13,success=enter
    keys: str = ""
    # One press takes over and the next hands back
    toggle: bool = False


@dataclass
class Flags:
    robot: RobotConfig
    # The bundle's folder
    policy: str
    teleop: TeleoperatorConfig | None = None
    # The task to work on; a new one is made, and its session started
    task: str = ""
    # What a language policy is told, for a new task or a pulled actor
    instruction: str = ""
    # The server's address; by default NUDGE_SERVER, else 127.0.0.1:7470
    server: str = ""
    # A pulled actor, to run with no server in place of a task
    actor: str = ""
    # The address of a worker bundle's worker
    worker: str = _native.WORKER_ADDRESS
    # Plan the next chunk while the arm moves, for a policy that takes a tick or more
    background: bool = False
    # Where an aoti bundle runs
    device: str = "cpu"
    # From the rig's names for cameras and joints to the policy's
    rename_map: dict[str, str] = field(default_factory=dict)
    pedal: PedalFlags = field(default_factory=PedalFlags)
    # An episode times out after this many seconds of the policy's driving
    episode_time_s: float = _native.EPISODE_SECONDS
    # A reset ends after this many seconds with the pedal up; by default only a key ends it
    reset_time_s: float | None = None
    # Quit after this many episodes
    num_episodes: int | None = None
    # How fast the arm blends to the policy and parks, in units of each action's scale a second
    handover_speed: float = _native.HANDOVER_SPEED


def register_devices() -> None:
    """Makes every type known that LeRobot's own commands know, plugins included."""
    importlib.import_module("lerobot.scripts.lerobot_teleoperate").register_third_party_plugins()


def run(flags: Flags) -> None:
    """All that can be checked is checked before a motor is connected."""
    if bool(flags.task) == bool(flags.actor):
        raise Error("give either --task to learn with a server, or --actor to run without one")
    if flags.task and flags.teleop is None:
        raise Error("corrections need a teleoperator; give --teleop.type")
    bundle = _native.Bundle.read(flags.policy)
    hz = bundle.spec.control_hz
    supervision = _native.Supervision(
        hz, flags.episode_time_s, flags.reset_time_s, flags.num_episodes
    )
    _native.Handover.check(bundle, flags.handover_speed)
    follower = Follower(make_robot_from_config(flags.robot), bundle, flags.rename_map)
    leader = None
    if flags.teleop is not None:
        leader = Leader(make_teleoperator_from_config(flags.teleop), bundle, flags.rename_map)
    pedal = None
    if flags.pedal.device != "terminal":
        pedal = _native.Pedal(flags.pedal.device, flags.pedal.keys, flags.pedal.toggle)
    remote = bundle.runtime == "worker"
    policy = WorkerPolicy(bundle, flags.worker) if remote else Policy(bundle, device=flags.device)

    # The arms are let go first: closing may wait for a replan, or for a server that is away.
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP):  # end as Ctrl-C does, and send what is left
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        source: Robot | Actor
        if flags.actor:
            _native.check_instruction(bundle, flags.instruction)
            source, instruction = Actor.load(flags.actor, policy=bundle), flags.instruction
        else:
            source = stack.enter_context(_join_task(flags, bundle))
            instruction = source.status.instruction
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
        status = StatusLine(sys.stdout)
        stack.callback(status.close)
        terminal = _native.Terminal(0)  # only now, since connecting may ask about calibration
        stack.callback(terminal.restore)
        print("keys: Enter start, s success, f failure, d discard, q quit", end="")
        print("" if pedal else ", space take over or hand back")
        loop = Loop(
            follower,
            leader,
            _reader(pedal, terminal),
            supervision,
            handover,
            planner,
            source,
            Pace(hz),
            status,
            follower.can_stay_on,
        )
        loop.run()


def _reader(
    pedal: _native.Pedal | None, terminal: _native.Terminal
) -> Callable[[int], _native.PedalReading]:
    if pedal is None:
        return lambda _: terminal.read()
    return lambda now_ns: terminal.read_beside(pedal.read(now_ns))


def _join_task(flags: Flags, bundle: _native.Bundle) -> Robot:
    address = flags.server or os.environ.get("NUDGE_SERVER") or _native.DEFAULT_ADDRESS
    admin = Operator(address)
    try:
        stored = admin.status(flags.task).instruction
    except Error as error:
        if error.code != "NOT_FOUND":
            raise
        admin.start_session(flags.task, bundle.spec.name, instruction=flags.instruction)
        print(f"made the task {flags.task!r} and started its session")
    else:
        if flags.instruction not in ("", stored):
            raise Error(f"task {flags.task!r} has the instruction {stored!r}; use another task")
    return Robot(address, task=flags.task, policy=bundle)

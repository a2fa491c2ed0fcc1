"""The flags of `nudge-lerobot` at a rig. The comment above each is its help."""

from dataclasses import dataclass, field

from lerobot.robots import RobotConfig
from lerobot.teleoperators import TeleoperatorConfig

from nudge import _native

# LeRobot's own commands spell these flags so.
ALIASES = {
    "--policy.path": "--checkpoint",
    "--policy.device": "--device",
    "--policy.dtype": "--dtype",
    "--policy.n_action_steps": "--execute",
    "--dataset.repo_id": "--dataset",
    "--dataset.root": "--dataset",
    "--bundle": "--policy",
}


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
    # Also --policy.path: a LeRobot checkpoint, for which a worker and a server are started
    checkpoint: str = ""
    # Also --bundle: the bundle's folder; by default it is made from the checkpoint
    policy: str = ""
    teleop: TeleoperatorConfig | None = None
    # FILE.py:FUNCTION, from the robot and the teleoperator to LeRobot's pipeline between them
    teleop_processor: str = ""
    # The task to work on; a new one is made, and its session started
    task: str = ""
    # An older task, whose corrections a new task takes over, such as after fine-tuning
    fork: str = ""
    # What a language policy is told; by default the training data's instruction, if it has one
    instruction: str = ""
    # The address of a running server; by default NUDGE_SERVER
    server: str = ""
    # A pulled actor, to run with no server in place of a task
    actor: str = ""
    # The address of a running worker
    worker: str = ""
    # Plan the next chunk while the arm moves, for a policy that takes a tick or more
    background: bool = False
    # Where the policy runs; by default a GPU for a checkpoint, and the CPU for an aoti bundle
    device: str = ""
    # The checkpoint's precision: auto, float32 or bfloat16
    dtype: str = "auto"
    # For a new bundle: the training data's folder or id; by default the one the checkpoint names
    dataset: str = ""
    # For a new bundle: the rows run before a replan; by default the checkpoint's
    execute: int | None = None
    # For a new bundle: the sampler's steps; by default the checkpoint's, or 10 in place of DDPM
    steps: int | None = None
    # position or delta for all actions, or for each with commas, if their names do not say
    action_kinds: str = ""
    # The folder for the bundle, the database and the actors; by default under ~/.local/state/nudge
    data: str = ""
    # The address of the server that is started
    listen: str = _native.DEFAULT_ADDRESS
    # The address of its console, or off
    console: str = ""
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

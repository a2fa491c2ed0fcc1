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
    # The path of an input device, or "terminal" to take over and hand back with the space bar.
    # By default it is the foot switch that is plugged in; `nudge pedal --list` shows the devices
    device: str = ""
    # Changes to the key map, such as takeover=f13,success=enter. The roles are takeover, success,
    # failure, discard, next and quit
    keys: str = ""
    # If true, one press takes over and the next hands back, instead of holding the pedal down
    toggle: bool = False


@dataclass
class NudgeFlags:
    # The LeRobot checkpoint to adapt, as a folder or a Hub id; also spelled --policy.path. A worker
    # and a server are started for it, unless you give --worker or --server
    checkpoint: str = ""
    # The folder of an existing bundle; also spelled --bundle. Use it to join a running server or
    # worker. By default a bundle is made from the checkpoint
    policy: str = ""
    # FILE.py:FUNCTION, needed to move an arm with a gamepad, keyboard or phone. The function takes
    # the robot and the teleoperator, and returns the RobotProcessorPipeline between them
    teleop_processor: str = ""
    # A short name of your choice, under which episodes and versions are stored. A new name creates
    # the task and starts learning. For what a language policy is told, see --instruction
    task: str = ""
    # An existing task whose episodes the new --task starts from, such as after fine-tuning
    fork: str = ""
    # The language instruction for the policy. By default it is the task's, or for a new task the
    # training data's if that has only one
    instruction: str = ""
    # The HOST:PORT of a running server; by default $NUDGE_SERVER. With neither, a checkpoint gets
    # its own server, and a bundle uses 127.0.0.1:7470
    server: str = ""
    # An actor file from `nudge actor pull`, to run instead of --task. Nothing is recorded and no
    # server is needed. Without a teleoperator, the pedal stops the robot
    actor: str = ""
    # The HOST:PORT of a running worker, whose bundle you give as --policy. By default a checkpoint
    # gets its own worker, and a bundle uses 127.0.0.1:7471
    worker: str = ""
    # If true, the next chunk is planned while the arm moves, which suits a policy that takes a tick
    # or longer. Otherwise the arm holds still during each replan
    background: bool = False
    # The torch device for the policy; also spelled --policy.device. By default a checkpoint uses a
    # GPU if there is one, and an aoti bundle uses the CPU
    device: str = ""
    # The precision in which the checkpoint runs; also spelled --policy.dtype. It is float32,
    # bfloat16, or auto for the checkpoint's own if the device supports that
    dtype: str = "auto"
    # The folder or id of the training dataset, from which a new task reads the joint names, cameras
    # and frame rate. By default it is the dataset that the checkpoint names
    dataset: str = ""
    # How many actions of each chunk run before the next replan; also spelled
    # --policy.n_action_steps. By default the checkpoint's value. Fixed when the task is created
    execute: int | None = None
    # The number of sampler steps. By default the checkpoint's value, or 10 for a DDPM checkpoint,
    # which runs as DDIM. Fixed when the task is created
    steps: int | None = None
    # Whether actions are a position or a delta, which tells nudge how to hold the robot still. Give
    # one word for all actions, or one for each, separated by commas. By default it is read from the
    # bundle or inferred from names such as elbow.pos
    action_kinds: str = ""
    # The folder for the task's bundle, database, logs and actors; by default
    # ~/.local/state/nudge/tasks/TASK. With --fork, it is the folder of the task to copy from
    data: str = ""
    # The IP:PORT on which the server that this command starts will listen
    listen: str = _native.DEFAULT_ADDRESS
    # The IP:PORT of that server's web console, or off; by default 127.0.0.1:7480
    console: str = ""
    # Maps the rig's camera and joint names to the policy's, such as '{"top": "camera1"}'
    rename_map: dict[str, str] = field(default_factory=dict)
    pedal: PedalFlags = field(default_factory=PedalFlags)
    # The time limit of an episode in seconds. Only the time in which the policy drives is counted,
    # so a correction is never cut short
    episode_time_s: float = _native.EPISODE_SECONDS
    # Start the next episode automatically after this many seconds with the pedal released. By
    # default only a key starts it
    reset_time_s: float | None = None
    # Quit after this many episodes, not counting discarded ones. By default there is no limit
    num_episodes: int | None = None
    # How fast the arm moves when the policy takes control and when it parks, in multiples of each
    # action's scale per second. It does not limit the policy's own actions or yours
    handover_speed: float = _native.HANDOVER_SPEED


@dataclass(kw_only=True)
class Flags(NudgeFlags):
    robot: RobotConfig
    teleop: TeleoperatorConfig | None = None

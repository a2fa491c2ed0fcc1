import enum
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float32]
_Pixels: TypeAlias = NDArray[np.uint8]
_Path: TypeAlias = str | os.PathLike[str]

DEFAULT_ADDRESS: str
JPEG_QUALITY: int
VERSION: str

def encode_jpeg(pixels: _Pixels, quality: int, /) -> bytes: ...
def decode_jpeg(jpeg: bytes, /) -> _Pixels: ...

class Control(enum.Enum):
    policy = ...
    human = ...
    neither = ...

class Outcome(enum.Enum):
    success = ...
    failure = ...
    timeout = ...
    aborted = ...

class PolicySpec:
    name: str
    fingerprint: str
    state_names: list[str]
    action_names: list[str]
    cameras: list[str]
    control_hz: float
    horizon: int
    execute: int
    noise_width: int
    feature_size: int
    state_size: int
    action_size: int

class Bundle:
    folder: Path
    spec: PolicySpec
    runtime: str
    action_low: list[float]
    action_high: list[float]
    @staticmethod
    def read(folder: _Path, /) -> Bundle: ...
    def runtime_file(self, key: str, /) -> Path: ...

class Actor:
    task: str
    version: int
    checksum: str
    fingerprint: str
    feature_size: int
    @staticmethod
    def load(path: _Path, /) -> Actor: ...
    @staticmethod
    def parse(file: bytes, /) -> Actor: ...
    def check_fits(self, spec: PolicySpec, /) -> None: ...
    def mean(self, features: _Floats, /) -> _Floats: ...
    def draw(self, features: _Floats, seed: int, /) -> _Floats: ...

class Observation:
    def __init__(self, state: _Floats, jpegs: dict[str, bytes], /) -> None: ...

class InversionOptions:
    plain_iterations: int
    tolerance: float
    good_error: float
    rescue_decodes: int
    @staticmethod
    def paper() -> InversionOptions: ...

class Policy:
    @staticmethod
    def load_mlp(bundle: Bundle, /) -> Policy: ...
    def decode(
        self, observations: list[Observation], noise: _Floats, instruction: str, /
    ) -> _Floats: ...
    def invert(
        self,
        observations: list[Observation],
        windows: list[_Floats],
        instruction: str,
        options: InversionOptions,
        /,
    ) -> list[tuple[_Floats, float, int]]: ...

def hosted_policy(
    bundle: Bundle, velocity: Callable[[_Floats, _Floats, float], _Floats], /
) -> Policy: ...

class ChunkExecutor:
    def __init__(self, spec: PolicySpec, delay: int, estimate: bool, /) -> None: ...
    def begin_episode(self) -> None: ...
    def begin_tick(self, control: Control, /) -> int | None: ...
    def committed(self) -> _Floats: ...
    def accept(self, request: int, chunk: _Floats, blend: bool, /) -> bool: ...
    def next_action(self) -> _Floats | None: ...

class Robot:
    def __init__(
        self,
        address: str,
        task: str,
        policy: _Path,
        name: str,
        seed: int | None,
        connect_timeout: float | None,
        close_timeout: float | None,
        backlog_bytes: int | None,
        spool: _Path | None,
        /,
    ) -> None: ...
    def bundle(self) -> Bundle: ...
    def begin_episode(self) -> None: ...
    def noise(self, features: _Floats, noise: _Floats, /) -> None: ...
    def step(
        self,
        state: _Floats,
        images: dict[str, _Pixels | bytes],
        action: _Floats,
        control: Control,
        reward: float,
        capture_ns: int | None,
        /,
    ) -> None: ...
    def end_episode(
        self, outcome: Outcome, reward: float | None, features: _Floats | None, discard: bool, /
    ) -> None: ...
    def sync(self, timeout: float, /) -> None: ...
    def close(self) -> None: ...
    def status(self) -> dict[str, Any]: ...
    def spool(self) -> dict[str, Any]: ...

class PedalReading:
    control: Control
    marks: list[str]
    problem: str

class Pedal:
    path: Path
    def __init__(self, device: str, keys: str, toggle: bool, /) -> None: ...
    def read(self, now_ns: int, /) -> PedalReading: ...

class Terminal:
    def __init__(self, descriptor: int, /) -> None: ...
    def read(self) -> PedalReading: ...
    def restore(self) -> None: ...
    def read_beside(self, pedal: PedalReading, /) -> PedalReading: ...

EPISODE_SECONDS: float
HANDOVER_SPEED: float

def check_instruction(bundle: Bundle, instruction: str, /) -> None: ...
def position_actions(bundle: Bundle, /) -> list[str]: ...

class Handover:
    needs_row: bool
    max_step: list[float]
    def __init__(self, bundle: Bundle, pose: _Floats, speed: float, /) -> None: ...
    @staticmethod
    def check(bundle: Bundle, speed: float, /) -> None: ...
    def hold(self) -> tuple[_Floats, Control]: ...
    def follow(self, leader: _Floats, /) -> tuple[_Floats, Control]: ...
    def drive(self, row: _Floats | None, /) -> tuple[_Floats, Control]: ...
    def sent(self, action: _Floats, /) -> None: ...
    def leader_goal(self, leader: _Floats, /) -> _Floats: ...

class SupervisionStep:
    end: Outcome | None
    discard: bool
    quit: bool
    begin: bool
    in_episode: bool
    control: Control

class Supervision:
    def __init__(
        self,
        control_hz: float,
        episode_seconds: float,
        reset_seconds: float | None,
        episodes: int | None,
        /,
    ) -> None: ...
    def next(self, pedal: PedalReading, /) -> SupervisionStep: ...
    def status_line(self, version: int, link: object, /) -> str: ...

class PrefixSolver(enum.Enum):
    default = ...
    paper = ...
    none = ...

class PrefixOptions:
    solver: PrefixSolver
    max_gap: float

def continue_from(
    policy: Policy,
    observation: Observation,
    draw: _Floats,
    committed: _Floats,
    instruction: str,
    options: PrefixOptions,
    /,
) -> tuple[_Floats, _Floats, float, int, bool]: ...
def probe_locality(
    policy: Policy, rows: list[int], draws: int, /
) -> list[tuple[int, float, float, float]]: ...

class Runner:
    @overload
    def __init__(
        self,
        actor: Actor,
        instruction: str,
        policy: Policy,
        background: bool,
        delay: int,
        options: PrefixOptions,
        /,
    ) -> None: ...
    @overload
    def __init__(
        self, robot: Robot, policy: Policy, background: bool, delay: int, options: PrefixOptions, /
    ) -> None: ...
    def act(self, observe: Callable[[], Observation], control: Control, /) -> _Floats | None: ...
    def status(self) -> tuple[int, int, int, int]: ...
    def close(self) -> None: ...

class SessionRequest:
    def __init__(self, task: str, policy: str, instruction: str, schedule: str, /) -> None: ...

# Each call but `pull` gives its report as JSON.
class Operator:
    def __init__(self, address: str, /) -> None: ...
    def start_session(self, request: SessionRequest, /) -> str: ...
    def stop_session(self, task: str, /) -> str: ...
    def status(self, task: str, /) -> str: ...
    def list_sessions(self) -> str: ...
    def wait(self, task: str, timeout: float | None, /) -> str: ...
    def evaluate(self, task: str, versions: list[int], episodes: int, tickets: int, /) -> str: ...
    def import_episodes(self, task: str, file: _Path, /) -> str: ...
    def list_episodes(self, task: str, /) -> str: ...
    def relabel(self, task: str, episode: str, outcome: Outcome, /) -> str: ...
    def discard(self, task: str, episode: str, discard: bool, /) -> str: ...
    def list_versions(self, task: str, /) -> str: ...
    def pin(self, task: str, version: int, /) -> str: ...
    def unpin(self, task: str, /) -> str: ...
    def pull(self, task: str, version: int | None, file: _Path, /) -> tuple[int, str, bytes]: ...

# State, action, control, reward and JPEGs.
_Tick: TypeAlias = tuple[list[float], list[float], int, float, dict[str, bytes]]

def task_policy(desk: Operator, task: str, /) -> PolicySpec: ...
def import_tensors(
    desk: Operator,
    task: str,
    episodes: bytes,
    images: Callable[[int], dict[str, bytes]],
    progress: Callable[[int, int], object],
    /,
) -> tuple[int, int, int]: ...
def visit_episodes(
    desk: Operator, task: str, visit: Callable[[list[_Tick], int], object], /
) -> None: ...
def export_episodes(desk: Operator, task: str, file: _Path, /) -> tuple[int, int]: ...

WORKER_ADDRESS: str
WORKER_BATCH: int
WORKER_CACHE_SIZE: int

def serve_worker(
    bundle: Bundle,
    encode: Callable[[_Floats, dict[str, _Pixels], str], tuple[Any, _Floats]],
    velocity: Callable[[list[Any], _Floats, float], _Floats],
    listen: str,
    cache_size: int,
    batch: int,
    ready: Callable[[str], object],
    stop: Callable[[], bool],
    /,
) -> None: ...
def worker_policy(bundle: Bundle, addresses: list[str], timeout: float | None, /) -> Policy: ...
def make_plan(
    policy: Policy,
    robots: PolicySpec,
    observation: Observation,
    instruction: str,
    choose: Callable[[_Floats], _Floats],
    /,
) -> tuple[_Floats, _Floats, _Floats]: ...
def features_of(policy: Policy, observation: Observation, instruction: str, /) -> _Floats: ...

"""What operators and robots are told. domain/reports.h explains each field."""

import dataclasses
import json
import typing
from dataclasses import dataclass, field
from typing import Any, TypeVar

Report = TypeVar("Report")


@dataclass(frozen=True)
class PedalCounts:
    """What became of the ticks under the pedal. The counts add up to `human_ticks`."""

    taught: int
    idle: int
    unreachable: int
    unusable: int
    wrong_rate: int
    discarded: int
    lost: int
    waiting: int


@dataclass(frozen=True)
class Diagnosis:
    kind: str
    finding: str
    advice: str
    episodes: list[int]


@dataclass(frozen=True)
class SessionStatus:
    task: str
    policy: str
    instruction: str
    phase: str
    episodes: int
    ticks: int
    human_ticks: int
    missing_ticks: int
    targets: int
    unreachable: int
    recovered: int
    pending: int
    latest_version: int
    running_version: int
    pinned: bool
    evaluation_episodes: int
    robots: list[str]
    problem: str
    pedal: PedalCounts
    diagnosis: Diagnosis
    disk_bytes: int


@dataclass(frozen=True)
class VersionSummary:
    number: int
    origin: str
    checksum: str
    parent: int
    targets_seen: int
    episodes_seen: int
    episodes: int
    successes: int
    success_low: float
    success_high: float
    pinned: bool
    running: bool
    autonomy: float
    pruned: bool = False


@dataclass(frozen=True)
class EpisodeSummary:
    id: str
    robot: str
    outcome: str
    version: int
    ticks: int
    human_ticks: int
    discarded: bool
    number: int


@dataclass(frozen=True)
class Fit:
    """How well a learned version fits the task's data."""

    version: int
    held_out: int
    error: float
    frozen_error: float
    unreachable: float
    critic_loss: float | None
    contradicted: float
    contradicting_episodes: list[int]


@dataclass(frozen=True)
class TickRange:
    first: int
    ticks: int
    what: str


@dataclass(frozen=True)
class ActionSeries:
    name: str
    values: list[float]


@dataclass(frozen=True)
class CameraTicks:
    name: str
    ticks: list[int]


@dataclass(frozen=True)
class EpisodeDetail:
    episode: EpisodeSummary
    ticks: list[int]
    seconds: list[float]
    actions: list[ActionSeries]
    control: list[TickRange]
    versions: list[TickRange]
    untaught: list[TickRange]
    replans: list[int]
    cameras: list[CameraTicks]


@dataclass(frozen=True)
class Comparison:
    version: int
    ticks: list[int]
    frozen: list[ActionSeries]
    adapted: list[ActionSeries]


@dataclass(frozen=True)
class ImportReport:
    episodes: int
    ticks: int
    new_ticks: int
    relabelled: int = 0


@dataclass(frozen=True)
class ExportReport:
    episodes: int
    ticks: int


@dataclass(frozen=True)
class PulledActor:
    version: int
    reason: str
    file: bytes = field(repr=False)


@dataclass(frozen=True)
class RobotStatus:
    connected: bool
    session_running: bool
    instruction: str
    version: int  # that this episode runs
    next_version: int  # that the next episode will run
    unacknowledged: int
    lost_ticks: int
    problem: str  # with the link, else the spool, else the loop's rate, else the task's learning
    episode_number: int = 0  # of this episode or the last; 0 until the server has given it one


def parse(kind: type[Report], text: str) -> Report:
    """Reads the JSON of domain/reports_json.h as a report, or a list of them."""
    return typing.cast(Report, _build(kind, json.loads(text)))


def _build(kind: Any, value: Any) -> Any:
    if typing.get_origin(kind) is list and dataclasses.is_dataclass(typing.get_args(kind)[0]):
        return [_build(typing.get_args(kind)[0], item) for item in value]
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{f.name: _build(f.type, value[f.name]) for f in dataclasses.fields(kind)})
    return value

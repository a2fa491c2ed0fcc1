"""The results that `Operator` and `Robot` return. They mirror the structs of domain/reports.h."""

import dataclasses
import json
import typing
from dataclasses import dataclass, field
from typing import Any, TypeVar

Report = TypeVar("Report")


@dataclass(frozen=True)
class PedalCounts:
    """What became of the takeover ticks. The counts add up to the status's `human_ticks`.

    Attributes:
        taught: Used for learning.
        idle: Left out as accidental pauses or taps of the pedal.
        unreachable: The policy cannot produce the actions, so it learns the nearest that it can.
        unusable: A camera, a device or the policy failed on them.
        wrong_rate: Recorded too far from the policy's control rate to be resampled.
        discarded: In discarded episodes.
        lost: Counted by a robot but never stored.
        waiting: Not examined yet.
    """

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
    """How learning is going, what to do next, and the numbers of the episodes to look at."""

    kind: str
    finding: str
    advice: str
    episodes: list[int]


@dataclass(frozen=True)
class SessionStatus:
    """The state of a task.

    Attributes:
        phase: "stopped", "collecting" (nothing is learned yet), "sft", "q-learning" or
            "evaluating".
        human_ticks: The number of takeover ticks; `pedal` says what became of them.
        missing_ticks: Ticks that a robot made but that were never stored.
        targets: Training examples, each of which is the inverted noise of a window of a correction.
        unreachable: How many of those the policy cannot produce.
        recovered: Chunks of the policy's own whose noise had to be found by inversion.
        pending: The amount of work left. It is zero when all stored data has been learned from.
        latest_version: The newest learned version.
        running_version: The version that robots will run in their next episode.
        evaluation_episodes: The most episodes that a running evaluation still needs.
        robots: The names of the robots that are connected.
        problem: Why learning is stuck or behind, if it is.
        disk_bytes: Roughly how much disk space the task takes.
    """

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
    """One version, and the episodes that measured it.

    Attributes:
        origin: "prior" (the frozen policy), "zero-noise", "ticket" (a constant noise), "sft" or
            "q-learning".
        targets_seen: How many training examples it was learned from.
        episodes_seen: How many episodes it was learned from.
        episodes: How many episodes ran this version and reached an outcome.
        successes: How many of those succeeded with no takeover.
        success_low: The lower end of the 95% confidence interval of its success rate.
        success_high: The upper end of that interval.
        autonomy: The mean fraction of an episode's ticks with no takeover. An episode that did not
            succeed counts as 0.
        pruned: Whether its weights were deleted, so that it can no longer be run or pulled.
    """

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
    """One episode. `human_ticks` counts its takeover ticks, and `version` is -1 if unknown."""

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
    """How well a learned version fits the task's data.

    Attributes:
        held_out: The number of recent training examples that were set aside to measure the errors.
        error: The version's mean squared action error on those, in the policy's scaled units.
        frozen_error: The same for the frozen policy with zero noise.
        unreachable: The fraction of all corrections that the policy cannot produce.
        critic_loss: The critics' error on unseen episodes, where 1 is no better than a constant. It
            is None for a version that was learned from corrections alone.
        contradicted: The fraction of recent corrections that another episode's corrections oppose.
        contradicting_episodes: The numbers of the two episodes that disagree most.
    """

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
    """A run of `ticks` consecutive ticks, starting at `first`, that share the label `what`."""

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
    """What happened in one episode.

    Attributes:
        ticks: The indices of the stored ticks.
        seconds: The time of each of those, from the first.
        actions: The values that were sent, in the robot's units.
        control: Who drove: "policy", "human", "neither" or "missing".
        versions: The version that planned each run of ticks.
        untaught: The takeover ticks that were not learned as given, labelled with the reason.
        replans: The first tick of each chunk.
        cameras: For each camera, the ticks that have an image.
    """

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
    """The actions of the frozen policy with zero noise, and of `version`, on the same ticks."""

    version: int
    ticks: list[int]
    frozen: list[ActionSeries]
    adapted: list[ActionSeries]


@dataclass(frozen=True)
class ImportReport:
    """What an import read. Of its `ticks`, only `new_ticks` were not already stored."""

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
    """A downloaded version, the `reason` why it was chosen, and the bytes of its actor file."""

    version: int
    reason: str
    file: bytes = field(repr=False)


@dataclass(frozen=True)
class RobotStatus:
    """The state of a robot's connection to the server.

    Attributes:
        instruction: The task's language instruction.
        version: The version that the current episode runs.
        next_version: The version that the next episode will run.
        unacknowledged: The number of ticks and episode ends that the server has not yet confirmed.
        lost_ticks: Ticks that were dropped, such as when the spool was full.
        problem: The first problem, if any, with the connection, the spool, the loop's rate or the
            task's learning.
        episode_number: The server's number for the current or last episode; 0 until it has one.
    """

    connected: bool
    session_running: bool
    instruction: str
    version: int
    next_version: int
    unacknowledged: int
    lost_ticks: int
    problem: str
    episode_number: int = 0


def parse(kind: type[Report], text: str) -> Report:
    """Reads the JSON of domain/reports_json.h as a report, or a list of them."""
    return typing.cast(Report, _build(kind, json.loads(text)))


def _build(kind: Any, value: Any) -> Any:
    if typing.get_origin(kind) is list and dataclasses.is_dataclass(typing.get_args(kind)[0]):
        return [_build(typing.get_args(kind)[0], item) for item in value]
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return kind(**{f.name: _build(f.type, value[f.name]) for f in dataclasses.fields(kind)})
    return value

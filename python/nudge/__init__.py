"""The Python client of nudge, which adapts a frozen robot policy from an operator's corrections.

`Robot` connects a control loop to a nudge server, and `Operator` manages that server's tasks.
`Policy`, `Runner` and `Actor` run a policy, with or without a server.
"""

from nudge import _native
from nudge._native import Bundle, PolicySpec
from nudge.actor import Actor
from nudge.error import Error
from nudge.executor import ChunkExecutor
from nudge.exporting import export
from nudge.gym import EpisodeResult, run_episode
from nudge.observation import Observation, decode_jpeg, encode_jpeg
from nudge.operator import Operator
from nudge.pedal import Pedal, PedalReading
from nudge.policy import Continuation, Inversion, Locality, Policy
from nudge.reports import (
    Comparison,
    Diagnosis,
    EpisodeDetail,
    EpisodeSummary,
    ExportReport,
    Fit,
    ImportReport,
    PedalCounts,
    PulledActor,
    RobotStatus,
    SessionStatus,
    VersionSummary,
)
from nudge.robot import Robot, SpoolStatus
from nudge.runner import Runner, RunnerStatus

__version__ = _native.VERSION

__all__ = [
    "Actor",
    "Bundle",
    "ChunkExecutor",
    "Comparison",
    "Continuation",
    "Diagnosis",
    "EpisodeDetail",
    "EpisodeResult",
    "EpisodeSummary",
    "Error",
    "ExportReport",
    "Fit",
    "ImportReport",
    "Inversion",
    "Locality",
    "Observation",
    "Operator",
    "Pedal",
    "PedalCounts",
    "PedalReading",
    "Policy",
    "PolicySpec",
    "PulledActor",
    "Robot",
    "RobotStatus",
    "Runner",
    "RunnerStatus",
    "SessionStatus",
    "SpoolStatus",
    "VersionSummary",
    "decode_jpeg",
    "encode_jpeg",
    "export",
    "run_episode",
]

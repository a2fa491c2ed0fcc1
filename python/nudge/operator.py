"""Everything that the `nudge` command does."""

from collections.abc import Callable
from typing import Literal

from nudge import _native
from nudge.arguments import Outcome, PathLike, as_outcome, as_seconds
from nudge.reports import (
    Comparison,
    EpisodeDetail,
    EpisodeSummary,
    ExportReport,
    Fit,
    ImportReport,
    PulledActor,
    SessionStatus,
    VersionSummary,
    parse,
)


class Operator:
    """Runs sessions on a server. It connects at the first call, and every call blocks."""

    def __init__(self, address: str = _native.DEFAULT_ADDRESS) -> None:
        self._native = _native.Operator(address)

    def start_session(
        self,
        task: str,
        policy: str = "",
        *,
        instruction: str = "",
        schedule: Literal["both", "corrections", "reward"] = "both",
    ) -> SessionStatus:
        """Creates the task if it is new. `policy` is the name of a bundle that the server has."""
        request = _native.SessionRequest(task, policy, instruction, schedule)
        return parse(SessionStatus, self._native.start_session(request))

    def stop_session(self, task: str) -> SessionStatus:
        return parse(SessionStatus, self._native.stop_session(task))

    def status(self, task: str) -> SessionStatus:
        return parse(SessionStatus, self._native.status(task))

    def list_sessions(self) -> list[SessionStatus]:
        return parse(list[SessionStatus], self._native.list_sessions())

    def wait(self, task: str, timeout: float | None = None) -> SessionStatus:
        """Returns when all stored data is inverted and learned from."""
        return parse(SessionStatus, self._native.wait(task, as_seconds("the timeout", timeout)))

    def evaluate(
        self, task: str, *versions: int, episodes: int = 30, tickets: int = 0
    ) -> SessionStatus:
        """Pauses learning while robots compare up to three versions, or try new constant noises."""
        return parse(SessionStatus, self._native.evaluate(task, list(versions), episodes, tickets))

    def import_episodes(self, task: str, file: PathLike) -> ImportReport:
        """Importing again adds nothing, so an interrupted import can be repeated."""
        return parse(ImportReport, self._native.import_episodes(task, file))

    def export_episodes(self, task: str, file: PathLike) -> ExportReport:
        """Writes the episodes that are not discarded, with their images, as an episodes file."""
        return ExportReport(*_native.export_episodes(self._native, task, file))

    def list_episodes(self, task: str) -> list[EpisodeSummary]:
        return parse(list[EpisodeSummary], self._native.list_episodes(task))

    def show_episode(self, task: str, episode: int | str) -> EpisodeDetail:
        """Who had control, what was sent, and which ticks were not taught."""
        return parse(EpisodeDetail, self._native.show_episode(task, str(episode)))

    def compare(self, task: str, episode: int | str, version: int | None = None) -> Comparison:
        """What the frozen policy and a version, by default the newest, would send in an episode."""
        return parse(Comparison, self._native.compare(task, str(episode), version))

    def relabel(self, task: str, episode: int | str, outcome: Outcome) -> EpisodeSummary:
        """`episode` is its number, its id, or a start of its id that no other has."""
        return parse(EpisodeSummary, self._native.relabel(task, str(episode), as_outcome(outcome)))

    def discard(self, task: str, episode: int | str, discard: bool = True) -> EpisodeSummary:
        return parse(EpisodeSummary, self._native.discard(task, str(episode), discard))

    def list_versions(self, task: str) -> list[VersionSummary]:
        return parse(list[VersionSummary], self._native.list_versions(task))

    def history(self, task: str) -> list[Fit]:
        """For each learned version, oldest first."""
        return parse(list[Fit], self._native.history(task))

    def pull(
        self, task: str, version: int | None = None, output: PathLike = "", *, latest: bool = False
    ) -> PulledActor:
        """By default the version that robots run outside a session.

        With `latest` it is the newest learned one, even if that has not been tried.
        """
        return PulledActor(*self._native.pull(task, version, output, latest))

    def pin(self, task: str, version: int) -> SessionStatus:
        """Robots run a pinned version, in and out of sessions, while learning goes on."""
        return parse(SessionStatus, self._native.pin(task, version))

    def unpin(self, task: str) -> SessionStatus:
        return parse(SessionStatus, self._native.unpin(task))

    def fork(
        self,
        task: str,
        new_task: str,
        policy: str,
        *,
        instruction: str = "",
        progress: Callable[[int, int], object] = lambda done, total: None,
    ) -> SessionStatus:
        """Copies the episodes to a new task of another policy, and waits until it has learned."""
        return parse(
            SessionStatus, self._native.fork(task, new_task, policy, instruction, progress)
        )

    def delete_task(self, task: str) -> SessionStatus:
        """Removes it for good, without asking, and gives its last status. Refused in a session."""
        return parse(SessionStatus, self._native.delete_task(task))

    def backup(self, file: PathLike) -> int:
        """Copies the live database to a file on this machine, and gives its size in bytes."""
        return self._native.backup(file)

"""Manages a server's tasks, sessions and versions, as the `nudge` command does."""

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
    """Manages the tasks of the server at `address` (HOST:PORT).

    It connects at the first call, and every call blocks. An `episode` argument is the episode's
    number, its id, or a unique prefix of its id.
    """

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
        """Starts learning on a task, and creates the task if it is new.

        Args:
            task: The task's name.
            policy: The name of one of the server's bundles. Only a new task needs it.
            instruction: The language instruction for a new task, if its policy takes one.
            schedule: Whether to learn from "corrections", from "reward", or from "both".
        """
        request = _native.SessionRequest(task, policy, instruction, schedule)
        return parse(SessionStatus, self._native.start_session(request))

    def stop_session(self, task: str) -> SessionStatus:
        """Stops learning. The task keeps its episodes and versions."""
        return parse(SessionStatus, self._native.stop_session(task))

    def status(self, task: str) -> SessionStatus:
        """Returns the task's current counts, versions and diagnosis."""
        return parse(SessionStatus, self._native.status(task))

    def list_sessions(self) -> list[SessionStatus]:
        """Returns the status of every task."""
        return parse(list[SessionStatus], self._native.list_sessions())

    def wait(self, task: str, timeout: float | None = None) -> SessionStatus:
        """Blocks until all stored data has been learned from, or raises after `timeout` seconds."""
        return parse(SessionStatus, self._native.wait(task, as_seconds("the timeout", timeout)))

    def evaluate(
        self, task: str, *versions: int, episodes: int = 30, tickets: int = 0
    ) -> SessionStatus:
        """Pauses learning and has the robots take turns with some versions, to compare them.

        It returns at once. `list_versions` shows the results as they come in.

        Args:
            task: The task's name.
            versions: Up to three version numbers. By default the best learned version is compared
                with the two baselines, the frozen policy and zero noise.
            episodes: The most episodes to run with each version. Zero ends an evaluation.
            tickets: If above zero, tries this many new constant noises instead of versions.
        """
        return parse(SessionStatus, self._native.evaluate(task, list(versions), episodes, tickets))

    def import_episodes(self, task: str, file: PathLike) -> ImportReport:
        """Stores an episodes file in the task. Repeating an import adds nothing, so it is safe."""
        return parse(ImportReport, self._native.import_episodes(task, file))

    def export_episodes(self, task: str, file: PathLike) -> ExportReport:
        """Writes the episodes that are not discarded, with their images, as an episodes file."""
        return ExportReport(*_native.export_episodes(self._native, task, file))

    def list_episodes(self, task: str) -> list[EpisodeSummary]:
        """Returns a summary of each of the task's episodes."""
        return parse(list[EpisodeSummary], self._native.list_episodes(task))

    def show_episode(self, task: str, episode: int | str) -> EpisodeDetail:
        """Returns who had control, the actions sent, and the takeover ticks not learned from."""
        return parse(EpisodeDetail, self._native.show_episode(task, str(episode)))

    def compare(self, task: str, episode: int | str, version: int | None = None) -> Comparison:
        """Returns the actions that two policies would send from an episode's stored observations.

        One is the frozen policy with zero noise. The other is `version`, by default the newest
        learned one.
        """
        return parse(Comparison, self._native.compare(task, str(episode), version))

    def relabel(self, task: str, episode: int | str, outcome: Outcome) -> EpisodeSummary:
        """Changes an episode's outcome to "success", "failure", "timeout" or "aborted"."""
        return parse(EpisodeSummary, self._native.relabel(task, str(episode), as_outcome(outcome)))

    def discard(self, task: str, episode: int | str, discard: bool = True) -> EpisodeSummary:
        """Excludes an episode from learning. With `discard=False` it is included again."""
        return parse(EpisodeSummary, self._native.discard(task, str(episode), discard))

    def list_versions(self, task: str) -> list[VersionSummary]:
        """Returns each of the task's versions, with its measured success rate."""
        return parse(list[VersionSummary], self._native.list_versions(task))

    def history(self, task: str) -> list[Fit]:
        """Returns how well each learned version fits the data, oldest first."""
        return parse(list[Fit], self._native.history(task))

    def pull(
        self, task: str, version: int | None = None, output: PathLike = "", *, latest: bool = False
    ) -> PulledActor:
        """Downloads a version's actor file, which `Actor.load` reads.

        Args:
            task: The task's name.
            version: Its number. By default it is the version that robots run outside a session.
            output: A path to write the file to. Its bytes are returned in either case.
            latest: Whether to take the newest learned version, even if no robot has tried it.
        """
        return PulledActor(*self._native.pull(task, version, output, latest))

    def pin(self, task: str, version: int) -> SessionStatus:
        """Makes robots run this version until `unpin`. A session still goes on learning."""
        return parse(SessionStatus, self._native.pin(task, version))

    def unpin(self, task: str) -> SessionStatus:
        """Lets the server choose the version again."""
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
        """Copies a task's episodes to a new task, and waits until that has learned from them.

        Args:
            task: The task to copy.
            new_task: The name of the new task.
            policy: The name of the new task's bundle, such as a fine-tuned policy's.
            instruction: The new task's instruction. By default it is the same as the old one's.
            progress: Called with the number of ticks done and their total.
        """
        return parse(
            SessionStatus, self._native.fork(task, new_task, policy, instruction, progress)
        )

    def delete_task(self, task: str) -> SessionStatus:
        """Deletes a task permanently, without asking, and returns its last status.

        The task's session must be stopped first.
        """
        return parse(SessionStatus, self._native.delete_task(task))

    def backup(self, file: PathLike) -> int:
        """Copies the running server's database to a local file, and returns its size in bytes."""
        return self._native.backup(file)

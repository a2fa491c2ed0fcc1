#include "server/versions/choice.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_format.h"
#include "actor/actor.h"
#include "server/versions/evaluation.h"
#include "server/versions/rule.h"
#include "storage/versions.h"

namespace nudge {
namespace {

using storage::Connection;

std::string DescribeEpisodes(std::span<const VersionSummary> versions, std::int64_t number) {
  const VersionSummary& version = *std::ranges::find(versions, number, &VersionSummary::number);
  if (version.episodes == 0) return "has not been tried";
  return absl::StrFormat("succeeded unaided in %d of its %d episode%s", version.successes,
                         version.episodes, version.episodes == 1 ? "" : "s");
}

PulledActor ExplainDeployment(std::span<const VersionSummary> versions) {
  const Deployment best = ChooseDeployment(versions);
  std::string reason = "it is the frozen policy, and no other version has been shown to do better";
  if (best.version != 0) {
    reason = absl::StrFormat(
        "it %s; from all episodes, its success rate is estimated at %.0f%% and the frozen policy's "
        "at %.0f%%",
        DescribeEpisodes(versions, best.version), 100 * best.estimate, 100 * best.frozen_estimate);
  }
  const bool learning_succeeded = std::ranges::any_of(versions, [](const VersionSummary& version) {
    return IsLearned(version) && version.successes > 0;
  });
  if (ChooseLatest(versions) != 0 && !learning_succeeded) {
    reason +=
        "; no learned version has succeeded unaided yet, so run some episodes without taking over, "
        "or pull with --latest";
  }
  return {best.version, reason};
}

PulledActor Explain(std::span<const VersionSummary> versions, const PullRequest& request,
                    std::optional<std::int64_t> pinned) {
  if (request.version) return {*request.version, "it was asked for"};
  if (request.latest) {
    const std::int64_t latest = ChooseLatest(versions);
    if (latest == 0) return {0, "it is the frozen policy, since nothing has been learned yet"};
    return {latest, "it is the latest learned version, and " + DescribeEpisodes(versions, latest)};
  }
  return pinned ? PulledActor{*pinned, "it is pinned"} : ExplainDeployment(versions);
}

// Whether the version may have learned from an episode that was later relabelled or discarded:
// either the learner has restarted since, or a restart is pending (`relabelled`).
bool IsSuperseded(std::span<const VersionSummary> versions, std::int64_t number, bool relabelled) {
  for (const VersionSummary& version : std::views::reverse(versions)) {
    if (!IsLearned(version)) continue;
    if (version.number == number) return relabelled;
    relabelled |= IsRestart(version);
  }
  return false;
}

}  // namespace

absl::StatusOr<std::vector<VersionSummary>> ListChoices(Connection& sql, storage::TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(auto versions, storage::ListVersions(sql, task));
  if (versions.empty()) return absl::DataLossError("the task's versions are missing");
  return versions;
}

absl::StatusOr<std::optional<std::int64_t>> VersionToRun(Connection& sql, storage::TaskId task,
                                                         const storage::TaskState& state) {
  // If the pinned version is damaged, fall back to the frozen policy and not to another learned
  // version.
  if (state.pinned) return sql.health().IsSetAside(task, *state.pinned) ? 0 : *state.pinned;
  NUDGE_ASSIGN_OR_RETURN(const EvaluationProgress evaluation, ReadEvaluation(sql, task));
  if (evaluation.episodes_left > 0) return evaluation.next;
  NUDGE_ASSIGN_OR_RETURN(const auto versions, ListChoices(sql, task));
  if (!state.session) return ChooseDeployment(versions).version;
  NUDGE_ASSIGN_OR_RETURN(const auto running, storage::RunningVersions(sql, task));
  return ChooseNextToRun(versions, running);
}

absl::StatusOr<float> ExplorationStrength(Connection& sql, storage::TaskId task,
                                          const storage::TaskState& state) {
  constexpr int kRecent = 20;
  constexpr std::ptrdiff_t kUnattended = 5;  // episodes in a row with no takeover
  constexpr float kFullAtFailureRate = 0.3f;
  if (!state.session || state.session == Schedule::kCorrections || state.pinned) return 0;
  NUDGE_ASSIGN_OR_RETURN(const auto recent, storage::RecentEpisodes(sql, task, kRecent));
  const auto corrected = std::ranges::find_if(recent, &storage::RecentEpisode::had_takeover);
  const std::span unattended(recent.begin(), corrected);
  if (std::ssize(unattended) < kUnattended) return 0;
  NUDGE_ASSIGN_OR_RETURN(const EvaluationProgress evaluation, ReadEvaluation(sql, task));
  if (evaluation.episodes_left > 0) return 0;
  const auto failures = std::ranges::count(unattended, false, &storage::RecentEpisode::succeeded);
  return std::min(1.0f, failures / (kFullAtFailureRate * unattended.size()));
}

absl::StatusOr<PulledActor> VersionToPull(Connection& sql, const Task& task,
                                          const PullRequest& request) {
  if (request.version && request.latest)
    return Invalid("ask for either a version number or the latest version, not both");
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, storage::ReadTaskState(sql, task.id));
  NUDGE_ASSIGN_OR_RETURN(const bool relabelled, storage::LearnedFromRelabelled(sql, task.id));
  const bool named = request.version || (state.pinned && !request.latest);
  while (true) {
    NUDGE_ASSIGN_OR_RETURN(const auto versions, ListChoices(sql, task.id));
    PulledActor pulled = Explain(versions, request, state.pinned);
    auto checked = ReadVersion(sql, task, pulled.version);
    if (!checked.ok() && !named && sql.health().IsSetAside(task.id, pulled.version)) continue;
    NUDGE_RETURN_IF_ERROR(checked.status());
    if (IsSuperseded(versions, pulled.version, relabelled)) {
      pulled.reason +=
          ", though it may have learned from an episode that was since discarded or relabelled";
    }
    pulled.file = std::move(checked->file);
    return pulled;
  }
}

absl::StatusOr<CheckedVersion> ReadVersion(Connection& sql, const Task& task, std::int64_t number) {
  auto file = storage::ReadVersionFile(sql, task, number);
  if (number != 0 && !file.ok() && !absl::IsDataLoss(file.status())) return file.status();
  auto actor = file.ok() ? Actor::Parse(*file) : file.status();
  if (!actor.ok() && number == 0 && task.served.ok()) {
    file = Actor::PriorFile(task.name, (*task.served)->spec());
    actor = Actor::Parse(*file);
  }
  if (actor.ok()) return CheckedVersion{actor->checksum(), *std::move(file)};
  if (number == 0) return file.ok() ? actor.status() : file.status();
  const std::string what = absl::StrCat("version ", number, " of task '", task.name,
                                        "' is damaged: ", actor.status().message());
  sql.health().SetAside(task.id, number);
  sql.health().NoteDamage(task.id, what);
  return absl::DataLossError(what);
}

}  // namespace nudge

#include "server/versions/choice.h"

#include <algorithm>
#include <ranges>

#include "actor/actor.h"
#include "server/versions/evaluation.h"
#include "server/versions/evidence.h"
#include "storage/versions.h"

namespace nudge {
namespace {

using storage::Connection;

constexpr const char* kRelabelled = "an episode that was since discarded or relabelled";

// Oldest first, as server/versions/evidence.h takes them. A learned version with no weights stays,
// since its episodes are evidence about its neighbours.
absl::StatusOr<std::vector<VersionSummary>> ListChoices(Connection& sql, storage::TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(auto versions, storage::ListVersions(sql, task));
  std::erase_if(versions, [](const VersionSummary& version) {
    return version.pruned && version.number > 0 && !IsLearned(version);
  });
  if (versions.empty()) return absl::DataLossError("the task's versions are missing");
  return versions;
}

// Pruning keeps the head of each pool, but new episodes move the pools' bounds, and a file can be
// damaged. The next newer neighbour then stands in, else the next older, else version 0.
std::int64_t WithWeights(std::span<const VersionSummary> versions, std::int64_t chosen) {
  std::int64_t stand_in = 0;
  for (const VersionSummary& version : std::views::reverse(versions)) {
    if (version.number == chosen && !version.pruned) return chosen;
    if (!IsLearned(version)) continue;
    if (!version.pruned && (version.number > chosen || stand_in == 0)) stand_in = version.number;
    if (version.number <= chosen && (stand_in != 0 || IsRestart(version))) break;
  }
  return chosen == 0 ? 0 : stand_in;
}

Evidence BestOf(std::span<const VersionSummary> versions) {
  Evidence best = BestEvidenced(versions);
  best.version = WithWeights(versions, best.version);
  return best;
}

absl::StatusOr<PulledActor> BestToPull(Connection& sql, storage::TaskId task, bool relabelled) {
  NUDGE_ASSIGN_OR_RETURN(auto versions, ListChoices(sql, task));
  if (relabelled) std::erase_if(versions, IsLearned);
  const Evidence best = BestOf(versions);
  if (relabelled) {
    return PulledActor{best.version, absl::StrCat("the learned versions have seen ", kRelabelled,
                                                  ", and none has been trained anew yet")};
  }
  if (best.episodes == 0) {
    return PulledActor{best.version, "it is the latest, and has not been tried"};
  }
  return PulledActor{
      best.version,
      absl::StrCat(best.successes > 0 ? "it has the best evidence" : "nothing has done better",
                   ", with ", best.successes, " unaided successes in ", best.episodes,
                   " episodes of it and any close neighbours")};
}

// Whether it was learned before the learner last started anew, or before it now must.
absl::StatusOr<bool> IsSuperseded(Connection& sql, storage::TaskId task, std::int64_t number,
                                  bool relabelled) {
  NUDGE_ASSIGN_OR_RETURN(const auto versions, storage::ListVersions(sql, task));
  for (const VersionSummary& version : std::views::reverse(versions)) {
    if (!IsLearned(version)) continue;
    if (version.number == number) return relabelled;
    relabelled |= IsRestart(version);
  }
  return false;
}

}  // namespace

absl::StatusOr<std::int64_t> BestVersion(Connection& sql, storage::TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(const auto versions, ListChoices(sql, task));
  return BestOf(versions).version;
}

absl::StatusOr<std::optional<std::int64_t>> VersionToRun(Connection& sql, storage::TaskId task,
                                                         const storage::TaskState& state) {
  // Nobody who pins a version wants another learned one in its place.
  if (state.pinned) return sql.health().IsSetAside(task, *state.pinned) ? 0 : *state.pinned;
  NUDGE_ASSIGN_OR_RETURN(const EvaluationProgress evaluation, ReadEvaluation(sql, task));
  if (evaluation.episodes_left > 0) return evaluation.next;
  NUDGE_ASSIGN_OR_RETURN(const auto versions, ListChoices(sql, task));
  if (state.session) {
    NUDGE_ASSIGN_OR_RETURN(const auto running, storage::RunningVersions(sql, task));
    const auto next = NextToRun(versions, running);
    return next ? WithWeights(versions, *next) : next;
  }
  const Evidence best = BestOf(versions);
  return best.successes > 0 ? best.version : 0;
}

absl::StatusOr<PulledActor> VersionToPull(Connection& sql, const Task& task,
                                          std::optional<std::int64_t> asked) {
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, storage::ReadTaskState(sql, task.id));
  NUDGE_ASSIGN_OR_RETURN(const bool relabelled, storage::LearnedFromRelabelled(sql, task.id));
  if (const auto number = asked ? asked : state.pinned) {
    NUDGE_ASSIGN_OR_RETURN(CheckedVersion checked, ReadVersion(sql, task, *number));
    NUDGE_ASSIGN_OR_RETURN(const bool superseded, IsSuperseded(sql, task.id, *number, relabelled));
    std::string reason = asked ? "it was asked for" : "it is pinned";
    if (superseded) absl::StrAppend(&reason, ", though it may have learned from ", kRelabelled);
    return PulledActor{*number, std::move(reason), std::move(checked.file)};
  }
  while (true) {
    NUDGE_ASSIGN_OR_RETURN(PulledActor pulled, BestToPull(sql, task.id, relabelled));
    auto checked = ReadVersion(sql, task, pulled.version);
    if (!checked.ok() && sql.health().IsSetAside(task.id, pulled.version)) continue;
    NUDGE_RETURN_IF_ERROR(checked.status());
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

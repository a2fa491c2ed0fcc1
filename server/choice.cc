#include "server/choice.h"

#include "actor/learning/evidence.h"
#include "storage/versions.h"

namespace nudge {

absl::StatusOr<std::vector<VersionSummary>> JudgedVersions(storage::Connection& sql,
                                                           storage::TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(auto versions, storage::ListVersions(sql, task));
  AddIntervals(versions);
  return versions;
}

absl::StatusOr<std::int64_t> VersionToRun(storage::Connection& sql, storage::TaskId task,
                                          const storage::TaskState& state) {
  if (state.pinned) return *state.pinned;
  if (state.session) {
    NUDGE_ASSIGN_OR_RETURN(const VersionSummary latest, storage::LatestVersion(sql, task));
    return latest.number;
  }
  NUDGE_ASSIGN_OR_RETURN(const auto versions, JudgedVersions(sql, task));
  return BestEvidenced(versions).value_or(0);
}

absl::StatusOr<PulledActor> VersionToPull(storage::Connection& sql, storage::TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, storage::ReadTaskState(sql, task));
  if (state.pinned) return PulledActor{*state.pinned, "it is pinned"};
  NUDGE_ASSIGN_OR_RETURN(const auto versions, JudgedVersions(sql, task));
  if (const auto best = BestEvidenced(versions)) {
    return PulledActor{*best, "it has the best evidence of unaided success"};
  }
  return PulledActor{versions.back().number,
                     "it is the latest; no version has been seen to succeed unaided yet"};
}

}  // namespace nudge

#include "server/choice.h"

#include "actor/learning/evidence.h"
#include "server/evaluation.h"
#include "storage/versions.h"

namespace nudge {

absl::StatusOr<std::optional<std::int64_t>> VersionToRun(storage::Connection& sql,
                                                         storage::TaskId task,
                                                         const storage::TaskState& state) {
  if (state.pinned) return *state.pinned;
  NUDGE_ASSIGN_OR_RETURN(const EvaluationProgress evaluation, ReadEvaluation(sql, task));
  if (evaluation.episodes_left > 0) return evaluation.next;
  NUDGE_ASSIGN_OR_RETURN(const auto versions, storage::ListVersions(sql, task));
  if (state.session) {
    NUDGE_ASSIGN_OR_RETURN(const auto running, storage::RunningVersions(sql, task));
    return NextToRun(versions, running);
  }
  const Evidence best = BestEvidenced(versions);
  return best.successes > 0 ? best.version : 0;
}

absl::StatusOr<PulledActor> VersionToPull(storage::Connection& sql, storage::TaskId task) {
  NUDGE_ASSIGN_OR_RETURN(const storage::TaskState state, storage::ReadTaskState(sql, task));
  if (state.pinned) return PulledActor{*state.pinned, "it is pinned"};
  NUDGE_ASSIGN_OR_RETURN(const auto versions, storage::ListVersions(sql, task));
  const Evidence best = BestEvidenced(versions);
  if (best.episodes == 0) {
    return PulledActor{best.version, "it is the latest, and has not been tried"};
  }
  return PulledActor{
      best.version,
      absl::StrCat(best.successes > 0 ? "it has the best evidence" : "nothing has done better",
                   ", with ", best.successes, " unaided successes in ", best.episodes,
                   " episodes of it and any close neighbours")};
}

}  // namespace nudge

// Comparing a few versions on robots, with learning paused.
#pragma once

#include "domain/policy_spec.h"
#include "domain/reports.h"
#include "storage/tasks.h"

namespace nudge {

// Replaces any evaluation that the task has. Runs in the writer's transaction.
absl::Status StartEvaluation(storage::Connection& sql, const storage::Task& task,
                             const PolicySpec& policy, const EvaluationRequest& request);

struct EvaluationProgress {
  std::int64_t episodes_left = 0;  // at most; zero if there is no evaluation or it is over
  std::int64_t next = 0;           // the version with the most episodes left
  bool newly_beaten = false;       // DropBeatenVersions has something to store
};

absl::StatusOr<EvaluationProgress> ReadEvaluation(storage::Connection& sql, storage::TaskId task);

// Stores that a version has been beaten, so that later episodes do not bring it back. An evaluation
// is over once all but one are. Runs in the writer's transaction.
absl::Status DropBeatenVersions(storage::Connection& sql, storage::TaskId task);

}  // namespace nudge

#pragma once

#include "server/pipeline/feature_audit.h"
#include "server/registry/task_registry.h"

namespace nudge {

// Cuts the next windows from the task's stored ticks, inverts them as one batch and commits the
// targets. For a worker's policy, it also runs `audit` on episodes that have ended. Returns whether
// there was anything to do.
absl::StatusOr<bool> InvertNextBatch(storage::Database& database, const Task& task,
                                     FeatureAudit& audit);

}  // namespace nudge

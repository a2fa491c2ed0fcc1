#pragma once

#include "server/pipeline/feature_audit.h"
#include "server/registry/task_registry.h"

namespace nudge {

// Cuts the next windows from the task's stored ticks, inverts them as one batch and commits the
// targets. Audits the ended episodes of a worker's policy. Says whether it found anything to do.
absl::StatusOr<bool> InvertNextBatch(storage::Database& database, const Task& task,
                                     FeatureAudit& audit);

}  // namespace nudge

// Which of a task's versions is used, by what is stored about them.
#pragma once

#include <vector>

#include "domain/reports.h"
#include "storage/tasks.h"

namespace nudge {

// With their evidence.
absl::StatusOr<std::vector<VersionSummary>> JudgedVersions(storage::Connection& sql,
                                                           storage::TaskId task);

// The pinned version. Otherwise the latest during a session, and outside one the best-evidenced,
// else 0.
absl::StatusOr<std::int64_t> VersionToRun(storage::Connection& sql, storage::TaskId task,
                                          const storage::TaskState& state);

// The pinned version, else the best-evidenced, else the latest. The file is left empty.
absl::StatusOr<PulledActor> VersionToPull(storage::Connection& sql, storage::TaskId task);

}  // namespace nudge

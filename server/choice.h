// Which of a task's versions is used, by what is stored about them.
#pragma once

#include <optional>

#include "domain/reports.h"
#include "storage/tasks.h"

namespace nudge {

// The pinned version, else the next under evaluation, else the session's choice. Outside a session
// it is the best-evidenced if that has ever succeeded unaided, else 0. Empty if it is zero noise,
// and that is not a version yet.
absl::StatusOr<std::optional<std::int64_t>> VersionToRun(storage::Connection& sql,
                                                         storage::TaskId task,
                                                         const storage::TaskState& state);

// The pinned version, else the best-evidenced. The file is left empty.
absl::StatusOr<PulledActor> VersionToPull(storage::Connection& sql, storage::TaskId task);

}  // namespace nudge

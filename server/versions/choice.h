// Which of a task's versions is used, by what is stored about them.
#pragma once

#include <optional>
#include <string>

#include "domain/reports.h"
#include "server/tasks/task.h"

namespace nudge {

// The best-evidenced. Like every choice here, it falls only on a version that has weights.
absl::StatusOr<std::int64_t> BestVersion(storage::Connection& sql, storage::TaskId task);

// The pinned version, else the next under evaluation, else the session's choice. Outside a session
// it is the best-evidenced if that has ever succeeded unaided, else 0. Empty if it is zero noise,
// and that is not a version yet.
absl::StatusOr<std::optional<std::int64_t>> VersionToRun(storage::Connection& sql,
                                                         storage::TaskId task,
                                                         const storage::TaskState& state);

// The one that is `asked` for, else the pinned, else the best-evidenced of those that have seen no
// episode that was since discarded or relabelled.
absl::StatusOr<PulledActor> VersionToPull(storage::Connection& sql, const Task& task,
                                          std::optional<std::int64_t> asked);

struct CheckedVersion {
  std::string checksum;
  std::string file;
};

// Gives kDataLoss for a damaged file, and no later choice then falls on it.
absl::StatusOr<CheckedVersion> ReadVersion(storage::Connection& sql, const Task& task,
                                           std::int64_t number);

}  // namespace nudge

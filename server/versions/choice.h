// Chooses which of a task's versions to run or pull, from what the database has on them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/reports.h"
#include "server/tasks/task.h"

namespace nudge {

// The task's versions as server/versions/rule.h takes them: oldest first, and never none.
absl::StatusOr<std::vector<VersionSummary>> ListChoices(storage::Connection& sql,
                                                        storage::TaskId task);

// Returns the first that applies: the pinned version, the next one under evaluation, the session's
// choice, or the deployed version. Empty if the choice is zero noise and no version has been
// created for it yet.
absl::StatusOr<std::optional<std::int64_t>> VersionToRun(storage::Connection& sql,
                                                         storage::TaskId task,
                                                         const storage::TaskState& state);

// How strongly robots explore (actor/exploration.h). Exploring costs some successes, so they do it
// only while a session learns from reward, episodes fail, and nobody is correcting them.
absl::StatusOr<float> ExplorationStrength(storage::Connection& sql, storage::TaskId task,
                                          const storage::TaskState& state);

struct PullRequest {
  std::optional<std::int64_t> version;
  bool latest = false;  // the newest learned version, whether or not it has been tried
};

// By default the version that robots run outside a session.
absl::StatusOr<PulledActor> VersionToPull(storage::Connection& sql, const Task& task,
                                          const PullRequest& request);

struct CheckedVersion {
  std::string checksum;
  std::string file;
};

// Returns kDataLoss for a damaged file, and excludes that version from later choices.
absl::StatusOr<CheckedVersion> ReadVersion(storage::Connection& sql, const Task& task,
                                           std::int64_t number);

}  // namespace nudge

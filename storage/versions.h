// Versions, the evidence about them, and the learner's state.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/reports.h"
#include "storage/targets.h"

namespace nudge::storage {

// Stores the summary's number, origin, checksum, parent and what it saw.
absl::Status AddVersion(Connection& sql, TaskId task, const VersionSummary& version,
                        const std::string& file);

// Oldest first, with their episodes and successes. An episode is a success for its version only
// with no takeover; an aborted or discarded one does not count.
absl::StatusOr<std::vector<VersionSummary>> ListVersions(Connection& sql, TaskId task);

// The number and origin of the newest that the learner made, or of version 0.
absl::StatusOr<VersionSummary> LatestLearned(Connection& sql, TaskId task);

// Those of episodes that have not ended, unless they are so old that their robot must have died.
absl::StatusOr<std::vector<std::int64_t>> RunningVersions(Connection& sql, TaskId task);

absl::StatusOr<std::int64_t> NextVersionNumber(Connection& sql, TaskId task);

absl::StatusOr<std::string> ReadVersionFile(Connection& sql, const Task& task, std::int64_t number);

// A version under evaluation, which runs until it has this many episodes, or failures, in all.
struct Trial {
  std::int64_t version = 0;
  std::int64_t episodes = 0;
  std::int64_t failures = 0;
};

// Replaces the task's trials.
absl::Status SetTrials(Connection& sql, TaskId task, const std::vector<Trial>& trials);
absl::StatusOr<std::vector<Trial>> ListTrials(Connection& sql, TaskId task);

struct SavedLearner {
  DataCursor cursor;
  std::string state;  // empty if the task has never learned
};

absl::Status SaveLearner(Connection& sql, TaskId task, const SavedLearner& learner);
absl::StatusOr<SavedLearner> ReadLearner(Connection& sql, TaskId task);

}  // namespace nudge::storage

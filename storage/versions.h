// Versions, the evidence about them, and how far the learner has got.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/reports.h"
#include "storage/targets.h"

namespace nudge::storage {

// Stores the summary's number, origin, checksum, parent and amount of training data.
absl::Status AddVersion(Connection& sql, TaskId task, const VersionSummary& version,
                        const std::string& file);

// Oldest first, with their episodes and successes. An episode is a success for its version only
// with no takeover; an aborted or discarded one does not count.
absl::StatusOr<std::vector<VersionSummary>> ListVersions(Connection& sql, TaskId task);

absl::Status AddFit(Connection& sql, TaskId task, const Fit& fit);

// The `most` newest, oldest first.
absl::StatusOr<std::vector<Fit>> ListFits(Connection& sql, TaskId task, std::int64_t most);

// The number and origin of the newest version that the learner made, or of version 0.
absl::StatusOr<VersionSummary> LatestLearned(Connection& sql, TaskId task);

// The versions run by episodes that have neither ended nor been abandoned.
absl::StatusOr<std::vector<std::int64_t>> RunningVersions(Connection& sql, TaskId task);

struct RecentEpisode {
  bool succeeded = false;
  bool had_takeover = false;
  bool is_evidence = false;  // it counts for a version, unlike a demonstration or an import
};

// The newest `most` episodes that count for a version or had a takeover, newest first.
// Discarded ones are left out.
absl::StatusOr<std::vector<RecentEpisode>> RecentEpisodes(Connection& sql, TaskId task, int most);

// Empty if the task has no version with this checksum.
absl::StatusOr<std::optional<std::int64_t>> VersionWith(Connection& sql, TaskId task,
                                                        const std::string& checksum);

absl::StatusOr<std::int64_t> NextVersionNumber(Connection& sql, TaskId task);

// Gives kNotFound if there is no such version or it was pruned. The bytes are not checked.
absl::StatusOr<std::string> ReadVersionFile(Connection& sql, const Task& task, std::int64_t number);

// A version that was pulled may be running anywhere, and one that was pinned may be wanted again.
// So neither is ever pruned.
absl::Status MarkPulled(Connection& sql, TaskId task, std::int64_t number);

// A version under evaluation. It runs until its total number of episodes reaches `episodes`, or its
// total number of failures reaches `failures`.
struct Trial {
  std::int64_t version = 0;
  std::int64_t episodes = 0;
  std::int64_t failures = 0;         // 0 once another version has beaten it
  std::int64_t episodes_before = 0;  // what it had when the evaluation began
  std::int64_t successes_before = 0;
};

// Replaces the task's trials.
absl::Status SetTrials(Connection& sql, TaskId task, const std::vector<Trial>& trials);
absl::StatusOr<std::vector<Trial>> ListTrials(Connection& sql, TaskId task);

struct SavedLearner {
  DataCursor cursor;
  Coverage coverage;
};

absl::Status SaveLearner(Connection& sql, TaskId task, const SavedLearner& learner);

absl::StatusOr<SavedLearner> ReadLearner(Connection& sql, TaskId task);

// Whether the newest learned versions have seen an episode that was since discarded or relabelled.
absl::StatusOr<bool> LearnedFromRelabelled(Connection& sql, TaskId task);

}  // namespace nudge::storage

// Reading and labelling stored episodes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "domain/reports.h"
#include "domain/target.h"
#include "storage/tasks.h"

namespace nudge::storage {

using EpisodeId = std::int64_t;

// At most `count` ticks from index `first`, with their replans but without images. A damaged one
// leaves a gap.
absl::StatusOr<std::vector<Tick>> ReadTicks(Connection& sql, EpisodeId episode, std::int64_t first,
                                            std::int64_t count);

// Returns the episode's end with its labels applied. A relabelled episode gets the default reward
// of its new outcome.
absl::StatusOr<EpisodeEnd> ReadEnd(Connection& sql, EpisodeId episode);

// Those whose id starts with `prefix`, oldest first.
absl::StatusOr<std::vector<EpisodeSummary>> ListEpisodes(Connection& sql, TaskId task,
                                                         const std::string& prefix = {});

// Gives kNotFound if the task has no episode with this whole id.
absl::StatusOr<EpisodeId> FindEpisodeId(Connection& sql, TaskId task, const std::string& uid);

// Those numbered from `first` to `last`, in order.
absl::StatusOr<std::vector<EpisodeSummary>> ListEpisodesByNumber(Connection& sql, TaskId task,
                                                                 std::int64_t first,
                                                                 std::int64_t last);

// Exactly one of the two is set.
struct Label {
  std::optional<Outcome> outcome;
  std::optional<bool> discarded;
};

// A label that the episode already has changes nothing.
absl::Status AddLabel(Connection& sql, TaskId task, const std::string& uid, const Label& label);

// One that has not ended and is not abandoned.
struct RunningEpisode {
  EpisodeId id = 0;
  TaskId task = 0;
  std::string robot;
  std::int64_t length = 0;
  std::int64_t silent_seconds = 0;
};

absl::StatusOr<std::vector<RunningEpisode>> ListRunning(Connection& sql);

// What the console shows of an open episode's robot.
struct RobotActivity {
  std::string robot;
  Control control = Control::kPolicy;  // of its newest tick
  std::int64_t version = -1;
  std::int64_t ticks = 0;
  std::int64_t missing_ticks = 0;
  std::int64_t silent_seconds = 0;
  bool abandoned = false;
};

absl::StatusOr<RobotActivity> ReadActivity(Connection& sql, EpisodeId episode);

// Lets inversion cut the episode's last windows, as if it had ended. The episode stays open, so it
// does not count towards any version's success rate, and its next tick undoes this. Does nothing if
// the episode has grown since it was listed.
absl::Status Abandon(Connection& sql, const RunningEpisode& episode);

// Fills in the counts of episodes, ticks and targets, and the bytes on disk.
absl::Status CountEpisodes(Connection& sql, TaskId task, SessionStatus& status);

}  // namespace nudge::storage

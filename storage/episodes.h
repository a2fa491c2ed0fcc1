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

// At most `count` ticks from index `first`, with their replans but without images.
absl::StatusOr<std::vector<Tick>> ReadTicks(Connection& sql, EpisodeId episode, std::int64_t first,
                                            std::int64_t count);
absl::StatusOr<std::vector<Image>> ReadImages(Connection& sql, EpisodeId episode,
                                              std::int64_t tick);

// As relabelled. A relabelled episode gets the default reward of its new outcome.
absl::StatusOr<EpisodeEnd> ReadEnd(Connection& sql, EpisodeId episode);

// The episode's ticks from index `first`, until they fill `bytes`, and after the last its end.
absl::StatusOr<std::vector<Record>> ReadPage(Connection& sql, TaskId task, const std::string& uid,
                                             std::int64_t first, bool images, std::size_t bytes);

// Those whose id starts with `prefix`, oldest first.
absl::StatusOr<std::vector<EpisodeSummary>> ListEpisodes(Connection& sql, TaskId task,
                                                         const std::string& prefix = {});

// Exactly one of the two is set.
struct Label {
  std::optional<Outcome> outcome;
  std::optional<bool> discarded;
};

absl::Status AddLabel(Connection& sql, TaskId task, const std::string& uid, const Label& label);

// Fills in the counts of episodes, ticks and targets.
absl::Status CountEpisodes(Connection& sql, TaskId task, SessionStatus& status);

}  // namespace nudge::storage

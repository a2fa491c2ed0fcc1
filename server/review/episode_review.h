// Looking back at one episode. All of it blocks.
#pragma once

#include "server/tasks/task.h"
#include "storage/database.h"
#include "storage/episodes.h"

namespace nudge {

// By its number, its id, or a start of its id that no other has.
absl::StatusOr<EpisodeSummary> FindEpisode(storage::Connection& sql, const Task& task,
                                           const std::string& name);

absl::StatusOr<EpisodeDetail> DetailEpisode(storage::Connection& sql, const Task& task,
                                            const std::string& name);

// Decodes the next few chunks, as background work that gives way to robots. Chunks follow each
// other where the episode has the observations, and a takeover always starts a new one.
absl::StatusOr<Comparison> CompareActions(storage::Database& database, const Task& task,
                                          const ComparisonRequest& request);

}  // namespace nudge

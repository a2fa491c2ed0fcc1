// Inspecting one stored episode. Every function blocks.
#pragma once

#include "server/tasks/task.h"
#include "storage/database.h"
#include "storage/episodes.h"

namespace nudge {

// `name` is the episode's number, its id, or a unique prefix of its id.
absl::StatusOr<EpisodeSummary> FindEpisode(storage::Connection& sql, const Task& task,
                                           const std::string& name);

absl::StatusOr<EpisodeDetail> DetailEpisode(storage::Connection& sql, const Task& task,
                                            const std::string& name);

// Decodes the next few chunks with zero noise and with the requested version, at a lower priority
// than robots' requests. Chunks are consecutive wherever the episode has the observations, and a
// takeover always starts a new one.
absl::StatusOr<Comparison> CompareActions(storage::Database& database, const Task& task,
                                          const ComparisonRequest& request);

}  // namespace nudge

// All that is ever deleted. Each step is small, so that ticks' commits get their turns in between.
#pragma once

#include <vector>

#include "storage/episodes.h"

namespace nudge::storage {

// From its commit on, the task is gone for every other query and its name is free. Refused during
// a session.
absl::Status MarkDeleted(Connection& sql, const Task& task);

// Those that are marked but still have rows, newest first, so that a fork comes before its source.
absl::StatusOr<std::vector<TaskId>> ListDeleted(Connection& sql);

// Deletes some rows of a marked task, and says whether there may be more to delete now. Pictures
// that a fork shares stay until that is deleted too.
absl::StatusOr<bool> PurgeSome(Connection& sql, TaskId task);

// A version or an episode is *old* once it is both this many days old and not among this many of
// its task's newest.
inline constexpr int kKeptDays = 30;
inline constexpr int kKeptNewest = 100;

// A busy day makes over a thousand versions, so one is also old once the newer ones fill this much.
// Versions from before schema 4, which have no fit, keep their days.
inline constexpr std::int64_t kKeptVersionBytes = 128 << 20;

// In order, the old ones that have weights and are not pinned, pulled or under evaluation.
absl::StatusOr<std::vector<std::int64_t>> ListOldVersions(Connection& sql, TaskId task);

// Keeps the row. Does nothing if it has been pinned, pulled or put under evaluation since.
absl::Status PruneWeights(Connection& sql, TaskId task, std::int64_t version);

// Those that have images, no takeover, no fork, and no noise that is still to be found from them.
absl::StatusOr<std::vector<EpisodeId>> ListOldUnaidedEpisodes(Connection& sql, TaskId task);

// Deletes some images of such an episode, and says whether any may be left.
absl::StatusOr<bool> PruneSomeImages(Connection& sql, TaskId task, EpisodeId episode);

}  // namespace nudge::storage

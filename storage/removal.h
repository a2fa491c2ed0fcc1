// Deleting tasks and pruning old data. Each step is small, so that robots' uploads can be committed
// in between.
#pragma once

#include <vector>

#include "storage/episodes.h"

namespace nudge::storage {

// Once this is committed, no other query sees the task and its name can be reused. Refused during a
// session.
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

// A busy day can produce over a thousand versions, so a version is also old once the newer ones
// take up this much space. This does not apply to versions from before schema 4, which have no fit.
inline constexpr std::int64_t kKeptVersionBytes = 128 << 20;

// In order, the old ones that have weights and are not pinned, pulled or under evaluation.
absl::StatusOr<std::vector<std::int64_t>> ListOldVersions(Connection& sql, TaskId task);

// Keeps the row. Does nothing if it has been pinned, pulled or put under evaluation since.
absl::Status PruneWeights(Connection& sql, TaskId task, std::int64_t version);

// Lists the old episodes whose images can be deleted: they have no takeover, no fork shares them,
// and inversion no longer needs them.
absl::StatusOr<std::vector<EpisodeId>> ListOldUnaidedEpisodes(Connection& sql, TaskId task);

// Deletes some images of such an episode, and says whether any may be left.
absl::StatusOr<bool> PruneSomeImages(Connection& sql, TaskId task, EpisodeId episode);

}  // namespace nudge::storage

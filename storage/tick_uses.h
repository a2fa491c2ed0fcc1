// Records how each takeover tick was used, or why it was not.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "storage/episodes.h"

namespace nudge::storage {

// By tick. A tick with no use of its own lies within an earlier window, and shares the use of the
// tick before it.
using TickUses = std::map<std::int64_t, std::optional<TickUse>>;

// Replaces any that these ticks had. A failure of the policy marks the episode for InvertAgain.
absl::Status SaveUses(Connection& sql, EpisodeId episode, const TickUses& uses);

// Call this once the episode's first `length` ticks are cut. A takeover tick that still has no use
// could not be read, and is counted as unusable.
absl::Status CountUnreadTicks(Connection& sql, EpisodeId episode, std::int64_t length);

absl::StatusOr<std::map<std::int64_t, TickUse>> ReadUses(Connection& sql, EpisodeId episode);

absl::StatusOr<PedalCounts> CountUses(Connection& sql, TaskId task, std::int64_t human_ticks);

// Ticks of one episode that were resampled, or left out of training because something was wrong.
struct TroubledTicks {
  std::int64_t episode = 0;  // its number
  std::int64_t human_ticks = 0;
  TickUse use = TickUse::kUnusable;
  std::int64_t count = 0;
};

// Of the task's `newest` episodes and of any on which the policy failed, newest first. Discarded
// episodes are left out.
absl::StatusOr<std::vector<TroubledTicks>> ListTroubledTicks(Connection& sql, TaskId task,
                                                             int newest);

}  // namespace nudge::storage

// Copying a task's episodes to a task of another policy, in steps that are each a short commit.
#pragma once

#include "storage/episodes.h"

namespace nudge::storage {

// Adds a task that no other query sees until FinishFork.
absl::StatusOr<TaskId> BeginFork(Connection& sql, Task task);

// Copies the first episode of `from` whose number is above `after`, with its labels. Returns that
// number, or 0 if there is none. The copy shares the original's images. It has no replans, so it
// counts towards no version's success rate. An episode that is still open is copied as aborted.
absl::StatusOr<std::int64_t> CopyNextEpisode(Connection& sql, TaskId from, TaskId to,
                                             std::int64_t after);

absl::Status FinishFork(Connection& sql, const Task& task);

// Marks every fork that was not finished as deleted. None may be under way.
absl::Status AbandonForks(Connection& sql);

}  // namespace nudge::storage

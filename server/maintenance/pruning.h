// Giving space back. Both block, and write in short commits between those of the robots.
#pragma once

#include <functional>

#include "server/registry/task_registry.h"

namespace nudge {

// Takes what is old (storage/removal.h) and of no further use: the images of episodes with no
// takeover, and the weights of learned versions that a newer neighbour stands for.
absl::Status Prune(storage::Database& database, const Task& task,
                   const std::function<bool()>& cancelled);

// Removes the rows of a task that is marked as deleted.
absl::Status Purge(storage::Database& database, storage::TaskId task,
                   const std::function<bool()>& cancelled);

}  // namespace nudge

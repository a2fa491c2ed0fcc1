// Giving space back. All block, and write in short commits between those of the robots.
#pragma once

#include <functional>

#include "server/registry/task_registry.h"

namespace nudge {

// These take what is old (storage/removal.h) and of no further use: the weights of learned versions
// that a newer neighbour stands for, and the images of episodes with no takeover.
absl::Status PruneVersions(storage::Database& database, const Task& task,
                           const std::function<bool()>& cancelled);
absl::Status PruneImages(storage::Database& database, const Task& task,
                         const std::function<bool()>& cancelled);

// Removes the rows of the tasks that are marked as deleted.
absl::Status PurgeDeleted(storage::Database& database, const std::function<bool()>& cancelled);

}  // namespace nudge

// Frees disk space. Every function blocks, and writes in short commits so that robots' uploads are
// not held up.
#pragma once

#include <functional>

#include "server/registry/task_registry.h"

namespace nudge {

// These delete data that is old (see storage/removal.h) and no longer needed: the weights of
// learned versions that are neither the newest nor among the best, and the images of episodes with
// no takeover.
absl::Status PruneVersions(storage::Database& database, const Task& task,
                           const std::function<bool()>& cancelled);
absl::Status PruneImages(storage::Database& database, const Task& task,
                         const std::function<bool()>& cancelled);

// Removes the rows of the tasks that are marked as deleted.
absl::Status PurgeDeleted(storage::Database& database, const std::function<bool()>& cancelled);

}  // namespace nudge

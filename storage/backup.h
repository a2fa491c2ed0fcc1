// Backing up a live database, and preparing a restored one for use.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>

#include "storage/database.h"

namespace nudge::storage {

// Copies one snapshot to a self-contained file, and returns it open for reading and already
// unlinked. The copy is made in the data folder, so that a slow reader does not make the
// write-ahead log grow. It is refused if it would nearly fill that disk. Writes continue meanwhile.
// Only one call may run at a time.
absl::StatusOr<std::ifstream> CopyDatabase(Database& database,
                                           const std::function<bool()>& cancelled);

// Call this before opening `file`. If it is a backup that no server has opened yet, this renames
// any write-ahead log left by the database that it replaced, and fails if the backup is damaged.
absl::Status PrepareIfRestored(const std::filesystem::path& file);

}  // namespace nudge::storage

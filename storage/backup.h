// Making a backup of a live database, and taking one into use.
#pragma once

#include <filesystem>
#include <fstream>
#include <functional>

#include "storage/database.h"

namespace nudge::storage {

// One snapshot as a file that stands alone, open for reading and already without a name. It is
// made in the data folder, so that a slow reader does not make the write-ahead log grow, and is
// refused if it would nearly fill that disk. Writes go on meanwhile. One call at a time.
absl::StatusOr<std::ifstream> CopyDatabase(Database& database,
                                           const std::function<bool()>& cancelled);

// Call it before `file` is opened. If that is a backup which no server has opened yet, sets aside
// the write-ahead log of the database that it replaced, and refuses it if it is damaged.
absl::Status PrepareIfRestored(const std::filesystem::path& file);

}  // namespace nudge::storage

#pragma once

#include <filesystem>

#include "absl/status/status.h"

namespace nudge::storage {

// Makes `folder` the data folder of a backup. It must have no database: nothing is ever replaced.
absl::Status Restore(const std::filesystem::path& backup, const std::filesystem::path& folder);

}  // namespace nudge::storage

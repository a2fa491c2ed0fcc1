#pragma once

#include <filesystem>

namespace nudge::cli {

// Makes `folder` the data folder of a backup. It must have no database: nothing is ever replaced.
// Throws Error.
void Restore(const std::filesystem::path& backup, const std::filesystem::path& folder);

}  // namespace nudge::cli

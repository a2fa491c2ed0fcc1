#pragma once

#include <filesystem>

#include "policy/policy.h"

namespace nudge {

// `nudge-server invert`: from `state` and `actions` to `noise`, `error` and `calls`. Returns one
// line that sums up the result.
absl::StatusOr<std::string> InvertFile(const Policy& policy, const std::filesystem::path& input,
                                       const std::filesystem::path& output,
                                       const InversionOptions& options);

}  // namespace nudge

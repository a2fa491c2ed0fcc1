#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace nudge {

// Refuses a file that every user can access. Its group may read it, since that is how systemd and
// Kubernetes give a secret to a service.
absl::StatusOr<std::string> ReadSecretFile(const std::filesystem::path& path);

// Makes a file that only its owner can read at any moment. Refuses to replace one.
absl::Status CreateSecretFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace nudge

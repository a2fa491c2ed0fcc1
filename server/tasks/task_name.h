#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace nudge {

// The form in which a new task's name is stored, and by which names are compared: Unicode's NFC,
// with no spaces or invisible characters around it. Keyboards and file systems differ in both.
absl::StatusOr<std::string> NormalTaskName(const std::string& name);

}  // namespace nudge

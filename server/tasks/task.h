#pragma once

#include "policy/policy.h"
#include "storage/tasks.h"

namespace nudge {

// A stored task with its policy. It never changes, and lives as long as the registry even if it is
// deleted.
struct Task : storage::Task {
  // An error that says how to fix it, if the server was started without that policy.
  absl::StatusOr<const Policy*> served;
};

}  // namespace nudge

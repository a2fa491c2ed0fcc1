// What is known of a task's policy when the server does not have its bundle.
#pragma once

#include "server/tasks/task.h"

namespace nudge {

// The text that storage keeps.
std::string Describe(const PolicySpec& policy);

// Returns the spec of the task's policy. If the server does not have that policy, only the name,
// fingerprint, joints, cameras and rate are set. A task that was last served before schema 4 has
// only the name and fingerprint.
absl::StatusOr<PolicySpec> KnownPolicy(storage::Connection& sql, const Task& task);

// Refuses a policy that cannot learn from the task's episodes, and names the difference.
absl::Status CheckSameRobot(storage::Connection& sql, const Task& task, const PolicySpec& policy);

}  // namespace nudge

// What is known of a task's policy when the server does not have its bundle.
#pragma once

#include "server/tasks/task.h"

namespace nudge {

// The text that storage keeps.
std::string Describe(const PolicySpec& policy);

// The served policy's spec. Without it there are only the name, the fingerprint, the joints, the
// cameras and the rate. A task that was last served before schema 4 has not even the last three.
absl::StatusOr<PolicySpec> KnownPolicy(storage::Connection& sql, const Task& task);

// Refuses a policy that cannot learn from the task's episodes, and names the difference.
absl::Status CheckSameRobot(storage::Connection& sql, const Task& task, const PolicySpec& policy);

}  // namespace nudge

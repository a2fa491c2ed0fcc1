// Adding versions. Both run in the writer's transaction, which is what makes numbers unique.
#pragma once

#include "domain/policy_spec.h"
#include "domain/reports.h"
#include "domain/tensor_file.h"
#include "storage/tasks.h"

namespace nudge {

// Stores `tensors` as the task's next version, and returns its number. `about` gives its origin,
// its parent and how much data it was trained on.
absl::StatusOr<std::int64_t> AddNextVersion(storage::Connection& sql, const storage::Task& task,
                                            const PolicySpec& policy, const TensorFile& tensors,
                                            VersionSummary about);

// Returns the number of the zero-noise version, and creates that version if there is none.
absl::StatusOr<std::int64_t> ZeroNoiseVersion(storage::Connection& sql, const storage::Task& task,
                                              const PolicySpec& policy);

}  // namespace nudge

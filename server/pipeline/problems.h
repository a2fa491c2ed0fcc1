#pragma once

#include <string>
#include <vector>

#include "storage/tasks.h"

namespace nudge {

// Why the task's corrections are not reaching its robots, as far as the database shows: learning is
// `stuck` (empty if it is not) or far behind, an actor is withheld, or ticks could not be taught.
// Each line names an episode, and the most pressing is first.
absl::StatusOr<std::vector<std::string>> ListLearningProblems(storage::Connection& sql,
                                                              storage::TaskId task,
                                                              const std::string& stuck);

}  // namespace nudge

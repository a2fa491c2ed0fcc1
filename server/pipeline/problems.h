#pragma once

#include <string>
#include <vector>

#include "storage/tasks.h"

namespace nudge {

// Lists the reasons, as far as the database shows them, why the task's corrections are not reaching
// its robots: learning is `stuck` (empty if it is not) or far behind, an actor is withheld, or
// ticks could not be used for training. Each line names an episode, and the most urgent comes
// first.
absl::StatusOr<std::vector<std::string>> ListLearningProblems(storage::Connection& sql,
                                                              storage::TaskId task,
                                                              const std::string& stuck);

}  // namespace nudge

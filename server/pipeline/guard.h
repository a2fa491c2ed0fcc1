#pragma once

#include "actor/actor.h"
#include "server/registry/task_registry.h"

namespace nudge {

// Decodes the actor's mean noise on the task's newest held-out corrections. A chunk is wild if it
// is two scaled units from the correction, and ten times worse than zero noise's.
//
// Gives the reason to withhold the actor if more than one in twenty are wild, else an empty text.
// One wild chunk among eight or more is taken for an outlier.
absl::StatusOr<std::string> ReasonToWithhold(storage::Database& database, const Task& task,
                                             const Policy& policy, const Actor& actor);

}  // namespace nudge

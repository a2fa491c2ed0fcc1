#pragma once

#include "actor/actor.h"
#include "server/roster.h"

namespace nudge {

// Decodes the actor's mean noise on the task's newest held-out corrections, and says whether more
// than one in twenty come out wild: off by two scaled units, and ten times worse than zero noise.
absl::StatusOr<bool> DecodesWildly(storage::Database& database, const Task& task,
                                   const Policy& policy, const Actor& actor);

}  // namespace nudge

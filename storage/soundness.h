// The rules of domain/validation.h once more, for rows that may have been damaged since they were
// stored. Queries pass over those that fail, so nothing above storage meets one.
#pragma once

#include "domain/target.h"
#include "storage/tasks.h"

namespace nudge::storage {

absl::Status CheckStored(const Tick& tick, const Shapes& shapes);
absl::Status CheckStored(const EpisodeEnd& end, const Shapes& shapes);
absl::Status CheckStored(const NoiseTarget& target, const Shapes& shapes);

}  // namespace nudge::storage

// Applies the rules of domain/validation.h again to rows that may have been damaged since they were
// stored. Queries skip the rows that fail, so code outside storage never sees them.
#pragma once

#include "domain/target.h"
#include "storage/tasks.h"

namespace nudge::storage {

absl::Status CheckStored(const Tick& tick, const Shapes& shapes);
absl::Status CheckStored(const EpisodeEnd& end, const Shapes& shapes);
absl::Status CheckStored(const NoiseTarget& target, const Shapes& shapes);

}  // namespace nudge::storage

// Choosing among versions by their outcomes. Every list is a task's versions, oldest first.
#pragma once

#include <optional>
#include <span>

#include "domain/reports.h"

namespace nudge {

// Fills in each version's 95% Wilson interval of unaided success.
void AddIntervals(std::span<VersionSummary> versions);

// The version with the highest lower bound, the newest among equals. Empty if none has ever
// succeeded unaided. The intervals must be filled in.
std::optional<std::int64_t> BestEvidenced(std::span<const VersionSummary> versions);

}  // namespace nudge

#pragma once

#include <optional>

#include "domain/policy_spec.h"
#include "storage/episodes.h"

namespace nudge {

// A stored tick's observation as the policy takes it: with its images, and with as much of its
// history as was stored whole. Empty if one of its own images is missing.
absl::StatusOr<std::optional<Observation>> ReadObservation(storage::Connection& sql,
                                                           storage::EpisodeId episode,
                                                           const Tick& tick,
                                                           const PolicySpec& policy);

}  // namespace nudge

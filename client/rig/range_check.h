// Catches a robot whose units are not those that its policy was trained in, before it moves.
//
// A value is compared with the bundle's `training_range`. A bundle without one gets a much wider
// estimate from its `scaling` or `limits`, which still tells degrees from radians. Grippers are
// left out, since they keep their own units and may be opened wider than they ever were.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "policy/bundle.h"

namespace nudge {

// Refuses a state with a joint far outside its range, and names the likely cause.
absl::Status CheckStartingPose(const Bundle& bundle, std::span<const float> state);

// The same for the policy's first action, which was planned in `state`.
absl::Status CheckFirstAction(const Bundle& bundle, std::span<const float> state,
                              std::span<const float> action);

// For a LeRobot follower with the setting `use_degrees`. Degrees and its other units, -100 to 100,
// are too alike for one pose to tell them apart, but only the latter stop at exactly ±100.
absl::Status CheckUseDegrees(const Bundle& bundle, bool use_degrees);

}  // namespace nudge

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

// Checks a LeRobot follower's `use_degrees` setting. One pose cannot distinguish degrees from
// LeRobot's normalised units of -100 to 100, but only a normalised training range stops at exactly
// ±100.
absl::Status CheckUseDegrees(const Bundle& bundle, bool use_degrees);

}  // namespace nudge

#pragma once

#include "absl/status/statusor.h"
#include "policy/bundle.h"
#include "policy/policy.h"

namespace nudge {

// A small state policy whose velocity is an MLP of (flat chunk, state, t). Needs no LibTorch.
absl::StatusOr<Policy> LoadMlpPolicy(Bundle bundle);

}  // namespace nudge

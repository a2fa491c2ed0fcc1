#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "policy/bundle.h"
#include "policy/policy.h"

namespace nudge {

// Refuses anything but "cpu", or a "cuda" or "cuda:N" that this LibTorch can reach.
absl::Status CheckDevice(const std::string& device);

// A state policy whose velocity is an AOTInductor package, as `nudge.export` writes it, from
// x [batch, horizon, noise_width], state [batch, state_size] and t [batch].
//
// The package is native code, so load only what you would run. One that was compiled for another
// device, processor or torch version is refused; aoti_package.h has the checks.
absl::StatusOr<Policy> LoadAotiPolicy(Bundle bundle, const std::string& device = "cpu");

}  // namespace nudge

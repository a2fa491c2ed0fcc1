// A bumped camera or a slipped encoder makes a policy fail in the same way in every layout. It
// still knows the task, and would do it if it saw the state s + δ. A few takeovers are enough to
// find that δ, long before they cover the layouts:
//
//   minimise over u:  mean Σ ρ(policy(s + unit·u) − wanted) + λ (‖u‖₁ + ‖u‖²),   ρ(r) = log(1 + r²)
//
// ρ lets go of the recoveries that the policy knows at no offset, and ‖u‖₁ leaves most features
// alone. It takes Gauss-Newton steps with finite differences, so it needs no gradient.
#pragma once

#include "actor/learning/examples.h"
#include "actor/learning/state_policy.h"

namespace nudge {

// δ, or an undefined tensor if none explains the examples. `deviation` is each feature's.
at::Tensor FitOffset(const StatePolicy& policy, const WeightedExamples& examples,
                     const at::Tensor& deviation, const LearnerOptions& options,
                     at::Generator& random);

}  // namespace nudge

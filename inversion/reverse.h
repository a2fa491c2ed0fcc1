// Running a sampler backwards. A step is y = x + Δ(x), so each x is the fixed point of
// x ← y − Δ(x). Rows of the result may be anything, NaN included.
#pragma once

#include <span>

#include "inversion/options.h"
#include "inversion/velocity_field.h"

namespace nudge {

// Exactly `iterations` of those for each step, from x = y.
absl::StatusOr<Matrix> ReversePlainly(const Sampler& sampler, VelocityField& field, Matrix y,
                                      int iterations);

// Accelerated, and each row stops when its residual's RMS is under `tolerance` or stops falling.
//
// With `skipped` above zero, that many last steps are not solved but taken to be on the straight
// line from zero noise. A forward pass then has those steps to pull the chunk to one that the
// policy can produce.
absl::StatusOr<Matrix> Reverse(const Sampler& sampler, VelocityField& field,
                               std::span<const int> contexts, Matrix y, float tolerance,
                               int skipped = 0);

}  // namespace nudge

// Running a sampler backwards. A step is y = x + Δ(x), so each x is the fixed point of
// x ← y − Δ(x). Rows of the result may be anything, NaN included.
#pragma once

#include <span>

#include "inversion/options.h"
#include "inversion/velocity_field.h"

namespace nudge {

// Runs exactly `iterations` fixed-point iterations for each step, from x = y. It diverges where Δ
// is not a contraction.
absl::StatusOr<Matrix> ReversePlainly(const Sampler& sampler, VelocityField& field, Matrix y,
                                      int iterations);

// Uses Anderson acceleration. Each row stops when its residual's RMS is under `tolerance` or stops
// falling.
//
// If `skipped` is above zero, that many of the last steps are not solved, but assumed to lie on the
// straight line from zero noise. In a decode, those steps then pull the chunk to one that the
// policy can produce.
absl::StatusOr<Matrix> Reverse(const Sampler& sampler, VelocityField& field,
                               std::span<const int> contexts, Matrix y, float tolerance,
                               int skipped = 0);

}  // namespace nudge

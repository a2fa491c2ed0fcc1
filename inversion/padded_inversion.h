#pragma once

#include "inversion/invert.h"

namespace nudge {

// Inverts chunks whose rows are `width` columns of actions and then padding, to `noise_width`.
// The problem has the real columns only; the result's noise is wide, with the padding that an
// actor emits (domain/padding_noise.h).
//
// So the padding is known at the noise end and free at the action end. Aiming it at zero fails,
// since policies leave it out of their loss and it flows anywhere. Instead a decode records its
// path, the real columns are solved with the padding held on that path, and the next decode both
// measures the error and records a better path. Rows that still gain go round again.
absl::StatusOr<Inversion> InvertPadded(const Sampler& sampler, VelocityField& field,
                                       const InversionProblem& problem, int width, int noise_width,
                                       const InversionOptions& options);

}  // namespace nudge

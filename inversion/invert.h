#pragma once

#include <functional>
#include <vector>

#include "inversion/options.h"
#include "inversion/velocity_field.h"

namespace nudge {

// Row i is solved under context i. Both matrices have one shape.
struct InversionProblem {
  Matrix actions;  // in the policy's own space
  Matrix mask;     // 1 where the error counts, 0 elsewhere; empty means everywhere
};

struct Inversion {
  Matrix noise;              // always finite and within kNoiseBound
  std::vector<float> error;  // masked MSE of a full decode of that noise; always finite
  std::vector<int> calls;    // velocity evaluations, without that one decode
};

// The noise that `sampler` turns into the given actions, or into the nearest that were found. The
// default solver runs the sampler backwards (reverse.h), compares with zero noise, and rescues the
// rows that are still off.
//
// A row that does not converge is a result with a large error. Only the field can fail.
absl::StatusOr<Inversion> Invert(const Sampler& sampler, VelocityField& field,
                                 const InversionProblem& problem, const InversionOptions& options);

// From a row of noise for each of these contexts to its chunk.
using Decoder = std::function<absl::StatusOr<Matrix>(std::span<const int>, const Matrix&)>;

// The same for a `field` that only approximates the policy, and that becomes more accurate with
// each call of the exact `decode`. A row is solved again for as long as that lowers its error.
absl::StatusOr<Inversion> InvertApproximated(const Sampler& sampler, VelocityField& field,
                                             const Decoder& decode, const InversionProblem& problem,
                                             const InversionOptions& options);

}  // namespace nudge

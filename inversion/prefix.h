// Prefix inversion: noise whose chunk begins with actions that are already committed.
#pragma once

#include <functional>

#include "inversion/options.h"
#include "inversion/prefix_options.h"
#include "inversion/velocity_field.h"

namespace nudge {

// One chunk, under context 0.
struct PrefixProblem {
  Matrix draw;    // [horizon, noise_width]
  Matrix prefix;  // [d, actions], in the policy's own space, with d < horizon

  // Optional: a faster way than the field's steps to decode one flat row of noise.
  std::function<absl::StatusOr<Matrix>(const Matrix&)> decode;
};

struct PrefixSolution {
  Matrix noise;   // the draw, with its first d rows replaced
  Matrix chunk;   // the plain decode of that noise, with no row overwritten
  float gap = 0;  // RMS of (the chunk's first d rows − the prefix)
  int calls = 0;  // velocity evaluations, decodes included
  bool fell_back = false;
};

// Only the first d rows of noise change. The later rows are known at the start of the flow, as
// noise, and the first rows at its end, as the prefix. The default solver integrates each part from
// the end at which it is known:
//
//   1. Backwards, it estimates the first rows' path in a few calls, with the later rows guessed.
//   2. Forwards, it integrates the later rows, with the first rows held on that path.
//   3. Backwards, it solves each step for the first rows, with the later rows held on their path.
//   4. It decodes the resulting noise.
//
// If a decode takes N calls, that takes at most 3N. If the gap is over `max_gap`, the unchanged
// draw is decoded too, the nearer of the two is kept, and `fell_back` is set. The published solver
// falls back only if its result is not finite. A midpoint step is nearly its own inverse, so with
// that sampler the published solver can be as accurate as the default.
absl::StatusOr<PrefixSolution> InvertPrefix(const Sampler& sampler, VelocityField& field,
                                            const PrefixProblem& problem,
                                            const PrefixOptions& options);

}  // namespace nudge

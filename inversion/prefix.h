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
  Matrix noise;   // the draw, but for its first d rows
  Matrix chunk;   // the plain decode of that noise, with no row overwritten
  float gap = 0;  // RMS of (the chunk's first d rows − the prefix)
  int calls = 0;  // velocity evaluations, decodes included
  bool fell_back = false;
};

// The later rows' noise is known at the start of the flow and the prefix at its end. The default
// solver takes each from its own end:
//
//   1. Backwards, it sketches the first rows' path in a few calls, with the later ones guessed.
//   2. Forwards, it flows the later rows, with the first held on that path.
//   3. Backwards, it solves each step for the first rows alone, with the later ones on theirs.
//   4. It decodes.
//
// That is at most 3N calls for a decode of N. If the gap is over `max_gap`, the draw is decoded
// too, the nearer of the two is kept, and `fell_back` is set. The published solver does that only
// for a result that is not finite.
absl::StatusOr<PrefixSolution> InvertPrefix(const Sampler& sampler, VelocityField& field,
                                            const PrefixProblem& problem,
                                            const PrefixOptions& options);

}  // namespace nudge

// Says what noise is wanted at any state.
//
// A network fitted straight to a few takeovers does anything between them. Kernel regression does
// not, and far from every example it gives zero noise. So it teaches the actor, at many more states
// than were seen.
#pragma once

#include "actor/learning/examples.h"

namespace nudge {

class Teacher {
 public:
  explicit Teacher(const WeightedExamples& examples);

  // From now on, every row of its noise is shifted to where the critics' Q is largest.
  void Improve(const Critics& critics) { shift_ = critics.FitBestShift(imitation_); }

  at::Tensor Predict(const at::Tensor& states) const;

 private:
  KernelRegression imitation_;
  std::optional<KernelRegression> shift_;
};

}  // namespace nudge

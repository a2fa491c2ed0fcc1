// The teacher gives the noise that the actor should produce at any state:
//
//   noise(s) = clip(imitation(s) + clip(shift(s), ±1.5), ±kNoiseBound)
//
// `imitation` is a kernel regression on the examples, and `shift` is the critics' u*.
//
// A network that is fitted directly to a few takeovers is unpredictable between them. Kernel
// regression interpolates smoothly, and gives zero noise far from every example. So the actor is
// trained on the teacher's output instead, at many more states than were recorded.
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

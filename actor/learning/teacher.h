// Says what noise is wanted at any state, from a few examples.
//
// A network fitted straight to a few takeovers does anything between them. Kernel ridge regression
// does not, so it teaches the actor at many more states than were seen:
//
//   z(s) = k(s, S) (K + diag(variance / weight))⁻¹ Z,   k(a, b) = exp(−‖e(a) − e(b)‖ / length)
//
// e(s) is the standardised features. If the policy does better at s + δ (offset.h), the regression
// is on the noise that it needs there, and the answers are carried back to s.
#pragma once

#include "actor/learning/examples.h"
#include "actor/learning/state_policy.h"

namespace nudge {

class Teacher {
 public:
  // `policy` may be null. It, `scaling` and `options` must outlive the teacher.
  Teacher(const WeightedExamples& examples, const StatePolicy* policy, const InputScaling& scaling,
          const LearnerOptions& options, at::Generator& random);

  at::Tensor Predict(const at::Tensor& features) const;

 private:
  at::Tensor Embed(const at::Tensor& features) const;
  at::Tensor Kernel(const at::Tensor& embedded) const;

  const StatePolicy* policy_;
  const InputScaling& scaling_;
  const LearnerOptions& options_;
  at::Tensor offset_;  // undefined if there is none
  at::Tensor centres_;
  at::Tensor centre_norms_;  // squared
  at::Tensor coefficients_;
};

}  // namespace nudge

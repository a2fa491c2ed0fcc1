// Says what noise is wanted at any state, from a few examples.
//
// A network fitted straight to a few takeovers does anything between them. Kernel ridge regression
// does not, so it teaches the actor at many more states than were seen:
//
//   z(s) = k(s, S) (K + diag(variance / weight))⁻¹ Z,   k(a, b) = exp(−‖e(a) − e(b)‖ / length)
//
// e(s) holds the standardised features. With a decoder it also holds what the policy does at s,
// so that a correction carries over to the same moment of the task in another layout.
#pragma once

#include "actor/learning/decoder.h"
#include "actor/learning/regression.h"

namespace nudge {

// Rows on the CPU: unscaled features, their noise, and a positive weight each.
struct Lessons {
  at::Tensor features;
  at::Tensor noise;
  at::Tensor weight;
};

class Teacher {
 public:
  // `decoder` may be empty. The last three arguments must outlive the teacher.
  Teacher(const Lessons& lessons, int horizon, const InputScaling& scaling, const Decoder& decoder,
          const LearnerOptions& options);

  struct Answer {
    at::Tensor noise;
    at::Tensor plain;  // what the policy does with zero noise; undefined without a decoder
  };
  Answer Ask(const at::Tensor& features) const;

  // Shrinks the noise in the rows where a little more of it would decode wildly.
  void Tame(const at::Tensor& features, Answer& answer, at::Generator& random) const;

 private:
  at::Tensor Decode(const at::Tensor& features, const at::Tensor& noise) const;
  at::Tensor Plain(const at::Tensor& features) const;
  at::Tensor Departure(const at::Tensor& features, const at::Tensor& noise,
                       const at::Tensor& plain) const;
  at::Tensor Gist(const at::Tensor& plain) const;
  at::Tensor Embed(const at::Tensor& features, const at::Tensor& plain) const;
  at::Tensor Kernel(const at::Tensor& embedded) const;

  const Lessons lessons_;
  const int horizon_;
  const InputScaling& scaling_;
  const Decoder& decoder_;
  const LearnerOptions& options_;
  at::Tensor gist_mean_;
  float gist_gain_ = 0;
  at::Tensor centres_;
  at::Tensor coefficients_;
};

}  // namespace nudge

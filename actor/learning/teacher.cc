#include "actor/learning/teacher.h"

namespace nudge {
namespace {

// People do not repeat a correction exactly, so the fit must not pass through every example. This
// is the error variance of an example of weight 1, relative to a signal variance of 1.
constexpr float kExampleVariance = 0.1f;

// The trust region: the critics move no noise further than this from what is imitated.
constexpr float kMostShift = 1.5f;

}  // namespace

Teacher::Teacher(const WeightedExamples& examples)
    : imitation_(KernelRegression::Fit(
          examples.states, examples.weight.reciprocal().mul_(kExampleVariance), examples.noise)) {}

at::Tensor Teacher::Predict(const at::Tensor& states) const {
  const at::Tensor noise = imitation_.Predict(states);
  if (shift_) {
    const at::Tensor shift = shift_->Predict(states).clamp_(-kMostShift, kMostShift);
    noise.add_(shift.repeat({1, noise.size(1) / shift.size(1)}));
  }
  return noise.clamp_(-kNoiseBound, kNoiseBound);
}

}  // namespace nudge

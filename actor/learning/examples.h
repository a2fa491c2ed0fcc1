// What the teacher learns from, and where it is asked.
#pragma once

#include "actor/learning/regression.h"

namespace nudge {

// Rows on the CPU: unscaled features, their noise, and a positive weight each.
struct WeightedExamples {
  at::Tensor features;
  at::Tensor noise;
  at::Tensor weight;
};

// The corrections, of which there must be one. If `by_return`, they are joined by the robot's own
// chunks, and both are weighted by the return that followed them.
WeightedExamples ChooseExamples(const Experience& experience, bool by_return,
                                const LearnerOptions& options, at::Generator& random);

// Features around those that were seen, in random order.
at::Tensor DrawProbes(const Experience& experience, const InputScaling& scaling,
                      const LearnerOptions& options, at::Generator& random);

}  // namespace nudge

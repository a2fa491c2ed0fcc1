// What the teacher learns from, and where it is asked.
#pragma once

#include "actor/learning/critics.h"

namespace nudge {

// Rows on the CPU: unscaled features, their noise, and a positive weight each. There may be none.
struct WeightedExamples {
  at::Tensor features;
  at::Tensor noise;
  at::Tensor weight;
};

// The corrections, of the first `imitated` that were ever added. With `critics`, which give each
// chunk an advantage A, the robot's own chunks join them and keep a correction from spreading to
// where the robot does well. The weights are
//
//   a correction    its recorded share of `execute` rows × clip(exp(2A), 0.05, 1)
//   an own chunk    2 clip(2A, 0, 1)
//
// each divided by 1 + (r / 2)⁴, where r is the RMS of its noise. So a correction is doubted only if
// it did worse than expected, and the robot imitates itself only where it did better.
WeightedExamples ChooseExamples(const Experience& experience, std::int64_t imitated,
                                const Critics* critics, const LearnerOptions& options,
                                at::Generator& random);

// Features at and around those that were seen, in random order.
at::Tensor DrawProbes(const Experience& experience, const InputScaling& scaling,
                      at::Generator& random);

}  // namespace nudge

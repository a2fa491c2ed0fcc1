// What the teacher learns from, and where it is asked.
#pragma once

#include "actor/learning/critics.h"

namespace nudge {

// States, their noise, and a positive weight each. There may be none.
struct WeightedExamples {
  at::Tensor states;
  at::Tensor noise;
  at::Tensor weight;
};

// The corrections up to the one whose id is `last`. With `critics`, which give each
// chunk an advantage A, the robot's own chunks join them and keep a correction from spreading to
// where the robot does well. The weights are
//
//   a correction    its recorded share of `execute` rows × clip(exp(2A), 0.05, 3)
//   an own chunk    2 clip(2A, 0, 1)
//
// each divided by 1 + (r / 2)⁴, where r is the RMS of its noise. So a correction that did better
// than expected outweighs one that did worse, and the robot imitates itself only where it did
// better.
WeightedExamples ChooseExamples(const Experience& experience, const Embedding& embedding,
                                std::int64_t last, const Critics* critics,
                                const LearnerOptions& options, at::Generator& random);

// As many states of corrections as of executed chunks, with more of the newest of each.
at::Tensor SampleStates(const Experience& experience, const Embedding& embedding,
                        at::Generator& random);

}  // namespace nudge

#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "actor/learning/experience.h"
#include "domain/reports.h"
#include "domain/tensor_file.h"

namespace nudge {

// Makes LibTorch compute on the calling thread alone. Its own pool spins, and would take the cores
// that robots' streams need. Call it on each thread that uses LibTorch.
void UseOneTorchThread();

// Returns the data that the round after `last` should learn from, or nothing if `schedule` allows
// no new data. The first corrections get a round of supervised fine-tuning (SFT) to themselves.
std::optional<Coverage> NextRound(const Experience& experience, Coverage last, Schedule schedule);

struct Contradictions {
  float share = 0;                     // of the newest corrections
  std::vector<std::int64_t> episodes;  // the numbers of the two that differ most, if any do
};

struct LearnedActor {
  TensorFile tensors;  // of the actor file

  // The critics' mean squared error on episodes that they were not fitted to, as a share of the
  // returns' variance. So 1 is no better than a constant. It is empty without Q-learning.
  std::optional<float> critic_loss;

  Contradictions contradictions;
};

// One round: fits the critics and the teacher, and distils the teacher into a new actor. The same
// experience always gives the same actor. LibTorch stays behind this header.
absl::StatusOr<LearnedActor> Learn(const Experience& experience, Coverage coverage,
                                   const LearnerOptions& options);

}  // namespace nudge

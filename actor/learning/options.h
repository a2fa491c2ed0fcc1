#pragma once

#include <cstddef>
#include <set>

namespace nudge {

// The parts that `./run bench learning --studies ablations` disables, one at a time.
enum class LearnerPart {
  kCritics,        // the weights of examples, and the step that improves the noise
  kOwnChunks,      // the robot's own chunks among the teacher's examples
  kActionMetric,   // the predicted action's half of the distance between states
  kOutlierWeight,  // the lower weight of examples with very large noise
};

struct LearnerOptions {
  std::set<LearnerPart> without;

  // The memory limit for the corrections, and again for the transitions. The oldest are dropped.
  std::size_t most_bytes = 64 << 20;

  // A kernel regression's time grows with the cube of its examples, so it takes no more than this.
  int most_examples = 1536;

  bool Has(LearnerPart part) const { return !without.contains(part); }
};

}  // namespace nudge

#pragma once

#include <cstdint>
#include <set>
#include <string>

namespace nudge {

// What `./run bench learning --studies ablations` leaves out, one at a time.
enum class LearnerPart {
  kCritics,        // the weights of examples, and the step that improves the noise
  kOwnChunks,      // the robot's own chunks among the teacher's examples
  kActionMetric,   // the predicted action's half of the distance between states
  kOutlierWeight,  // the lower weight of huge noise
};

struct LearnerOptions {
  // As LibTorch names it, such as "cpu" or "cuda:0".
  std::string device = "cpu";

  // Lets the hidden layers compute in bfloat16 where the processor has it.
  bool mixed_precision = true;

  std::set<LearnerPart> without;

  // The corrections and the transitions in memory each stay below this, by losing their oldest.
  std::size_t most_bytes = 96 << 20;

  // A kernel regression's time grows with the cube of its examples, so it takes no more than this.
  int most_examples = 1536;

  // A round's updates of the actor grow with its new corrections, from the least to the most.
  int min_updates = 300;
  int max_updates = 4000;
  float actor_rate = 4e-3f;

  std::uint64_t seed = 1;

  bool Has(LearnerPart part) const { return !without.contains(part); }
};

}  // namespace nudge

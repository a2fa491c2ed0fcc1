#pragma once

#include <span>
#include <vector>

#include "domain/policy_spec.h"
#include "domain/target.h"

namespace nudge {

// One executed chunk. Its value is reward + discount · (the value of next_features).
// The spans point into the episode.
struct Transition {
  std::span<const float> features;
  std::span<const float> noise;          // what the actor chose, before any prefix was inverted
  std::span<const float> next_features;  // empty where nothing follows, and the discount is 0
  float reward = 0;
  float discount = 0;
  int delay = 0;  // rows of the last chunk that ran in place of its first ones
  int rows = 0;   // that were executed
  Control control = Control::kPolicy;
  bool interrupted = false;  // a takeover came next
};

// A reward is discounted by `discount_per_tick` for each tick that really passed. A success or a
// failure is a true end. So is a takeover, for the chunk before it: the value that is learned is
// that of finishing unaided. A time-out or an abort bootstraps from the last features. A chunk
// whose next state is unknown, there or at a gap, is left out.
std::vector<Transition> MakeTransitions(const Episode& episode, const PolicySpec& policy,
                                        float discount_per_tick);

}  // namespace nudge

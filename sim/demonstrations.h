#pragma once

#include <cstdint>
#include <vector>

namespace nudge::sim {

// `actions[i]` is what was really sent after sensing `states[i]`.
struct Demonstration {
  std::vector<std::vector<float>> states, actions;
  bool success = false;
};

// One expert episode in World::kAsTrained, with its own start, speed, path and unsteadiness.
//
// The variety matters: a flow policy that is trained on one action per state learns to ignore its
// noise, and then the noise cannot steer it.
Demonstration Demonstrate(std::uint64_t seed);

}  // namespace nudge::sim

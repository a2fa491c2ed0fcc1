// What a robot adds to its noise while the server asks it to explore, so that the critics can tell
// which way is better.
//
// Noise that differs from row to row cancels out before the arm has moved. So one offset for each
// action is added to every row, and it drifts from one chunk to the next:
//
//   ε ← ρ ε + √(1 − ρ²) N(0, I),   noise = draw + strength · deviation · ε
#pragma once

#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "domain/policy_spec.h"

namespace nudge {

// At full strength. The mean over the rows of the policy's own N(0, I) varies about as much.
inline float ExplorationDeviation(int horizon) {
  return 1.2f / std::sqrt(static_cast<float>(horizon));
}

// For one episode.
class Exploration {
 public:
  // From 0, for none, to 1.
  explicit Exploration(float strength = 0) : strength_(strength) {}

  // The next chunk's offset for each action. It is empty at a strength of 0.
  std::vector<float> Next(const PolicySpec& policy, std::mt19937_64& random);

 private:
  float strength_;
  std::vector<float> offsets_;
};

// Adds the offsets to every row, within the bound on all noise.
std::vector<float> WithOffsets(std::vector<float> noise, std::span<const float> offsets,
                               int noise_width);

}  // namespace nudge

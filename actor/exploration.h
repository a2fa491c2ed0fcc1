// The offset that a robot adds to its noise while the server asks it to explore. The critics need
// this variation to tell in which direction the noise should move.
//
// Offsets that differ from row to row would cancel out before the arm has moved. So one offset for
// each action is added to every row, and it drifts from one chunk to the next:
//
//   ε ← ρ ε + √(1 − ρ²) N(0, I),   noise = draw + strength · deviation · ε
#pragma once

#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "domain/policy_spec.h"

namespace nudge {

// The offset's standard deviation at full strength. It is close to that of the mean over the rows
// of the policy's own N(0, I) noise, 1 / √horizon, so the policy stays near what it was trained on.
inline float ExplorationDeviation(int horizon) {
  return 1.2f / std::sqrt(static_cast<float>(horizon));
}

// For one episode.
class Exploration {
 public:
  // `strength` runs from 0, for no exploration, to 1.
  explicit Exploration(float strength = 0) : strength_(strength) {}

  // The next chunk's offset for each action. It is empty at a strength of 0.
  std::vector<float> Next(const PolicySpec& policy, std::mt19937_64& random);

 private:
  float strength_;
  std::vector<float> offsets_;
};

// Adds the offsets to every row, and clips the result to ±kNoiseBound.
std::vector<float> WithOffsets(std::vector<float> noise, std::span<const float> offsets,
                               int noise_width);

}  // namespace nudge

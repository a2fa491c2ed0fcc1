#include "actor/exploration.h"

#include <algorithm>

namespace nudge {

std::vector<float> Exploration::Next(const PolicySpec& policy, std::mt19937_64& random) {
  if (!(strength_ > 0)) return {};
  constexpr float kCorrelation = 0.7f;  // ρ: a direction lasts about three chunks
  const float kept = offsets_.empty() ? 0 : kCorrelation;
  const float deviation = std::min(strength_, 1.0f) * ExplorationDeviation(policy.horizon);
  std::normal_distribution<float> normal(0, deviation * std::sqrt(1 - kept * kept));
  offsets_.resize(policy.action_size());
  for (float& offset : offsets_) offset = kept * offset + normal(random);
  return offsets_;
}

std::vector<float> WithOffsets(std::vector<float> noise, std::span<const float> offsets,
                               int noise_width) {
  for (std::size_t first = 0; first < noise.size(); first += noise_width) {
    for (std::size_t i = 0; i < offsets.size(); ++i) {
      noise[first + i] = std::clamp(noise[first + i] + offsets[i], -kNoiseBound, kNoiseBound);
    }
  }
  return noise;
}

}  // namespace nudge

#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <vector>

#include "domain/policy_spec.h"

namespace nudge {

// The value of element `index` of a chunk's flat noise, if that element is padding. Every inverted
// target and every version except the frozen policy uses this fixed pattern, so a target decodes to
// the same actions on a robot. The pattern has mean 0 and variance 1 like random noise, because a
// policy has never seen zeros there: zeros changed π0.5's actions fifteen times as much as another
// random draw did, while the pattern changed them no more than a draw (docs/benchmarks.md).
inline float PaddingNoise(std::size_t index) {
  return static_cast<float>(std::numbers::sqrt2 * std::sin(static_cast<double>(index * index)));
}

// Writes the pattern into each of `noises`, in the padded columns whose `spread` is zero.
inline std::vector<float> WithPadding(std::vector<float> noises, std::span<const float> spread,
                                      std::size_t actions, std::size_t noise_width) {
  for (std::size_t first = 0; first < spread.size(); first += noise_width) {
    for (std::size_t index = first + actions; index < first + noise_width; ++index) {
      if (spread[index] != 0) continue;
      const float value = PaddingNoise(index);
      for (std::size_t i = index; i < noises.size(); i += spread.size()) noises[i] = value;
    }
  }
  return noises;
}

// Zero noise for `count` chunks, with that padding.
inline std::vector<float> ZeroNoise(const PolicySpec& policy, std::size_t count = 1) {
  return WithPadding(std::vector<float>(count * policy.noise_size()),
                     std::vector<float>(policy.noise_size()), policy.action_size(),
                     policy.noise_width);
}

}  // namespace nudge

#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <vector>

#include "domain/policy_spec.h"

namespace nudge {

// What stands in element `index` of a chunk's flat noise, if that is padding, for every inverted
// target and every version but the prior. It is fixed, so that a target means the same thing on a
// robot. It has the mean and variance of a draw, because a policy has never seen zeros there and
// can act quite differently on them (docs/workers.md).
inline float PaddingNoise(std::size_t index) {
  return static_cast<float>(std::numbers::sqrt2 * std::sin(static_cast<double>(index * index)));
}

// Puts it in any number of noises, wherever a column past the `actions` has no `spread`.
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

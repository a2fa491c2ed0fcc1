#pragma once

#include <functional>
#include <span>
#include <vector>

namespace nudge {

// The frozen policy, where features are all that it needs and a call is cheap. From rows of
// features and of steered noise to chunks in its scaled units; one that overflows is infinite.
using Decoder = std::function<std::vector<float>(std::span<const float> features,
                                                 std::span<const float> noise)>;

// A chunk is wild if its MSE from a sane one is over this, in the policy's scaled units.
inline constexpr float kWildError = 4;

}  // namespace nudge

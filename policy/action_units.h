#pragma once

#include <vector>

#include "policy/bundle.h"

namespace nudge {

// Whether an action had one value throughout training, so that its scale is only a placeholder.
inline bool NeverMoved(const Bundle& bundle, std::size_t action) {
  return bundle.coding.scale[action] <= 1e-6f;
}

// The size of a large move of each action, in the robot's units, against which speeds are judged.
// It is `scaling.scale`. For an unscaled action it is half the span of `limits`, or 1 without them.
inline std::vector<float> ActionUnits(const Bundle& bundle) {
  std::vector<float> units = bundle.coding.scale;
  for (std::size_t i = 0; i < bundle.action_low.size(); ++i) {
    const float half = (bundle.action_high[i] - bundle.action_low[i]) / 2;
    if (units[i] == 1 && half > 0) units[i] = half;
  }
  return units;
}

}  // namespace nudge

#pragma once

#include <functional>
#include <memory>
#include <span>

#include "inversion/options.h"

namespace nudge {

class VelocityField;

// The frozen policy, where its features are the state and a call is cheap.
struct Flow {
  Sampler sampler;

  // With a context for each row of `states`. Its velocity must not fail.
  std::function<std::unique_ptr<VelocityField>(std::span<const float> states)> field;
};

}  // namespace nudge

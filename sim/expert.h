#pragma once

#include <vector>

#include "sim/scene.h"

namespace nudge::sim {

// One way of doing the task. The defaults are the operator's; demonstrations vary them.
struct ExpertStyle {
  double speed = 0.7;       // The largest move, as an action.
  double clearance = 0.06;  // How far above its working height the hand travels, in metres.
};

// The expert's action in this state. It keeps no state and moves smoothly between its phases, so it
// can take over at any tick, and a small network can learn its actions.
std::vector<float> ExpertAction(const GroundTruth& truth, const ExpertStyle& style = {});

}  // namespace nudge::sim

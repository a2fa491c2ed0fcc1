#pragma once

#include <string>

#include "sim/scene.h"

namespace nudge::sim {

// The scene from above and from the front, in coloured half blocks of a centimetre each. It takes
// 78 columns and 21 lines of a terminal.
std::string Draw(const GroundTruth& truth);

}  // namespace nudge::sim

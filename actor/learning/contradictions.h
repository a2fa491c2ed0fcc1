#pragma once

#include "actor/learning/embedding.h"
#include "actor/learning/learner.h"

namespace nudge {

// Compares each of the newest corrections with the nearest one from another episode. They
// contradict each other if their states are close and their noise points in opposite directions, so
// that no actor could follow both.
Contradictions FindContradictions(const Experience& experience, const Embedding& embedding);

}  // namespace nudge

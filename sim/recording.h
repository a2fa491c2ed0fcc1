#pragma once

#include "domain/tensor_file.h"

namespace nudge::sim {

// The demonstrations of seeds 0 to count − 1 as an episodes file, for train_policy.py.
TensorFile RecordDemonstrations(int count);

}  // namespace nudge::sim

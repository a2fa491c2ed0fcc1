// Observations in a tensor file: `state` [M,S], and for each row and camera the bytes of a JPEG
// as `jpeg.CAMERA.ROW`. The metadata may hold an `instruction`. The observation K ticks earlier has
// the same tensors with the prefix `history.K.`, for a policy that reads it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "domain/policy_spec.h"
#include "domain/tensor_file.h"
#include "domain/tick.h"

namespace nudge {

// Refuses a file with no rows, or without one of the policy's cameras.
absl::StatusOr<std::vector<Observation>> ReadObservations(const TensorFile& file,
                                                          const PolicySpec& policy);

// Empty if there is none.
std::string InstructionOf(const TensorFile& file);

}  // namespace nudge

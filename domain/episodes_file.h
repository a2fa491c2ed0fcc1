// The episodes file that `nudge import` takes; docs/formats.md lists its tensors.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "domain/policy_spec.h"
#include "domain/tensor_file.h"
#include "domain/tick.h"

namespace nudge {

// Each episode's ticks and then its end, all checked against the policy. An episode's id comes
// from the task's name and its content, so importing it again adds nothing.
absl::StatusOr<std::vector<Record>> ReadEpisodes(const TensorFile& file, const std::string& task,
                                                 const PolicySpec& policy);

}  // namespace nudge

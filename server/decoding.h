// Trying noise on a policy, where some of it may be wild.
#pragma once

#include "actor/learning/decoder.h"
#include "policy/policy.h"

namespace nudge {

// As Policy::Decode, but a chunk that overflows is infinite and fails no other.
absl::StatusOr<std::vector<float>> DecodeEach(const Policy& policy,
                                              std::span<const Observation> observations,
                                              std::span<const float> noise,
                                              const std::string& instruction = {});

// Empty but for an `mlp` policy, since a round asks for thousands of decodes at made-up states.
// The policy must outlive it.
Decoder DecoderOf(const Policy& policy);

}  // namespace nudge

#pragma once

#include <span>
#include <vector>

namespace nudge {

// Between a robot's units and the space in which the policy flows:
//
//   coded = (action − state[relative_to] − offset) / scale
//
// with the state taken at the chunk's start. Every vector has one entry for each action.
struct ActionCoding {
  static constexpr int kAbsolute = -1;

  std::vector<int> relative_to;  // an index into the state, or kAbsolute
  std::vector<float> offset;
  std::vector<float> scale;

  // Both take one row and touch only its first entries, so the coded row may be padded.
  void Encode(std::span<const float> state, const float* action, float* coded) const;
  void Decode(std::span<const float> state, const float* coded, float* action) const;
};

}  // namespace nudge

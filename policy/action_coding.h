#pragma once

#include <limits>
#include <span>
#include <vector>

namespace nudge {

// Between a robot's units and the space in which the policy flows:
//
//   coded = (action − state[relative_to] − offset) / scale
//
// with the state taken at the chunk's start. Decoding first clips the coded value to ±`clip`.
struct ActionCoding {
  static constexpr int kAbsolute = -1;

  // One entry for each action.
  std::vector<int> relative_to;  // an index into the state, or kAbsolute
  std::vector<float> offset;
  std::vector<float> scale;

  // For a policy that scales each row of a chunk differently: [rows, actions], in place of the two
  // above. `scale` is then each action's largest, and `offset` its mean.
  std::vector<float> row_offset;
  std::vector<float> row_scale;

  float clip = std::numeric_limits<float>::infinity();

  // Both take one row and touch only its first entries, so the coded row may be padded.
  void Encode(std::span<const float> state, int row, const float* action, float* coded) const;
  void Decode(std::span<const float> state, int row, const float* coded, float* action) const;
};

}  // namespace nudge

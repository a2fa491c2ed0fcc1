#include "policy/action_coding.h"

#include <algorithm>

namespace nudge {
namespace {

float Origin(const ActionCoding& coding, std::span<const float> state, int row, std::size_t i) {
  const int anchor = coding.relative_to[i];
  const float offset = coding.row_offset.empty() ? coding.offset[i]
                                                 : coding.row_offset[row * coding.scale.size() + i];
  return offset + (anchor == ActionCoding::kAbsolute ? 0 : state[anchor]);
}

float Scale(const ActionCoding& coding, int row, std::size_t i) {
  return coding.row_scale.empty() ? coding.scale[i]
                                  : coding.row_scale[row * coding.scale.size() + i];
}

}  // namespace

void ActionCoding::Encode(std::span<const float> state, int row, const float* action,
                          float* coded) const {
  for (std::size_t i = 0; i < scale.size(); ++i) {
    coded[i] = (action[i] - Origin(*this, state, row, i)) / Scale(*this, row, i);
  }
}

void ActionCoding::Decode(std::span<const float> state, int row, const float* coded,
                          float* action) const {
  for (std::size_t i = 0; i < scale.size(); ++i) {
    action[i] =
        std::clamp(coded[i], -clip, clip) * Scale(*this, row, i) + Origin(*this, state, row, i);
  }
}

}  // namespace nudge

#include "policy/action_coding.h"

namespace nudge {
namespace {

float Origin(const ActionCoding& coding, std::span<const float> state, std::size_t i) {
  const int anchor = coding.relative_to[i];
  return coding.offset[i] + (anchor == ActionCoding::kAbsolute ? 0 : state[anchor]);
}

}  // namespace

void ActionCoding::Encode(std::span<const float> state, const float* action, float* coded) const {
  for (std::size_t i = 0; i < scale.size(); ++i) {
    coded[i] = (action[i] - Origin(*this, state, i)) / scale[i];
  }
}

void ActionCoding::Decode(std::span<const float> state, const float* coded, float* action) const {
  for (std::size_t i = 0; i < scale.size(); ++i) {
    action[i] = coded[i] * scale[i] + Origin(*this, state, i);
  }
}

}  // namespace nudge

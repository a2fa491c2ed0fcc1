#include "policy/inversion_problem.h"

#include <algorithm>

#include "policy/action_units.h"

namespace nudge {
namespace {

// A joint hardly moved in training if its scale is under this share of the largest.
constexpr float kHardlyMoved = 0.01f;

// Without action_kinds, an action is taken for a position if the state measures it.
bool IsPosition(const Bundle& bundle, int action) {
  if (!bundle.action_kinds.empty()) return bundle.action_kinds[action] == ActionKind::kPosition;
  return bundle.coding.relative_to[action] != ActionCoding::kAbsolute ||
         std::ranges::count(bundle.spec.state_names, bundle.spec.action_names[action]) > 0;
}

}  // namespace

void SetInversionRow(const Bundle& bundle, const Demonstrated& window, std::span<const float> own,
                     int row, InversionProblem& problem) {
  const int horizon = bundle.spec.horizon;
  const int width = bundle.spec.action_size();
  const int recorded = static_cast<int>(window.actions.size()) / width;
  Eigen::Map<Matrix> chunk(problem.actions.row(row).data(), horizon, width);
  Eigen::Map<Matrix> mask(problem.mask.row(row).data(), horizon, width);

  chunk.topRows(recorded) = Eigen::Map<const Matrix>(window.actions.data(), recorded, width);
  for (int i = 0; i < width && recorded < horizon; ++i) {
    const float shift = IsPosition(bundle, i) ? chunk(recorded - 1, i) - own[i] : 0;
    for (int k = 1; k <= horizon - recorded; ++k) {
      chunk(recorded - 1 + k, i) = own[k * width + i] + shift;
    }
  }
  for (int k = 0; k < horizon; ++k) {
    bundle.coding.Encode(window.observation.state, &chunk(k, 0), &chunk(k, 0));
  }

  mask.setZero();
  mask.topRows(recorded).setOnes();
  const float hardly = kHardlyMoved * std::ranges::max(bundle.coding.scale);
  for (int i = 0; i < width; ++i) {
    const bool far_outside = chunk.col(i).head(recorded).cwiseAbs().maxCoeff() > kNoiseBound;
    if (NeverMoved(bundle, i) || (bundle.coding.scale[i] < hardly && far_outside)) {
      chunk.col(i).setZero();
      mask.col(i).setZero();
    }
  }
  if (mask.isZero()) mask.topRows(recorded).setOnes();  // an error needs something to measure
}

}  // namespace nudge

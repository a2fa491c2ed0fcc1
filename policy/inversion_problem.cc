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

float SetInversionRow(const Bundle& bundle, const Demonstrated& window, std::span<const float> own,
                      int row, InversionProblem& problem) {
  const int horizon = bundle.spec.horizon;
  const int rows = bundle.spec.chunk_rows();
  const int width = bundle.spec.action_size();
  const int recorded = static_cast<int>(window.actions.size()) / width;
  Eigen::Map<Matrix> chunk(problem.actions.row(row).data(), horizon, width);
  Eigen::Map<Matrix> mask(problem.mask.row(row).data(), horizon, width);

  chunk.topRows(recorded) = Eigen::Map<const Matrix>(window.actions.data(), recorded, width);
  for (int i = 0; i < width && recorded < rows; ++i) {
    const float shift = IsPosition(bundle, i) ? chunk(recorded - 1, i) - own[i] : 0;
    for (int k = 1; k <= rows - recorded; ++k) {
      chunk(recorded - 1 + k, i) = own[k * width + i] + shift;
    }
  }
  const std::vector<float>& state = window.observation.state;
  for (int k = 0; k < rows; ++k) bundle.coding.Encode(state, k, &chunk(k, 0), &chunk(k, 0));
  const float* earlier = window.actions.data();
  for (std::ptrdiff_t back = 1; back <= bundle.spec.first_row; ++back) {
    const std::ptrdiff_t at = std::ssize(window.earlier_actions) - back * width;
    if (at >= 0) earlier = &window.earlier_actions[at];
    bundle.coding.Encode(state, 0, earlier, &chunk(horizon - back, 0));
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

  const Matrix wanted = chunk.topRows(rows);
  chunk.topRows(rows) = wanted.cwiseMin(bundle.coding.clip).cwiseMax(-bundle.coding.clip);
  return (wanted - chunk.topRows(rows)).cwiseProduct(mask.topRows(rows)).squaredNorm() / mask.sum();
}

}  // namespace nudge

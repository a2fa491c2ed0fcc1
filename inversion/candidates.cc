#include "inversion/candidates.h"

#include <limits>

#include "domain/policy_spec.h"
#include "domain/status_macros.h"
#include "inversion/sampler.h"

namespace nudge {
namespace {

// The error that is recorded for a decode that overflowed.
constexpr float kWorstError = 1e30f;

}  // namespace

Candidates::Candidates(Decoder decode, const InversionProblem& problem)
    : decode_(std::move(decode)),
      actions_(problem.actions),
      mask_(problem.mask.size() ? problem.mask : Matrix::Ones(actions_.rows(), actions_.cols())),
      noise_(Matrix::Zero(actions_.rows(), actions_.cols())),
      shortfall_(noise_),
      error_(actions_.rows(), std::numeric_limits<float>::infinity()) {}

absl::StatusOr<std::vector<bool>> Candidates::Try(std::span<const int> rows, const Matrix& noise) {
  const Matrix bounded =
      noise.array().isFinite().select(noise.cwiseMin(kNoiseBound).cwiseMax(-kNoiseBound), 0.f);
  NUDGE_ASSIGN_OR_RETURN(const Matrix decoded, decode_(rows, bounded));
  std::vector<bool> better(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const int row = rows[i];
    const Eigen::RowVectorXf shortfall =
        (actions_.row(row) - decoded.row(i)).cwiseProduct(mask_.row(row));
    const float measured = shortfall.squaredNorm() / mask_.row(row).sum();
    const float error = measured < kWorstError ? measured : kWorstError;
    better[i] = error < error_[row];
    if (!better[i]) continue;
    error_[row] = error;
    noise_.row(row) = bounded.row(i);
    shortfall_.row(row) = shortfall;
  }
  return better;
}

std::vector<int> Candidates::WorseThan(float error) const {
  std::vector<int> rows = AllRows(noise_.rows());
  std::erase_if(rows, [&](int row) { return error_[row] <= error; });
  return rows;
}

Eigen::RowVectorXf Candidates::Shortfall(int row) const {
  const auto shortfall = shortfall_.row(row).array();
  return (noise_.row(row).array() * shortfall.sign() < kNoiseBound).select(shortfall, 0.f);
}

}  // namespace nudge

#include "inversion/invert.h"

#include <cmath>
#include <limits>

#include "domain/policy_spec.h"
#include "domain/status_macros.h"
#include "inversion/anderson.h"
#include "inversion/sampler.h"

namespace nudge {
namespace {

constexpr float kWorstError = 1e30f;

absl::StatusOr<Matrix> ReversePlainly(const Sampler& sampler, VelocityField& field, Matrix y,
                                      int iterations) {
  const std::vector<int> rows = AllRows(y.rows());
  for (int step = sampler.steps - 1; step >= 0; --step) {
    Matrix x = y;
    for (int i = 0; i < iterations; ++i) {
      NUDGE_ASSIGN_OR_RETURN(const Matrix move, StepMove(sampler, field, rows, x, step));
      x = y - move;
    }
    y = std::move(x);
  }
  return y;
}

// Solves one step from the guess x. Finished rows leave the batch; the rest keep their best.
absl::StatusOr<Matrix> SolveStep(const Sampler& sampler, VelocityField& field, int step,
                                 const Matrix& y, Matrix x, const InversionOptions& options,
                                 std::vector<int>& calls) {
  Matrix best = y;
  std::vector<float> best_residual(y.rows(), std::numeric_limits<float>::infinity());
  std::vector<Anderson> accelerators(y.rows());
  std::vector<int> active = AllRows(y.rows());
  for (int iteration = 0; iteration < options.budget_decodes && !active.empty(); ++iteration) {
    NUDGE_ASSIGN_OR_RETURN(const Matrix move,
                           StepMove(sampler, field, active, RowsOf(x, active), step));
    std::vector<int> unfinished;
    for (std::size_t i = 0; i < active.size(); ++i) {
      const int row = active[i];
      calls[row] += sampler.calls_per_step();
      const Anderson::Row g = y.row(row) - move.row(i);
      const float residual = (g - x.row(row)).norm() / std::sqrt(static_cast<float>(g.size()));
      if (!std::isfinite(residual)) continue;
      const Anderson::Row next = accelerators[row].Next(x.row(row), g);
      const bool solved = residual < options.tolerance;
      if (residual < best_residual[row]) {
        best_residual[row] = residual;
        best.row(row) = solved ? next : x.row(row);
      }
      x.row(row) = next;
      if (!solved) unfinished.push_back(row);
    }
    active = std::move(unfinished);
  }
  return best;
}

// The path is smooth, so each step starts from the move that the last two extrapolate to.
absl::StatusOr<Matrix> Reverse(const Sampler& sampler, VelocityField& field, Matrix y,
                               const InversionOptions& options, std::vector<int>& calls) {
  Matrix last_move = Matrix::Zero(y.rows(), y.cols());
  Matrix guess = last_move;
  for (int step = sampler.steps - 1; step >= 0; --step) {
    NUDGE_ASSIGN_OR_RETURN(Matrix x, SolveStep(sampler, field, step, y, y - guess, options, calls));
    const Matrix move = y - x;
    guess = step == sampler.steps - 1 ? move : Matrix(2 * move - last_move);
    last_move = move;
    y = std::move(x);
  }
  return y;
}

}  // namespace

absl::StatusOr<Inversion> Invert(const Sampler& sampler, VelocityField& field,
                                 const InversionProblem& problem, const InversionOptions& options) {
  const Matrix& actions = problem.actions;
  const Eigen::Index rows = actions.rows();
  const Matrix mask = problem.mask.size() ? problem.mask : Matrix::Ones(rows, actions.cols());
  const Matrix bound =
      problem.bound.size() ? problem.bound : Matrix::Constant(rows, actions.cols(), kNoiseBound);

  Inversion result{.calls =
                       std::vector(rows, options.plain_iterations * sampler.calls_per_decode())};
  NUDGE_ASSIGN_OR_RETURN(const Matrix noise,
                         options.plain_iterations > 0
                             ? ReversePlainly(sampler, field, actions, options.plain_iterations)
                             : Reverse(sampler, field, actions, options, result.calls));
  result.noise = noise.array().isFinite().select(noise.cwiseMin(bound).cwiseMax(-bound), 0.0f);

  NUDGE_ASSIGN_OR_RETURN(const Matrix decoded, Decode(sampler, field, AllRows(rows), result.noise));
  for (Eigen::Index row = 0; row < rows; ++row) {
    const float error =
        (decoded.row(row) - actions.row(row)).cwiseAbs2().dot(mask.row(row)) / mask.row(row).sum();
    result.error.push_back(error < kWorstError ? error : kWorstError);
  }
  return result;
}

}  // namespace nudge

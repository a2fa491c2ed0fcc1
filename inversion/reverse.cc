#include "inversion/reverse.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "domain/status_macros.h"
#include "inversion/anderson.h"
#include "inversion/sampler.h"

namespace nudge {
namespace {

// Bounds the cost of one step at half of what the published solver spends on it.
constexpr int kMaxIterations = 8;

// A row gives up after this many iterations without a better residual. That happens at the rounding
// error of a bfloat16 policy, and where a step has no solution.
constexpr int kPatience = 3;

struct RowState {
  Anderson accelerator;
  float best_residual = std::numeric_limits<float>::infinity();
  int stalled = 0;
};

// Solves one step from the guess x. Finished rows leave the batch; the rest keep their best.
absl::StatusOr<Matrix> SolveStep(const Sampler& sampler, VelocityField& field,
                                 std::span<const int> contexts, int step, const Matrix& y, Matrix x,
                                 float tolerance) {
  Matrix best = y;
  std::vector<RowState> states(y.rows());
  std::vector<int> active = AllRows(y.rows());
  for (int iteration = 0; iteration < kMaxIterations && !active.empty(); ++iteration) {
    NUDGE_ASSIGN_OR_RETURN(const Matrix move, StepMove(sampler, field, RowsOf(contexts, active),
                                                       RowsOf(x, active), step));
    std::vector<int> unfinished;
    for (std::size_t i = 0; i < active.size(); ++i) {
      const int row = active[i];
      RowState& state = states[row];
      const Anderson::Row g = y.row(row) - move.row(i);
      const float residual = (g - x.row(row)).norm() / std::sqrt(static_cast<float>(g.size()));
      if (!std::isfinite(residual)) continue;
      const Anderson::Row next = state.accelerator.Next(x.row(row), g);
      const bool solved = residual < tolerance;
      ++state.stalled;
      if (residual < state.best_residual) {
        state.best_residual = residual;
        state.stalled = 0;
        best.row(row) = solved ? next : x.row(row);
      }
      x.row(row) = next;
      if (!solved && state.stalled < kPatience) unfinished.push_back(row);
    }
    active = std::move(unfinished);
  }
  return best;
}

}  // namespace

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

absl::StatusOr<Matrix> Reverse(const Sampler& sampler, VelocityField& field,
                               std::span<const int> contexts, Matrix y, float tolerance,
                               int skipped) {
  // The path is smooth, so each step starts from the move that the last two extrapolate to, and
  // the first from the straight line to zero noise.
  Matrix guess = y / static_cast<float>(sampler.steps);
  y -= static_cast<float>(skipped) * guess;
  Matrix last_move;
  for (int step = sampler.steps - 1 - skipped; step >= 0; --step) {
    NUDGE_ASSIGN_OR_RETURN(Matrix x,
                           SolveStep(sampler, field, contexts, step, y, y - guess, tolerance));
    Matrix move = y - x;
    guess = last_move.size() ? Matrix(2 * move - last_move) : move;
    last_move = std::move(move);
    y = std::move(x);
  }
  return y;
}

}  // namespace nudge

#include "inversion/sampler.h"

#include <numeric>

#include "domain/status_macros.h"

namespace nudge {

absl::StatusOr<Matrix> StepMove(const Sampler& sampler, VelocityField& field,
                                std::span<const int> contexts, const Matrix& x, int step) {
  const double h = (sampler.t_action - sampler.t_noise) / sampler.steps;
  const double t = sampler.t_noise + step * h;
  NUDGE_ASSIGN_OR_RETURN(Matrix velocity, field.Velocity(contexts, x, t));
  if (sampler.method == Sampler::Method::kMidpoint) {
    const Matrix middle = x + static_cast<float>(h / 2) * velocity;
    NUDGE_ASSIGN_OR_RETURN(velocity, field.Velocity(contexts, middle, t + h / 2));
  }
  velocity *= static_cast<float>(h);
  return velocity;
}

absl::StatusOr<Matrix> Decode(const Sampler& sampler, VelocityField& field,
                              std::span<const int> contexts, Matrix noise) {
  for (int step = 0; step < sampler.steps && noise.rows() > 0; ++step) {
    NUDGE_ASSIGN_OR_RETURN(const Matrix move, StepMove(sampler, field, contexts, noise, step));
    noise += move;
  }
  return noise;
}

std::vector<int> AllRows(Eigen::Index count) {
  std::vector<int> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Matrix RowsOf(const Matrix& matrix, std::span<const int> rows) {
  Matrix chosen(rows.size(), matrix.cols());
  for (std::size_t i = 0; i < rows.size(); ++i) chosen.row(i) = matrix.row(rows[i]);
  return chosen;
}

std::vector<int> RowsOf(std::span<const int> contexts, std::span<const int> rows) {
  std::vector<int> chosen(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) chosen[i] = contexts[rows[i]];
  return chosen;
}

}  // namespace nudge

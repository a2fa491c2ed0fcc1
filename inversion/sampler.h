#pragma once

#include <span>
#include <vector>

#include "inversion/options.h"
#include "inversion/velocity_field.h"

namespace nudge {

// The move Δ(x) that a step makes from x at its time t, with h = (t_action − t_noise) / steps:
//
//   Euler      Δ = h·v(x, t)
//   midpoint   Δ = h·v(x + h/2·v(x, t), t + h/2)
absl::StatusOr<Matrix> StepMove(const Sampler& sampler, VelocityField& field,
                                std::span<const int> contexts, const Matrix& x, int step);

// Noise to actions: x ← x + Δ(x) for every step.
absl::StatusOr<Matrix> Decode(const Sampler& sampler, VelocityField& field,
                              std::span<const int> contexts, Matrix noise);

// 0, 1, ..., count − 1: each row under its own context.
std::vector<int> AllRows(Eigen::Index count);

Matrix RowsOf(const Matrix& matrix, std::span<const int> rows);
std::vector<int> RowsOf(std::span<const int> contexts, std::span<const int> rows);

}  // namespace nudge

// Kernel ridge regression, of which the teacher and the critics are made:
//
//   f(s) = k(s, S) (K + diag(variance))⁻¹ Y,   k(a, b) = exp(−‖a − b‖ / length)
//
// It has a closed form, so it works with few examples and has no learning rate to tune. Far from
// its examples it falls to zero. States are rows of actor/learning/embedding.h.
#pragma once

#include <ATen/core/Tensor.h>

namespace nudge {

// Both give [rows of a, rows of b].
at::Tensor Distances(const at::Tensor& a, const at::Tensor& b);
at::Tensor Kernel(const at::Tensor& a, const at::Tensor& b);

// (gram + diag(variance))⁻¹ targets. It overwrites `gram`.
at::Tensor SolveRidge(const at::Tensor& gram, const at::Tensor& variance,
                      const at::Tensor& targets);

struct KernelRegression {
  static KernelRegression Fit(const at::Tensor& states, const at::Tensor& variance,
                              const at::Tensor& targets);

  at::Tensor Predict(const at::Tensor& states) const;

  at::Tensor centres;
  at::Tensor coefficients;
};

}  // namespace nudge

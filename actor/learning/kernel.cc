#include "actor/learning/kernel.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/cholesky_solve.h>
#include <ATen/ops/linalg_cholesky_ex.h>
#include <ATen/ops/mm.h>

namespace nudge {
namespace {

// The kernel's length scale. Embedded states have a total variance of 1, so two unrelated states
// are about 1.4 apart and their kernel is about 0.5.
constexpr float kLength = 2;

// Rows at a time, so that their kernel stays in the cache.
constexpr std::int64_t kRowsAtOnce = 256;

constexpr int kFactorTries = 6;

}  // namespace

at::Tensor Distances(const at::Tensor& a, const at::Tensor& b) {
  return at::addmm(b.square().sum(1), a, b.t(), 1, -2)
      .add_(a.square().sum(1, /*keepdim=*/true))
      .clamp_min_(0)
      .sqrt_();
}

at::Tensor Kernel(const at::Tensor& a, const at::Tensor& b) {
  return Distances(a, b).mul_(-1 / kLength).exp_();
}

// Rounding can leave the kernel matrix of many nearly equal rows indefinite. If the factorisation
// fails, it is tried again with more variance on the diagonal.
at::Tensor SolveRidge(const at::Tensor& gram, const at::Tensor& variance,
                      const at::Tensor& targets) {
  for (int tries = 1, more = 1;; ++tries, more *= 4) {
    gram.diagonal().add_(variance, more);
    const auto [factor, failed] =
        at::linalg_cholesky_ex(gram, /*upper=*/false, /*check_errors=*/tries == kFactorTries);
    if (failed.item<int>() == 0) return at::cholesky_solve(targets, factor);
  }
}

KernelRegression KernelRegression::Fit(const at::Tensor& states, const at::Tensor& variance,
                                       const at::Tensor& targets) {
  return {states, SolveRidge(Kernel(states, states), variance, targets)};
}

at::Tensor KernelRegression::Predict(const at::Tensor& states) const {
  std::vector<at::Tensor> slices = states.split(kRowsAtOnce);
  for (at::Tensor& slice : slices) slice = at::mm(Kernel(slice, centres), coefficients);
  return at::cat(slices);
}

}  // namespace nudge

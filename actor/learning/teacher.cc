#include "actor/learning/teacher.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/cholesky_solve.h>
#include <ATen/ops/linalg_cholesky_ex.h>
#include <ATen/ops/mm.h>

#include <algorithm>
#include <cmath>

#include "actor/learning/offset.h"

namespace nudge {
namespace {

// Rows at a time, so that their kernel stays in the cache.
constexpr std::int64_t kKernelRows = 256;

constexpr int kFactorTries = 6;

// Rounding can leave the kernel of many near-equal rows indefinite. More variance mends that.
at::Tensor Factor(const at::Tensor& kernel, float variance) {
  for (int tries = 1;; ++tries, variance *= 4) {
    const auto [factor, failed] = at::linalg_cholesky_ex(kernel, /*upper=*/false,
                                                         /*check_errors=*/tries == kFactorTries);
    if (failed.item<int>() == 0) return factor;
    kernel.diagonal().add_(variance);
  }
}

}  // namespace

Teacher::Teacher(const WeightedExamples& examples, const StatePolicy* policy,
                 const InputScaling& scaling, const LearnerOptions& options, at::Generator& random)
    : policy_(policy), scaling_(scaling), options_(options) {
  at::Tensor noise = examples.noise;
  if (policy != nullptr) offset_ = FitOffset(*policy, examples, scaling.deviation, options, random);
  if (offset_.defined()) {
    noise = policy->TransferNoise(noise, examples.features, examples.features.add(offset_));
  }
  centres_ = Embed(examples.features);
  centre_norms_ = centres_.square().sum(1);
  const at::Tensor kernel = Kernel(centres_);
  kernel.diagonal().copy_(examples.weight.reciprocal().mul_(options.example_variance).add_(1));
  coefficients_ = at::cholesky_solve(noise, Factor(kernel, options.example_variance));
}

// With a variance of 1 in all.
at::Tensor Teacher::Embed(const at::Tensor& features) const {
  const auto varying = scaling_.gain.gt(0).sum().item<float>();
  return scaling_.Apply(features).div_(std::sqrt(std::max(varying, 1.0f)));
}

at::Tensor Teacher::Kernel(const at::Tensor& embedded) const {
  return at::addmm(centre_norms_, embedded, centres_.t(), 1, -2)
      .add_(embedded.square().sum(1, /*keepdim=*/true))
      .clamp_min_(0)
      .sqrt_()
      .div_(-options_.kernel_length)
      .exp_();
}

at::Tensor Teacher::Predict(const at::Tensor& features) const {
  std::vector<at::Tensor> slices = Embed(features).split(kKernelRows);
  for (at::Tensor& slice : slices) slice = at::mm(Kernel(slice), coefficients_);
  const at::Tensor noise = at::cat(slices).clamp_(-kNoiseBound, kNoiseBound);
  return offset_.defined() ? policy_->TransferNoise(noise, features.add(offset_), features) : noise;
}

}  // namespace nudge

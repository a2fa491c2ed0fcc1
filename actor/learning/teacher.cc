#include "actor/learning/teacher.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/cholesky_solve.h>
#include <ATen/ops/linalg_cholesky_ex.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/randn.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <cmath>

namespace nudge {
namespace {

// Rows at a time, so that their kernel stays in the cache.
constexpr std::int64_t kSliceRows = 256;

constexpr int kFactorTries = 6;

// Far beyond any action, and still finite when squared.
constexpr float kOverflow = 1e9;

constexpr int kTamingRounds = 4;
constexpr float kTamingFactor = 0.6f;

std::span<const float> Values(const at::Tensor& tensor) {
  return {tensor.const_data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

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

Teacher::Teacher(const Lessons& lessons, int horizon, const InputScaling& scaling,
                 const Decoder& decoder, const LearnerOptions& options)
    : lessons_(lessons),
      horizon_(horizon),
      scaling_(scaling),
      decoder_(decoder),
      options_(options) {
  const at::Tensor plain = Plain(lessons.features);
  if (plain.defined()) {
    const at::Tensor gist = Gist(plain);
    gist_mean_ = gist.mean(0);
    const auto variance = gist.sub(gist_mean_).square_().sum(1).mean().item<float>();
    gist_gain_ = variance > 0 ? 1 / std::sqrt(variance) : 0;
  }
  centres_ = Embed(lessons.features, plain);
  const at::Tensor kernel = Kernel(centres_);
  kernel.diagonal().copy_(lessons.weight.reciprocal().mul_(options.example_variance).add_(1));
  coefficients_ = at::cholesky_solve(lessons.noise, Factor(kernel, options.example_variance));
}

at::Tensor Teacher::Decode(const at::Tensor& features, const at::Tensor& noise) const {
  const std::vector<float> chunks = decoder_(Values(features), Values(noise));
  return Borrow(chunks, features.size(0)).clone();
}

at::Tensor Teacher::Plain(const at::Tensor& features) const {
  if (!decoder_) return {};
  return Decode(features, at::zeros({features.size(0), lessons_.noise.size(1)}))
      .clamp_(-kOverflow, kOverflow);
}

// Each action's mean over the first and the second half of the chunk.
at::Tensor Teacher::Gist(const at::Tensor& plain) const {
  std::vector<at::Tensor> halves = plain.view({plain.size(0), horizon_, -1}).chunk(2, 1);
  for (at::Tensor& half : halves) half = half.mean(1);
  return at::cat(halves, 1);
}

// Each part has a variance of 1 in all, and then so has the whole.
at::Tensor Teacher::Embed(const at::Tensor& features, const at::Tensor& plain) const {
  const auto varying = scaling_.gain.gt(0).sum().item<float>();
  at::Tensor inputs = scaling_.Apply(features).div_(std::sqrt(std::max(varying, 1.0f)));
  if (gist_gain_ == 0) return inputs;
  return at::cat({inputs, Gist(plain).sub_(gist_mean_).mul_(gist_gain_)}, 1).div_(std::sqrt(2.0f));
}

at::Tensor Teacher::Kernel(const at::Tensor& embedded) const {
  return at::addmm(centres_.square().sum(1), embedded, centres_.t(), 1, -2)
      .add_(embedded.square().sum(1, /*keepdim=*/true))
      .clamp_min_(0)
      .sqrt_()
      .div_(-options_.kernel_length)
      .exp_();
}

Teacher::Answer Teacher::Ask(const at::Tensor& features) const {
  const at::Tensor plain = Plain(features);
  std::vector<at::Tensor> slices = Embed(features, plain).split(kSliceRows);
  for (at::Tensor& slice : slices) slice = at::mm(Kernel(slice), coefficients_);
  return {at::cat(slices).clamp_(-kNoiseBound, kNoiseBound), plain};
}

at::Tensor Teacher::Departure(const at::Tensor& features, const at::Tensor& noise,
                              const at::Tensor& plain) const {
  return Decode(features, noise).sub_(plain).square_().mean(1).clamp_max_(kOverflow);
}

void Teacher::Tame(const at::Tensor& features, Answer& answer, at::Generator& random) const {
  if (!decoder_) return;
  float wild = kWildError;
  const auto wild_among = [&](const at::Tensor& rows) {
    const at::Tensor noise = answer.noise.index_select(0, rows).mul_(options_.noise_margin);
    noise.add_(at::randn(noise.sizes(), random), options_.spread);
    return rows.masked_select(
        Departure(features.index_select(0, rows), noise, answer.plain.index_select(0, rows))
            .gt(wild));
  };
  // Most policies are never wild, which a sample shows.
  at::Tensor rows = at::arange(features.size(0));
  if (wild_among(rows.slice(0, 0, 2 * kSliceRows)).numel() == 0) return;

  // What people have asked for is not wild, nor is twice as much.
  const at::Tensor asked = Departure(lessons_.features, lessons_.noise, Plain(lessons_.features));
  wild = std::max(wild, 4 * asked.quantile(0.95).item<float>());
  for (int round = 0; round < kTamingRounds && rows.numel() > 0; ++round) {
    rows = wild_among(rows);
    answer.noise.index_copy_(0, rows, answer.noise.index_select(0, rows).mul_(kTamingFactor));
  }
}

}  // namespace nudge

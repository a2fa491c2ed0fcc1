#include "actor/learning/embedding.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/var_mean.h>

#include <algorithm>
#include <cmath>

#include "actor/actor.h"
#include "actor/learning/kernel.h"

namespace nudge {
namespace {

// Enough for a mean and a deviation, and for a linear fit.
constexpr std::int64_t kScalingRows = 8192;
constexpr std::int64_t kProjectionRows = 768;

// Of the standardised actions. A projection that explains less is only rounding.
constexpr float kLeastVariance = 1e-3f;

InputScaling ScalingOf(const at::Tensor& rows) {
  const auto [variance, mean] = at::var_mean(rows, at::IntArrayRef{0}, /*unbiased=*/false);
  const at::Tensor deviation = variance.sqrt();
  const at::Tensor constant = deviation.le(mean.abs().mul_(1e-5).add_(1e-8));
  return {mean, deviation.reciprocal().masked_fill_(constant, 0), deviation};
}

}  // namespace

InputScaling InputScaling::Fit(const Experience& experience) {
  std::vector<at::Tensor> parts;
  const std::int64_t stride =
      1 + (experience.corrections().count + experience.replay().count) / kScalingRows;
  const auto add = [&](const Experience::Examples& set) {
    if (set.count > 0) parts.push_back(Borrow(set.features, set.count).slice(0, 0, {}, stride));
  };
  add(experience.corrections());
  add(experience.replay());
  return ScalingOf(at::cat(parts));
}

at::Tensor InputScaling::Apply(const at::Tensor& features) const {
  return features.sub(mean).mul_(gain).clamp_(-kFeatureBound, kFeatureBound);
}

Embedding::Embedding(const Experience& experience, const LearnerOptions& options)
    : scaling_(InputScaling::Fit(experience)),
      unit_(1 / std::sqrt(std::max(scaling_.gain.gt(0).sum().item<float>(), 1.0f))) {
  const Experience::Replay& replay = experience.replay();
  if (!options.Has(LearnerPart::kActionMetric)) return;
  std::vector<std::int64_t> acted;
  for (std::int64_t row = 0; row < replay.count; ++row) {
    if (replay.steps[row].ticks > 0) acted.push_back(row);
  }
  if (acted.empty()) return;
  const at::Tensor rows = Indices(acted).slice(0, 0, {}, 1 + std::ssize(acted) / kProjectionRows);
  const at::Tensor x = Of(replay, rows);
  const at::Tensor actions = RowsOf(replay.action, replay.count, rows);
  const at::Tensor projection =
      at::mm(x.t(), SolveRidge(at::mm(x, x.t()), at::ones({1}), ScalingOf(actions).Apply(actions)));
  const auto variance = at::mm(x, projection).square_().mean(0).sum().item<float>();
  if (variance < kLeastVariance) return;
  projection_ = projection.div(std::sqrt(variance));
  unit_ /= std::sqrt(2.0f);
}

at::Tensor Embedding::Of(const at::Tensor& features) const {
  const at::Tensor x = scaling_.Apply(features).mul_(unit_);
  return projection_.defined() ? at::cat({x, at::mm(x, projection_)}, 1) : x;
}

}  // namespace nudge

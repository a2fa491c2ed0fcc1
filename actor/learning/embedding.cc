#include "actor/learning/embedding.h"

#include <ATen/ops/_unique.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/randperm.h>

#include <algorithm>
#include <cmath>

#include "actor/actor.h"
#include "actor/learning/kernel.h"
#include "actor/learning/principal_axes.h"

namespace nudge {
namespace {

// Samples of these sizes are enough to estimate the scaling and the principal axes (kSampledRows),
// and to fit the actions (kFittedRows).
constexpr std::int64_t kSampledRows = 1024;
constexpr std::int64_t kNewestRows = 16;
constexpr std::int64_t kFittedRows = 512;

// The most principal axes that are kept. It bounds the cost of a distance for a camera policy.
constexpr std::int64_t kAxes = 64;

// A fit that explains less variance of the standardised actions has found only rounding error.
constexpr float kLeastVariance = 1e-3f;

// A random sample plus the newest rows, in which a feature may vary for the first time.
at::Tensor SampleFeatures(const Experience& experience, at::Generator& random) {
  std::vector<at::Tensor> parts;
  const std::int64_t total = experience.corrections().count + experience.replay().count;
  const auto add = [&](const Experience::Examples& set) {
    if (set.count == 0) return;
    const std::int64_t older = std::max<std::int64_t>(0, set.count - kNewestRows);
    const at::Tensor rows = at::randperm(older, random).slice(0, 0, kSampledRows * older / total);
    parts.push_back(RowsOf(set.features, set.count, rows));
    parts.push_back(Borrow(set.features, set.count).slice(0, older));
  };
  add(experience.corrections());
  add(experience.replay());
  return at::cat(parts);
}

float VarianceAlong(const at::Tensor& x, const at::Tensor& columns) {
  return at::mm(x, columns).square_().mean(0).sum().item<float>();
}

// Fits P = (xᵀx + n I)⁻¹ xᵀ actions, where n counts the features that vary, and scales it so that
// x P has a variance of 1. Returns an undefined tensor if the features do not predict the actions.
at::Tensor FitActions(const Experience::Replay& replay, const InputScaling& scaling,
                      at::Generator& random) {
  std::vector<std::int64_t> acted;
  for (std::int64_t row = 0; row < replay.count; ++row) {
    if (replay.steps[row].ticks > 0) acted.push_back(row);
  }
  if (acted.empty()) return {};
  const at::Tensor rows = Indices(acted).index_select(
      0, at::randperm(std::ssize(acted), random).slice(0, 0, kFittedRows));
  const at::Tensor x = scaling.Apply(RowsOf(replay.features, replay.count, rows));
  const at::Tensor raw = RowsOf(replay.action, replay.count, rows);
  const at::Tensor actions = InputScaling::Fit(raw).Apply(raw);
  // The two forms of ridge regression are equal, and the smaller matrix is faster.
  const at::Tensor ridge = scaling.gain.gt(0).sum().clamp_min_(1).to(at::kFloat);
  const at::Tensor fit = x.size(0) < x.size(1)
                             ? at::mm(x.t(), SolveRidge(at::mm(x, x.t()), ridge, actions))
                             : SolveRidge(at::mm(x.t(), x), ridge, at::mm(x.t(), actions));
  const float variance = VarianceAlong(x, fit);
  return variance < kLeastVariance ? at::Tensor() : fit.div(std::sqrt(variance));
}

}  // namespace

InputScaling InputScaling::Fit(const at::Tensor& rows) {
  const at::Tensor mean = rows.mean(0);
  const at::Tensor deviation = rows.sub(mean).square_().mean(0).sqrt_();
  const at::Tensor constant = deviation.le(mean.abs().mul_(1e-5).add_(1e-8));
  return {mean, deviation.reciprocal().masked_fill_(constant, 0)};
}

at::Tensor InputScaling::Apply(const at::Tensor& rows) const {
  return rows.sub(mean).mul_(gain).clamp_(-kFeatureBound, kFeatureBound);
}

Embedding::Embedding(const Experience& experience, const LearnerOptions& options,
                     at::Generator& random)
    : corrections_{experience.corrections()}, replay_{experience.replay()} {
  const at::Tensor sample = SampleFeatures(experience, random);
  scaling_ = InputScaling::Fit(sample);
  const at::Tensor x = scaling_.Apply(sample);
  projection_ = PrincipalAxes(x, kAxes, random);
  projection_.div_(std::sqrt(std::max(VarianceAlong(x, projection_), 1.0f)));
  if (options.Has(LearnerPart::kActionMetric)) {
    if (const at::Tensor fit = FitActions(experience.replay(), scaling_, random); fit.defined()) {
      projection_ = at::cat({projection_, fit}, 1).div_(std::sqrt(2.0f));
    }
  }
  for (Cache* cache : {&corrections_, &replay_}) {
    cache->states = at::empty({cache->set.count, projection_.size(1)});
    cache->missing = at::ones({cache->set.count}, at::kBool);
  }
}

at::Tensor Embedding::Of(const Cache& cache, const at::Tensor& rows) const {
  constexpr std::int64_t kRowsAtOnce = 64;  // so that wide features stay in the processor's cache
  const at::Tensor missing =
      std::get<0>(at::_unique(rows.masked_select(cache.missing.index_select(0, rows))));
  for (std::int64_t first = 0; first < missing.size(0); first += kRowsAtOnce) {
    const at::Tensor part = missing.slice(0, first, first + kRowsAtOnce);
    const at::Tensor features = RowsOf(cache.set.features, cache.set.count, part);
    cache.states.index_copy_(0, part, at::mm(scaling_.Apply(features), projection_));
  }
  cache.missing.index_fill_(0, missing, false);
  return cache.states.index_select(0, rows);
}

}  // namespace nudge

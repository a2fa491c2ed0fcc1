#include "actor/learning/regression.h"

#include <ATen/ops/cat.h>
#include <ATen/ops/randint.h>
#include <ATen/ops/var_mean.h>

#include <algorithm>

#include "actor/actor.h"

namespace nudge {
namespace {

// Enough for a mean and a deviation.
constexpr std::int64_t kScalingRows = 8192;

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
  const auto [variance, mean] =
      at::var_mean(at::cat(parts), at::IntArrayRef{0}, /*unbiased=*/false);
  const at::Tensor deviation = variance.sqrt();
  const at::Tensor constant = deviation.le(mean.abs().mul_(1e-5).add_(1e-8));
  return {mean, deviation.reciprocal().masked_fill_(constant, 0), deviation};
}

void InputScaling::Save(TensorFile& file) const {
  if (!mean.defined()) return;
  PutTensor("input.mean", mean, file);
  PutTensor("input.gain", gain, file);
}

InputScaling InputScaling::Restore(const TensorFile& file, int features) {
  const auto means = file.Floats("input.mean", {features});
  const auto gains = file.Floats("input.gain", {features});
  if (!means.ok() || !gains.ok()) return {};
  const at::Tensor gain = Borrow(gains->values, 1)[0].clone();
  return {Borrow(means->values, 1)[0].clone(), gain, gain.reciprocal().nan_to_num_(0, 0)};
}

at::Tensor InputScaling::Apply(const at::Tensor& features) const {
  return features.sub(mean).mul_(gain).clamp_(-kFeatureBound, kFeatureBound);
}

at::Tensor DrawIndices(const at::Tensor& all, std::int64_t count, at::Generator& random) {
  return at::randint(all.size(0), {count}, random, at::kLong).to(all.device());
}

void Regress(Network& actor, const at::Tensor& inputs, const at::Tensor& noise, UpdateRange range,
             const LearnerOptions& options, const std::stop_token& stop) {
  const std::int64_t batches = std::max<std::int64_t>(1, inputs.size(0) / options.batch);
  for (int update = range.first; update < range.last && !stop.stop_requested(); ++update) {
    const std::int64_t first = update % batches * options.batch;
    const at::Tensor error = actor.Forward(inputs.slice(0, first, first + options.batch))
                                 .sub_(noise.slice(0, first, first + options.batch))
                                 .clamp_(-1, 1);
    actor.Descend(error.div_(error.numel()),
                  options.actor_rate * (range.updates - update) / range.updates);
  }
}

}  // namespace nudge
